package loader

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/policies"
)

// addBuiltin adds the built-in rules that do not depend on the workspace.
func (r *resolver) addBuiltin() {
	r.addKernelDir("/dev", policy.Hidden)
	r.addKernelDir("/dev/pts", policy.Terminals)
	r.addKernelDir("/proc", policy.Processes)
	for at := range r.FindBuiltin(r.Builtin.Workspace.Never) {
		r.SystemDirs = append(r.SystemDirs, at.Path)
	}
	r.readCacheSettings()
	r.addPrivateDirs()
	r.addReadable()
	for at, e := range r.FindBuiltin(r.Builtin.FS.Devices) {
		if at.Is(unix.S_IFCHR) {
			r.AddOptional(at, policy.Rule{Access: policy.Device, Origin: policy.BuiltinOrigin(e)}, candidate.Always)
		}
	}
	r.addCaches()
	for at, e := range r.FindBuiltin(r.Builtin.Agents.Protect) {
		r.ProtectBuiltin(at, "", e)
	}
	r.hideSecrets()
}

// addKernelDir adds a rule that holds whether or not the host has the directory.
func (r *resolver) addKernelDir(path string, access policy.Access) {
	at := hostfs.Location{Node: hostfs.Node{Mode: unix.S_IFDIR}, Path: path}
	r.Candidates.Add(at, candidate.Candidate{Rule: policy.Rule{Access: access, Origin: policy.DefaultRule.Origin}})
}

// startsWithVariable reports whether the caller's environment decides where a built-in path leads. It may then lead
// anywhere, even into the workspace.
func startsWithVariable(e policies.Entry) bool { return strings.HasPrefix(e.Value, "$") }

// addReadable shows the system's directories and the known toolchains.
func (r *resolver) addReadable() {
	for at, e := range r.FindBuiltin(r.Builtin.FS.Read) {
		origin := policy.BuiltinOrigin(e)
		if startsWithVariable(e) {
			r.Offer(at, origin)
			continue
		}
		r.ToolPaths = append(r.ToolPaths, at.Path)
		if r.IsGrantable(at) {
			r.AddOptional(at, policy.Rule{Access: policy.ReadOnly, Origin: origin}, candidate.Always)
		}
	}
}

// hideSecrets hides the known places of secrets, such as ~/.ssh, even if a policy grants a directory above them.
func (r *resolver) hideSecrets() {
	for at, e := range r.FindBuiltin(r.Builtin.FS.Hide) {
		r.ToolPaths = append(r.ToolPaths, at.Path)
		if at.Is(unix.S_IFCHR) {
			continue // People link a history file to /dev/null, which must stay usable.
		}
		rule := policy.Rule{Secret: true, Origin: policy.BuiltinOrigin(e)}
		r.Candidates.Hide(at, candidate.Candidate{Rule: rule, BindsWorkspace: true})
	}
}

// addPrivateDirs adds the directories that are the command's own, such as the home and /tmp.
func (r *resolver) addPrivateDirs() {
	files := &r.Builtin.FS
	for _, kind := range []struct {
		paths    policies.List
		lifetime policy.Lifetime
		applies  candidate.Condition
	}{
		{files.Private, policy.ForSession, candidate.Always},
		{files.Temporary, policy.UntilReboot, candidate.Always},
		{files.Memory, policy.ForRun, candidate.Always},
		{files.ScratchTemporary, policy.UntilReboot, candidate.IfUnspecifiedOrReadOnly},
		{files.Scratch, policy.ForSession, candidate.IfUnspecifiedOrReadOnly},
	} {
		for at, e := range r.FindBuiltin(kind.paths) {
			isFile := at.Err == nil && !at.Is(unix.S_IFDIR)
			if at.Path == "/" || isFile {
				continue
			}
			// A variable such as $TMPDIR may name a directory that holds much else.
			holdsMuchElse := r.IsSystemDir(at.Path) || hostfs.Within(r.Home, at.Path)
			if kind.applies != candidate.Always && holdsMuchElse {
				continue
			}
			rule := policy.Rule{Access: policy.Private, Lifetime: kind.lifetime, Origin: policy.BuiltinOrigin(e)}
			r.AddOptional(at, rule, kind.applies)
		}
	}
}

// A rootOnlyFile is one that only root may read, with the entry of the built-in files that names its directory.
type rootOnlyFile struct {
	path  string
	entry policies.Entry
}

// findRootOnly finds files such as /etc/shadow, if cordon runs as root. The command has no capabilities, but it could
// still read them, because it owns them. That takes a stat for each file in /etc, so it goes on beside the other parts.
func findRootOnly(dirs policies.List) (await func() ([]rootOnlyFile, error)) {
	await = sync.OnceValues(func() (files []rootOnlyFile, err error) {
		if os.Geteuid() != 0 {
			return nil, nil
		}
		for _, e := range dirs {
			names, err := unreadableByOthers(e.Value)
			if err != nil {
				return nil, fmt.Errorf("cannot find what only root may read: %w", err)
			}
			for _, name := range names {
				files = append(files, rootOnlyFile{hostfs.Join(e.Value, name), e})
			}
		}
		return files, nil
	})
	go func() { _, _ = await() }() // hideRootOnly gets the result.
	return await
}

func (r *resolver) hideRootOnly() error {
	files, err := r.awaitRootOnly()
	for _, file := range files {
		r.HideSecret(r.Resolve(file.path), candidate.RankBuiltin, policy.BuiltinOrigin(file.entry))
	}
	return err
}

// unreadableByOthers lists the entries of dir that other users may not read, and those that cannot be examined.
func unreadableByOthers(dir string) ([]string, error) {
	directory, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	names, err := directory.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	fd := int(directory.Fd())
	return slices.DeleteFunc(names, func(name string) bool {
		var stat unix.Stat_t
		err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		return err == nil && stat.Mode&unix.S_IROTH != 0
	}), nil
}
