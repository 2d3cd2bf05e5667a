package mountns

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// place mounts what one rule calls for, unless that is already so. bears says
// whether further rules lie beneath it.
func (b *builder) place(rule policy.Rule, bears bool) {
	under, target := b.groundOf(rule.Path), view+rule.Path
	if rule.Access == policy.Hidden && under.folder != "" && !rule.Closed {
		return
	}
	b.purpose = "make " + rule.Path + " " + rule.Access.String()
	if rule.Access == policy.Socket && under.folder != "" && !under.stored {
		b.makeFolder(filepath.Dir(under.onStage(rule.Path)), 0o700) // or gpg would not look there
	}
	b.prepare(rule.Path, rule.IsDir)
	if rule.Closed && !rule.IsDir && under.Closed {
		return // The mount point is a closed file already, in a read-only folder.
	}
	if rule.Access == under.Access && rule.Lifetime == under.Lifetime && rule.Path != "/" && !rule.Closed {
		if tree := b.Overlays.trees[rule.Path]; rule.Access == policy.Cached {
			b.do(spawn.Close(tree))
		}
		return
	}

	placed := ground{Rule: rule, exposed: under.exposed || hostfs.Within(rule.Path, b.spec.Workspace)}
	// No command has a say in the stage, in /dev or /sys, or in the top folders.
	source, limit, safe := rule.Path, readOnly, true
	switch {
	case rule.Access == policy.Processes:
		b.do(mount(ProcPath, target, "", unix.MS_MOVE, ""))
		source = ""
	case rule.Access == policy.Terminals:
		b.do(mount("devpts", target, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"))
		source = ""
	case rule.Access == policy.Private:
		b.makePrivate(&placed)
		source, limit = placed.folder, writable
	case rule.Access == policy.Hidden && rule.IsDir:
		placed.folder = b.newFolder(b.modeOfHidden(rule))
		source = placed.folder
	case rule.Access == policy.Hidden || rule.Access == policy.Replaced:
		source = b.fileFor(rule)
	case rule.Access == policy.Cached:
		placed.exposed, placed.tree, source = true, b.Overlays.trees[rule.Path], ""
		b.attach(placed.tree, rule.Path, under)
	case rule.Access == policy.Writable:
		placed.exposed, limit, safe = true, writable, false
		under = b.pinWithin(rule.Path, under)
	case rule.Access == policy.Device:
		limit = device
	default:
		safe = filepath.Dir(rule.Path) == "/" || hostfs.Within(rule.Path, "/sys")
	}

	switch {
	case source == "":
	case safe && !placed.exposed:
		b.do(bindByName(source, target, limit)...)
	default:
		placed.tree = spawn.NewSlot(filepath.Base(rule.Path))
		b.do(copyTree(source, placed.tree, limit)...)
		b.attach(placed.tree, rule.Path, under)
	}
	if placed.tree != nil && !bears {
		b.do(spawn.Close(placed.tree))
	}
	b.grounds = append(b.grounds, placed)
}

func (b *builder) makePrivate(g *ground) {
	mode := b.spec.ModeOf(g.Rule)
	if b.Store != nil {
		g.folder = b.Store.FolderFor(g.Rule)
	}
	if g.stored = g.folder != ""; g.stored {
		g.exposed = true
		b.check(b.Store.MakeFolder(g.folder, mode))
	} else {
		g.folder = b.newFolder(uintptr(mode))
	}
}

// modeOfHidden keeps a closed folder from being listed, and so from being taken for an empty one.
// Programs do list the folders above their project, though.
func (b *builder) modeOfHidden(rule policy.Rule) uintptr {
	if rule.Closed && !hostfs.Within(b.spec.Dir, rule.Path) {
		return 0o111
	}
	return 0o755
}

// fileFor returns the file on the stage that a hidden or replaced one shows as.
func (b *builder) fileFor(rule policy.Rule) string {
	if rule.Access == policy.Hidden && rule.Content == "" {
		return closedFile
	}
	return b.newFile(rule.Content)
}

// attach mounts tree at path, which lies in under.
func (b *builder) attach(tree *spawn.Slot, path string, under *ground) {
	locate := spawn.Locate(view+path, targetFD)
	switch {
	case under.tree != nil:
		locate = spawn.LocateIn(under.tree, under.inner(path), targetFD)
	case under.folder != "" && !under.exposed:
		b.do(attach(tree, spawn.Int(unix.AT_FDCWD), spawn.String(view+path)))
		return
	}
	b.do(locate, attach(tree, spawn.From(targetFD), noPath), spawn.Close(targetFD))
}

func (b *builder) bind(source, path string, limit spawn.Arg, under *ground) {
	tree := spawn.NewSlot("tree")
	b.do(copyTree(source, tree, limit)...)
	b.attach(tree, path, under)
	b.do(spawn.Close(tree))
}

// pinWithin makes each pin in a writable tree a mount point, which the kernel
// refuses to rename or remove. It refuses that wherever in the namespace the
// mount is, so the pins go on a copy of the tree that the real one then covers.
// Files can still be renamed and linked across them, as no mount lies between.
//
// It returns what the real one must be mounted on.
func (b *builder) pinWithin(tree string, under *ground) *ground {
	defer func(purpose string) { b.purpose = purpose }(b.purpose)
	var copied *ground
	for _, pin := range b.spec.Pins {
		if !hostfs.Within(pin, tree) {
			continue
		}
		b.purpose = "pin " + pin
		if copied == nil {
			copied = &ground{Rule: policy.Rule{Path: tree}, exposed: true, tree: spawn.NewSlot("pinned")}
			b.do(copyTree(tree, copied.tree, readOnly)...)
			b.attach(copied.tree, tree, under)
			under = copied
		}
		b.bind(pin, pin, readOnly, copied)
	}
	return under
}
