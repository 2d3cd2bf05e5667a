package hold

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/nofollow"
)

// A removed file looks missing, but its directory still lists the name. git would show it as untracked, and git add -A
// would fail on it. So the command's copy of .git/info/exclude names it.

// maxExcludes bounds the file of excludes that is copied.
const maxExcludes = 1 << 20

// ExcludeRemoved brings those copies up to date. Call it before a program starts.
func (h *Holder) ExcludeRemoved() {
	if len(h.view.byPath) == 0 {
		return
	}
	lines := map[string]string{}
	for _, path := range h.view.paths() {
		if !h.view.byPath[path].cover.IsMissing {
			continue
		}
		checkout, file := excludesFor(path)
		if file == "" {
			continue
		}
		if line, ok := gitrepo.ExcludeLine(path[len(checkout)+1:]); ok {
			lines[file] += line + "\n"
		}
	}
	for _, file := range h.excludes {
		if lines[file] == "" {
			h.UncoverExcludes(file)
		}
	}
	h.excludes = slices.Collect(maps.Keys(lines))
	for file, added := range lines {
		if own, ok := h.readExcludes(file); ok {
			// Without the cover git lists a name that it cannot use, and nothing is lost.
			_ = h.Cover(file, own+"\n# cordon adds these, as their removal is held.\n"+added)
		}
	}
}

// UncoverExcludes lets the command change a file of excludes. It does nothing for any other path.
func (h *Holder) UncoverExcludes(path string) {
	if slices.Contains(h.excludes, path) {
		_ = h.Uncover(path) // The kernel then refuses the change.
	}
}

// excludesFor returns the checkout in which path lies, and its file of excludes. That is "" if there is none.
func excludesFor(path string) (checkout, file string) {
	if strings.Contains(path+"/", "/"+gitrepo.DotGit+"/") {
		return "", ""
	}
	for checkout = filepath.Dir(path); checkout != "/"; checkout = filepath.Dir(checkout) {
		gitDir := checkout + "/" + gitrepo.DotGit
		if nofollow.KindOf(gitDir) == 0 {
			continue
		}
		if target := gitrepo.GitFileTarget(checkout); target != "" {
			gitDir = target
		}
		if nofollow.KindOf(gitDir+"/HEAD") == 0 {
			continue
		}
		if target := gitrepo.CommonDirTarget(gitDir); target != "" {
			gitDir = target
		}
		if commonDir, err := filepath.EvalSymlinks(gitDir); err == nil {
			return checkout, commonDir + "/info/exclude"
		}
	}
	return "", ""
}

// readExcludes returns what the command reads at file without a cover. It makes the file if there is none to mount on.
func (h *Holder) readExcludes(file string) (text string, ok bool) {
	rule := h.spec.Decide(file)
	if rule.Access == policy.Replaced && rule.Path == file {
		return rule.Content, true
	}
	_, isProtected := h.spec.Protection(file)
	if rule.Access != policy.Writable || isProtected {
		return "", false
	}
	if nofollow.KindOf(file) == 0 {
		// If either fails, so does the reading.
		_ = changeHost(filepath.Dir(file), fileop.Call{Kind: fileop.MakeDir, Mode: 0o755})
		_ = changeHost(file, fileop.Call{Kind: fileop.MakeNode, Mode: unix.S_IFREG | 0o644})
	}
	var own hostfs.Snapshot
	err := proc.WithoutCapabilities(func() (err error) {
		own, err = hostfs.ReadExactly(file, maxExcludes)
		return err
	})
	return own.Text, err == nil && own.IsWhole
}
