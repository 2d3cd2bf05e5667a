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
)

// eachBuiltin calls do for every absolute path under a key of the built-in files.
func (r *resolver) eachBuiltin(key string, do func(at hostfs.Location, e entry)) {
	for _, e := range r.builtin.entries[key] {
		// Most variables are not set, and expand would spend time on saying so.
		name, rest := cutVariable(e.value)
		if name != "" && r.env[name] == "" {
			continue
		}
		path, err := r.expand(e.value, fileSyntax)
		if strings.HasSuffix(name, "PATH") { // a list, of which tools write to the first
			path = filepath.SplitList(r.env[name])[0] + rest
		}
		if err == nil && filepath.IsAbs(path) {
			for _, at := range r.find(path) {
				do(at, e)
			}
		}
	}
}

// firstBuiltin returns the first value under a key that has all its variables.
func (r *resolver) firstBuiltin(key string) (string, policy.Origin) {
	for _, e := range r.builtin.entries[key] {
		if text, err := r.expand(e.value, fileSyntax); err == nil {
			return text, e.origin
		}
	}
	return "", policy.Origin{}
}

// claimBuiltin makes the built-in claims that do not depend on the workspace.
func (r *resolver) claimBuiltin() {
	for _, rule := range []policy.Rule{
		{Path: "/dev", Access: policy.Hidden}, {Path: "/dev/pts", Access: policy.Terminals}, {Path: "/proc", Access: policy.Processes},
	} {
		rule.IsDir, rule.Origin = true, policy.EverythingElse.Origin
		r.claims = append(r.claims, claim{Rule: rule})
	}
	r.eachBuiltin(keyNever, func(at hostfs.Location, _ entry) { r.never = append(r.never, at.Path) })
	r.readStoredVariables()
	r.claimPrivate()
	r.eachBuiltin(keyRead, func(at hostfs.Location, e entry) {
		if e.value[0] == '$' {
			r.offer(at, e.origin) // the variable may well point into the workspace
			return
		}
		r.toolFolders = append(r.toolFolders, at.Path)
		if r.grantable(at) {
			r.add(at, claim{Rule: policy.Rule{Access: policy.ReadOnly}, optional: true}, e.origin)
		}
	})
	r.eachBuiltin(keyDevices, func(at hostfs.Location, e entry) {
		if at.Is(unix.S_IFCHR) {
			r.add(at, claim{Rule: policy.Rule{Access: policy.Device}, optional: true}, e.origin)
		}
	})
	r.claimCaches()
	r.eachBuiltin(keyAgentSettings, func(at hostfs.Location, e entry) { r.narrow(at, claim{effect: protects, binds: true}, e.origin) })
	r.eachBuiltin(keyHide, func(at hostfs.Location, e entry) {
		r.toolFolders = append(r.toolFolders, at.Path)
		// People link a history file to /dev/null, which must not hide that.
		if !at.Is(unix.S_IFCHR) {
			r.narrow(at, claim{Rule: policy.Rule{Secret: true}, binds: true}, e.origin)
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
	return (at.Is(unix.S_IFDIR) || at.Is(unix.S_IFREG)) && !hostfs.Within(r.home, at.Path)
}

// claimRootOnly hides what root could still read, with no capability, merely
// by owning it.
func (r *resolver) claimRootOnly() error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, e := range r.builtin.entries[keyRootOnly] {
		at := r.Resolve(e.value)
		names, err := closedEntries(at.Path)
		if err != nil {
			return fmt.Errorf("cannot find what only root may read: %w", err)
		}
		for _, name := range names {
			r.narrow(r.Resolve(hostfs.Join(at.Path, name)), claim{Rule: policy.Rule{Secret: true}}, e.origin)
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
