package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// builtinEntry returns an entry of a built-in file in the form that those of other policies have.
func builtinEntry(e policies.Entry) config.Entry {
	return config.Entry{Value: e.Value, Origin: policy.BuiltinOrigin(e)}
}

// eachBuiltin calls do for every absolute path in a list of the built-in files.
func (r *resolver) eachBuiltin(paths policies.List, do func(at hostfs.Location, e config.Entry)) {
	for _, e := range paths {
		// Most variables are not set, and expand would spend time on saying so.
		name, rest := config.CutVariable(e.Value)
		if name != "" && r.Env[name] == "" {
			continue
		}
		path, err := r.Expand(e.Value, config.FileSyntax)
		if strings.HasSuffix(name, "PATH") { // a list, of which tools write to the first
			path = filepath.SplitList(r.Env[name])[0] + rest
		}
		if err == nil && filepath.IsAbs(path) {
			for _, at := range r.find(path) {
				do(at, builtinEntry(e))
			}
		}
	}
}

// firstBuiltin returns the first value of a list that has all its variables.
func (r *resolver) firstBuiltin(values policies.List) (string, policy.Origin) {
	for _, e := range values {
		if text, err := r.Expand(e.Value, config.FileSyntax); err == nil {
			return text, policy.BuiltinOrigin(e)
		}
	}
	return "", policy.Origin{}
}

// claimBuiltin makes the built-in claims that do not depend on the workspace.
func (r *resolver) claimBuiltin() {
	for _, rule := range []policy.Rule{
		{Path: "/dev", Access: policy.Hidden}, {Path: "/dev/pts", Access: policy.Terminals}, {Path: "/proc", Access: policy.Processes},
	} {
		rule.IsDir, rule.Origin = true, policy.DefaultRule.Origin
		r.claims = append(r.claims, claim{Rule: rule})
	}
	r.eachBuiltin(r.builtin.Workspace.Never, func(at hostfs.Location, _ config.Entry) { r.never = append(r.never, at.Path) })
	r.readStoredVariables()
	r.claimPrivate()
	r.eachBuiltin(r.builtin.FS.Read, func(at hostfs.Location, e config.Entry) {
		if e.Value[0] == '$' {
			r.offer(at, e.Origin) // the variable may well point into the workspace
			return
		}
		r.toolFolders = append(r.toolFolders, at.Path)
		if r.grantable(at) {
			r.add(at, claim{Rule: policy.Rule{Access: policy.ReadOnly}, optional: true}, e.Origin)
		}
	})
	r.eachBuiltin(r.builtin.FS.Devices, func(at hostfs.Location, e config.Entry) {
		if at.Is(unix.S_IFCHR) {
			r.add(at, claim{Rule: policy.Rule{Access: policy.Device}, optional: true}, e.Origin)
		}
	})
	r.claimCaches()
	r.eachBuiltin(r.builtin.Agents.Protect, func(at hostfs.Location, e config.Entry) { r.narrow(at, claim{effect: protects, binds: true}, e.Origin) })
	r.eachBuiltin(r.builtin.FS.Hide, func(at hostfs.Location, e config.Entry) {
		r.toolFolders = append(r.toolFolders, at.Path)
		// People link a history file to /dev/null, which must not hide that.
		if !at.Is(unix.S_IFCHR) {
			r.narrow(at, claim{Rule: policy.Rule{Secret: true}, binds: true}, e.Origin)
		}
	})
}

// offer makes a path readable unless some rule has a say about it.
func (r *resolver) offer(at hostfs.Location, origin policy.Origin) {
	if r.grantable(at) {
		r.add(at, claim{Rule: policy.Rule{Access: policy.ReadOnly}, effect: offers, optional: true}, origin)
	}
}

// grantable reports whether cordon may show a path that the user did not name.
func (r *resolver) grantable(at hostfs.Location) bool {
	return (at.Is(unix.S_IFDIR) || at.Is(unix.S_IFREG)) && !hostfs.Within(r.Home, at.Path)
}

// claimRootOnly hides what root could still read, with no capability, merely
// by owning it.
func (r *resolver) claimRootOnly() error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, e := range r.builtin.FS.RootOnly {
		at := r.Resolve(e.Value)
		names, err := closedEntries(at.Path)
		if err != nil {
			return fmt.Errorf("cannot find what only root may read: %w", err)
		}
		for _, name := range names {
			r.narrow(r.Resolve(hostfs.Join(at.Path, name)), claim{Rule: policy.Rule{Secret: true}}, policy.BuiltinOrigin(e))
		}
	}
	return nil
}

// closedEntries lists the entries of dir that other users may not read.
func closedEntries(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	fd := int(folder.Fd())
	return slices.DeleteFunc(names, func(name string) bool {
		var stat unix.Stat_t
		return unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IROTH != 0
	}), err
}
