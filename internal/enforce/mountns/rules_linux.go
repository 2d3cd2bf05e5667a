package mountns

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/policies"
)

// mountRule adds the mount that one rule calls for, unless the view is already as the rule says.
func (b *builder) mountRule(rule policy.Rule, hasRulesBeneath bool) {
	parent := b.mountHolding(rule.Path)
	// In a directory of cordon's own making, such as the private home, the host's file is simply not there.
	// This is how ~/.ssh is hidden by default, and opening it fails with ENOENT. Only inside a mount of the host's
	// files, as under --read ~, does hiding take a mask.
	if rule.Access == policy.Hidden && parent.isOwnDir() && !rule.Closed {
		return
	}
	b.purpose = "make " + rule.Path + " " + rule.Access.String()
	if rule.Access == policy.Socket && parent.isOwnDir() && !parent.isStored {
		// gpg looks for its agent's socket only in a directory that is closed to other users.
		b.makeDir(filepath.Dir(parent.onStage(rule.Path)), 0o700)
	}
	b.needMountPoint(rule.Path, rule.IsDir)
	if rule.Closed && !rule.IsDir && parent.Closed {
		return // The mount point itself is a file that nobody can open, in a read-only directory.
	}
	if rule.Access == parent.Access && rule.Lifetime == parent.Lifetime && rule.Path != "/" && !rule.Closed {
		if rule.Access == policy.Cached {
			b.add(spawn.Close(b.Overlays.trees[rule.Path])) // The overlay of the outer cache shows this one too.
		}
		return
	}

	m := &placedMount{Rule: rule, isExposed: parent.isExposed || hostfs.Within(rule.Path, b.view.Workspace)}
	first := len(b.steps)
	b.mountByAccess(m, parent)
	if m.tree != nil && !hasRulesBeneath {
		b.add(spawn.Close(m.tree))
	}
	if mayHaveGone(rule) && !hasRulesBeneath {
		spawn.IfPresent(b.steps[first:])
	}
	if isRootOnly(m, parent) && !hasRulesBeneath {
		for i := first; i < len(b.steps); i++ {
			b.steps[i] = b.steps[i].Tolerate(unix.ENOENT)
		}
	}
	b.mounts = append(b.mounts, *m)
}

// isRootOnly reports whether a mount hides one of the files in /etc that only root may read. Those come and go, as
// useradd's lock files do. One that has gone needs no mask, and no command can have moved it to where it would be seen.
func isRootOnly(m, parent *placedMount) bool {
	isMask := m.Access == policy.Hidden && m.Secret && parent.Access == policy.ReadOnly && !m.isExposed
	return isMask && policies.Base.FS.RootOnly.Contains(filepath.Dir(m.Path))
}

// mayHaveGone reports whether another run may have removed a rule's path since the policy was loaded, along with the
// folder for whose sake it is protected. The guard then protects it like any that the host has removed.
func mayHaveGone(rule policy.Rule) bool {
	return rule.Holds && rule.Governs != "" && rule.Access == policy.ReadOnly
}

// leadsOnlyToWhatMayHaveGone is mayHaveGone for a pinned directory.
func (b *builder) leadsOnlyToWhatMayHaveGone(dir string) (mayGo bool) {
	for i := range b.view.Rules {
		if rule := &b.view.Rules[i]; hostfs.Within(rule.Path, dir) {
			if !mayHaveGone(*rule) {
				return false
			}
			mayGo = true
		}
	}
	if mayGo {
		return true
	}
	// It is pinned only for the sake of symlinks, or of paths that do not exist.
	for _, rule := range slices.Concat(b.view.Absent, b.view.ProtectedLinks) {
		if hostfs.Within(rule.Path, dir) {
			if !rule.Holds || rule.Governs == "" {
				return false
			}
			mayGo = true
		}
	}
	return mayGo
}

