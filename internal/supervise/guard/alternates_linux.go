package guard

import (
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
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

// maxAlternates bounds the search, as an alternate can have alternates, and they can form a loop.
const maxAlternates = 32

func (g *Guard) hiddenAmongAlternates(objects string) string {
	folders := alternatesOf(objects)
	for i := 0; i < len(folders) && i < maxAlternates; i++ {
		folder := realPath(folders[i])
		if folder == "" || kindOf(folder+"/pack") != unix.S_IFDIR {
			continue // Bare it holds no objects either.
		}
		if !g.spec.Decide(folder).Access.ShowsHost() {
			return folder
		}
		if len(folders) < maxAlternates {
			folders = append(folders, alternatesOf(folder)...)
		}
	}
	return ""
}

func alternatesOf(objects string) (folders []string) {
	text, _ := hostfs.Read(objects+"/info/alternates", maxAlternates*unix.PathMax) // Most repositories have no such file.
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if unquoted, err := strconv.Unquote(line); err == nil && line[0] == '"' {
			line = unquoted
		}
		if line != "" && line[0] != '#' {
			folders = append(folders, hostfs.Absolute(objects, line))
		}
	}
	return folders
}
