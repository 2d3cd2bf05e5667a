package guard

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/policy"
)

// A repository that was cloned with --shared or --reference borrows objects from another, its alternate.
// cordon cannot show that unasked: a command can write the list, and would name any project to read it.

// hiddenAlternate returns a hidden folder of objects from which the git folder above path borrows, or "".
func (g *Guard) hiddenAlternate(path string) string {
	for dir := filepath.Dir(path); g.spec.Decide(dir).Access == policy.Writable; dir = filepath.Dir(dir) {
		if kindOf(dir+"/objects") == unix.S_IFDIR {
			return g.hiddenAmongAlternates(dir + "/objects")
		}
	}
	return ""
}

func (g *Guard) hiddenAmongAlternates(objects string) string {
	folders := gitrepo.Alternates(objects)
	for i := 0; i < len(folders) && i < gitrepo.MaxAlternates; i++ {
		folder := realPath(folders[i])
		if folder == "" || kindOf(folder+"/pack") != unix.S_IFDIR {
			continue // Bare it holds no objects either.
		}
		if !g.spec.Decide(folder).Access.ShowsHost() {
			return folder
		}
		if len(folders) < gitrepo.MaxAlternates {
			folders = append(folders, gitrepo.Alternates(folder)...)
		}
	}
	return ""
}