// mountByAccess mounts m inside parent, and fills in m's other fields.
func (b *builder) mountByAccess(m, parent *placedMount) {
	target := newRoot + m.Path
	switch m.Access {
	case policy.Hidden, policy.Replaced:
		if m.Access == policy.Hidden && m.IsDir {
			m.source = b.newDir(b.modeOfHiddenDir(m.Rule))
			b.bindTrusted(m.source, m, parent, readOnly)
		} else {
			b.bindTrusted(b.fileFor(m.Rule), m, parent, attributesOfMask(m.Rule))
		}
	case policy.Private:
		b.makePrivateDir(m)
		b.bindTrusted(m.source, m, parent, writable)
	case policy.ReadOnly, policy.Socket:
		if filepath.Dir(m.Path) == "/" || hostfs.Within(m.Path, "/sys") {
			b.bindTrusted(m.Path, m, parent, readOnly)
		} else {
			b.bindByDescriptor(m.Path, m, parent, readOnly)
		}
	case policy.Writable:
		m.isExposed = true
		parent = b.keepInPlace(m.Path, parent)
		b.bindByDescriptor(m.Path, m, parent, writable)
	case policy.Cached:
		m.isExposed = true
		m.tree = b.Overlays.trees[m.Path]
		b.attach(m.tree, m.Path, parent)
	case policy.Device:
		b.bindTrusted(m.Path, m, parent, device)
	case policy.Processes:
		b.add(mount(ProcPath, target, "", unix.MS_MOVE, ""))
	case policy.Terminals:
		b.add(mount("devpts", target, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"))
	}
}

// bindTrusted mounts a source whose path no command can redirect: one on the stage, in /dev or /sys, or directly in /.
// If no command can redirect the target either, it uses plain mount(2), which costs half as much as descriptors do.
func (b *builder) bindTrusted(source string, m, parent *placedMount, attributes spawn.Arg) {
	if m.isExposed {
		b.bindByDescriptor(source, m, parent, attributes)
		return
	}
	b.add(bindByName(source, newRoot+m.Path, attributes)...)
}

// bindByDescriptor mounts source as m without following a symlink, and leaves m.tree open.
func (b *builder) bindByDescriptor(source string, m, parent *placedMount, attributes spawn.Arg) {
	m.tree = spawn.NewSlot(filepath.Base(m.Path))
	b.add(copyTree(source, m.tree, attributes)...)
	b.attach(m.tree, m.Path, parent)
}

// bind is bindByDescriptor for a mount that will hold no other.
func (b *builder) bind(source, path string, attributes spawn.Arg, parent *placedMount) {
	tree := spawn.NewSlot("tree")
	b.add(copyTree(source, tree, attributes)...)
	b.attach(tree, path, parent)
	b.add(spawn.Close(tree))
}

// attach mounts tree at path, which lies in parent.
func (b *builder) attach(tree *spawn.Slot, path string, parent *placedMount) {
	locate := spawn.Locate(newRoot+path, targetFD)
	switch {
	case parent.tree != nil:
		locate = spawn.LocateIn(parent.tree, parent.relative(path), targetFD)
	case parent.isOwnDir() && !parent.isExposed:
		// The parent is on the stage, where no command has written, so the path can be trusted.
		b.add(moveMount(tree, spawn.Int(unix.AT_FDCWD), spawn.String(newRoot+path)))
		return
	}
	b.add(locate, moveMount(tree, spawn.From(targetFD), noPath), spawn.Close(targetFD))
}

// makePrivateDir gives m a source: in the store if that keeps such a directory, and otherwise on the stage.
func (b *builder) makePrivateDir(m *placedMount) {
	mode := b.view.ModeOf(m.Rule)
	if b.Store != nil {
		m.source = b.Store.FolderFor(m.Rule)
	}
	if m.source == "" {
		m.source = b.newDir(uintptr(mode))
		return
	}
	m.isStored, m.isExposed = true, true // The session's other commands write there.
	b.checkStore(b.Store.MakeFolder(m.source, mode))
}

// modeOfHiddenDir keeps a closed directory from being listed, so that no program takes it for an empty one.
// One above the working directory is an exception, as programs list those.
func (b *builder) modeOfHiddenDir(rule policy.Rule) uintptr {
	if rule.Closed && !hostfs.Within(b.view.Dir, rule.Path) {
		return 0o111
	}
	return 0o755
}

// fileFor returns the file on the stage that the command sees in place of a hidden or replaced one.
func (b *builder) fileFor(rule policy.Rule) string {
	switch {
	case rule.Masking != nil:
		return b.newMaskedCopy(rule.Content, rule.Masking.Source.Modified)
	case rule.Access == policy.Hidden && rule.Content == "":
		return closedFile
	default:
		return b.newFile(rule.Content)
	}
}

// attributesOfMask returns how to mount what the command sees in place of a path. That is cordon's own file in
// memory, so even a write to it could not reach the host's.
func attributesOfMask(rule policy.Rule) spawn.Arg {
	if rule.Masking != nil && rule.Masking.RecordsReads {
		return writable
	}
	return readOnly
}

// protectIfPresent mounts a path read-only on itself, unless it has gone since the policy was loaded. Another run may be
// making and removing repositories all the time, as a test suite does.
func (b *builder) protectIfPresent(path string) {
	b.purpose = "make " + path + " read-only"
	tree := spawn.NewSlot("tree")
	first := len(b.steps)
	b.add(
		spawn.Locate(newRoot+path, targetFD),
		openTree(targetFD, tree),
		setAttributes(spawn.From(tree), noPath, wholeTree, readOnly),
		moveMount(tree, spawn.From(targetFD), noPath),
		spawn.Close(tree),
		spawn.Close(targetFD),
	)
	spawn.IfPresent(b.steps[first:])
}

// keepInPlace stops the command from renaming or removing those paths in a writable directory that the view says must
// stay where they are. It returns the mount on which the writable directory must then be mounted.
//
// The kernel refuses to rename or remove a mount point, even if the mount is buried under another. So these paths
// become mount points in a read-only copy of the directory, and the writable mount then covers that copy. The command
// thus sees one mount, and can rename and link files across these paths, which a visible mount would refuse with EXDEV.
func (b *builder) keepInPlace(dir string, parent *placedMount) *placedMount {
	outerPurpose := b.purpose
	var buried *placedMount
	for _, path := range b.view.Unmovable {
		if !hostfs.Within(path, dir) {
			continue
		}
		b.purpose = "pin " + path
		if buried == nil {
			buried = &placedMount{Rule: policy.Rule{Path: dir}, isExposed: true, tree: spawn.NewSlot("pinned")}
			b.add(copyTree(dir, buried.tree, readOnly)...)
			b.attach(buried.tree, dir, parent)
			parent = buried
		}
		first := len(b.steps)
		b.bind(path, path, readOnly, buried)
		if b.leadsOnlyToWhatMayHaveGone(path) {
			spawn.IfPresent(b.steps[first:])
		}
	}
	b.purpose = outerPurpose
	return parent
}
