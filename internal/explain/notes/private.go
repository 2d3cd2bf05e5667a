package notes

import (
	"fmt"
	"path/filepath"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/shell"
)

func (w wording) wrotePrivately(g group, who, what, rule string) string {
	folder := "a private folder, not the host's"
	if hostfs.Within(g[0].Target, w.spec.Home) && !w.spec.IsReserved(g[0].Target) {
		folder = "the private home, not the real one"
	}
	note := fmt.Sprintf("%s wrote %s in %s (%s)", who, what, folder, rule)
	where := w.whereOnHost(g)
	if g[0].Ended {
		where = "; it has ended with the run"
	}
	if where != "" && g[0].Grant.Key == "" {
		return note + where
	}
	return note + where + "; " + w.remedy(g)
}

// details lists the details of denials for which that is one of the command's paths.
func (w wording) details(g group) string {
	return g.list(func(d event.Denial) string { return Path(w.spec.UsualPath(d.Detail), w.spec) })
}

// whereOnHost gives the real paths of files in private folders. Past a few it gives the folder that holds them all.
func (w wording) whereOnHost(g group) string {
	var paths []string
	for _, d := range g {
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
