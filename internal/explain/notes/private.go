package notes

import (
	"fmt"
	"path/filepath"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/shell"
)

// aboutPrivateWrite is for a write that has worked, but in a private directory instead of on the host.
func (n note) aboutPrivateWrite() string {
	d := n.first
	place := "a private folder, not the host's"
	if hostfs.Within(d.Target, n.view.Home) && !n.view.IsReserved(d.Target) {
		place = "the private home, not the real one"
	}
	whereabouts := n.whereOnHost()
	if d.IsGone {
		whereabouts = "; it has ended with the run"
	}
	text := fmt.Sprintf("%s wrote %s in %s (%s)%s", n.programs, n.targets, place, n.rules, whereabouts)
	// With no grant to suggest, what became of the file is advice enough.
	if whereabouts != "" && d.Grant.Key == "" {
		return text
	}
	return text + "; " + n.remedy()
}

// destinations lists where files were moved or copied to, which such denials have in Detail.
func (n note) destinations() string {
	return n.group.list(func(d event.Denial) string { return Path(n.view.UsualPath(d.Detail), n.view) })
}

// whereOnHost returns a clause with the real paths of files in private directories, or "" if none is known.
// For more than a few files, it names the directory that holds them all.
func (n note) whereOnHost() string {
	var paths []string
	for _, d := range n.group {
		if d.Detail != "" {
			paths = append(paths, d.Detail)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	if len(paths) > maxListed {
		paths = []string{commonAncestor(paths)}
	}
	for i, path := range paths {
		paths[i] = shell.Quote(path)
	}
	return "; on the host, see " + strings.Join(paths, ", ")
}

func commonAncestor(paths []string) string {
	dir := filepath.Dir(paths[0])
	for _, path := range paths {
		for !hostfs.Within(path, dir) {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}
