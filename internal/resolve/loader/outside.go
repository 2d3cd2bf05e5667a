package loader

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func (r *resolver) outside(argv []string) (policy.UnconfinedCommand, error) {
	o := policy.UnconfinedCommand{Argv: argv}
	written := slices.Concat(r.projects, []string{r.workspace})
	for _, c := range r.claims {
		if c.Access == policy.Writable {
			written = append(written, c.Path)
		}
	}
	leadsThere := func(text string) bool {
		return slices.ContainsFunc(written, func(dir string) bool { return dir != "" && strings.Contains(text+"/", dir+"/") }) ||
			slices.ContainsFunc(filepath.SplitList(text), func(path string) bool { return filepath.IsAbs(path) && r.commandsCanChange(path) })
	}
	search := slices.DeleteFunc(filepath.SplitList(r.Env["PATH"]), func(dir string) bool { return !filepath.IsAbs(dir) || leadsThere(dir) })
	for name, value := range r.Env {
		if name == "PATH" {
			value = strings.Join(search, string(filepath.ListSeparator))
		}
		if name == "HOME" || name == "PATH" || name != "PWD" && !leadsThere(value) {
			o.Environ = append(o.Environ, name+"="+value)
		}
	}

	if name := r.fromHome(argv[0]); filepath.IsAbs(name) {
		o.Program = name
	} else if strings.Contains(name, "/") {
		return o, fmt.Errorf("%s lies in the project, where a command can change it", name)
	} else if i := slices.IndexFunc(search, func(dir string) bool { return r.isProgram(hostfs.Join(dir, name)) }); i >= 0 {
		o.Program = hostfs.Join(search[i], name)
	}
	if o.Program == "" || !r.isProgram(o.Program) {
		return o, fmt.Errorf("there is no program %s, leaving aside the folders that commands can write", argv[0])
	}
	for _, word := range slices.Concat([]string{o.Program}, argv[1:]) {
		if leadsThere(r.fromHome(word)) {
			return o, fmt.Errorf("%s leads to what a confined command can change", word)
		}
	}
	return o, nil
}

func (r *resolver) isProgram(path string) bool {
	return r.Resolve(path).Is(unix.S_IFREG) && unix.Access(path, unix.X_OK) == nil
}

// commandsCanChange reports whether path, or a symlink on the way, lies in a writable folder or in any workspace.
func (r *resolver) commandsCanChange(path string) bool {
	at := r.Resolve(path)
	exposed := func(path string) bool {
		// Version managers are checkouts, but no workspace.
		tree := r.exposedTree(hostfs.Join(path, "any"))
		return r.isWritable(path) || r.liesInFormerWorkspace(path) || tree != "" && (tree == r.workspace || !slices.ContainsFunc(r.toolFolders, func(tool string) bool { return hostfs.Within(tree, tool) }))
	}
	return exposed(at.Path) || slices.ContainsFunc(at.Links, func(link hostfs.Link) bool { return exposed(filepath.Dir(link.Path)) })
}
