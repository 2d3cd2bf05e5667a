package mountns

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
	"cordon/internal/spawn"
)

// console is the name that the caller's terminal has inside, where /dev/pts is private.
const console = "/dev/console"

const batchSize = 24

// A ground is a mount of the view, as the thing that further paths stand on.
type ground struct {
	policy.Rule
	// folder is its source on the stage, or empty if it is not from there.
	folder string
}

// onStage returns where the stage holds path, which lies in g.
func (g *ground) onStage(path string) string {
	return strings.TrimSuffix(g.folder+strings.TrimPrefix(path, strings.TrimSuffix(g.Path, "/")), "/")
}

type builder struct {
	spec    *policy.Spec
	steps   []spawn.Step
	purpose string
	yield   func([]spawn.Step) bool
	stopped bool

	grounds []ground

	made  map[string]bool
	names int
}

// View builds the file tree that spec describes and makes it the root. It runs
// after [Proc]. terminal is the path of the caller's terminal, or empty.
//
// The steps come in batches, so that the first can run while the rest are built.
func View(spec *policy.Spec, terminal string) iter.Seq[[]spawn.Step] {
	return func(yield func([]spawn.Step) bool) {
		b := &builder{spec: spec, made: map[string]bool{}, yield: yield}
		b.build(terminal)
		b.flush()
	}
}

func (b *builder) build(terminal string) {
	spec := b.spec
	umask := spawn.NewSlot("umask")
	b.purpose = "prepare the new root"
	b.do(spawn.Call("umask", unix.SYS_UMASK, spawn.Int(0)).Into(umask))
	b.makeFolder(view, 0o755)

	for _, rule := range spec.Rules {
		b.place(rule)
	}
	if terminal != "" {
		b.purpose = "show the terminal " + terminal
		b.prepare(console, false)
		b.do(bind(terminal, view+console, device)...)
	}
	for _, link := range spec.Links {
		if g := b.groundOf(link.Path); g.folder != "" {
			b.purpose = "make the link " + link.Path
			b.makeLink(g.onStage(link.Path), link.Target)
		}
	}
	b.purpose = "make the working directory " + spec.Dir
	b.prepare(spec.Dir, true) // if it is hidden, an empty one stands in

	b.purpose = "switch to the new root"
	b.do(
		spawn.Chdir(view),
		// This stacks the old root on the new one, from where it is detached.
		spawn.Call("pivot_root", unix.SYS_PIVOT_ROOT, spawn.String("."), spawn.String(".")),
		spawn.Call("umount2", unix.SYS_UMOUNT2, spawn.String("."), spawn.Flags(unix.MNT_DETACH)),
		spawn.Call("umask", unix.SYS_UMASK, spawn.From(umask)),
	)
	b.purpose = "enter the working directory " + spec.Dir
	b.do(spawn.Chdir(spec.Dir))
}

func (b *builder) flush() {
	b.stopped = b.stopped || len(b.steps) > 0 && !b.yield(b.steps)
	b.steps = make([]spawn.Step, 0, batchSize)
}

func (b *builder) do(steps ...spawn.Step) {
	if len(b.steps)+len(steps) > cap(b.steps) {
		b.flush()
	}
	b.steps = append(b.steps, spawn.For(b.purpose, steps...)...)
}

// groundOf returns the innermost mount so far that holds path. Only the root has none.
func (b *builder) groundOf(path string) *ground {
	for i := range slices.Backward(b.grounds) {
		if policy.Within(path, b.grounds[i].Path) {
			return &b.grounds[i]
		}
	}
	return &ground{}
}

// prepare sees to it that path exists. The host's paths already do.
func (b *builder) prepare(path string, isDir bool) {
	if g := b.groundOf(path); g.folder != "" {
		b.makeMountPoint(g.onStage(path), isDir)
	}
}

// place mounts what one rule calls for, unless that is already so.
func (b *builder) place(rule policy.Rule) {
	under, target := b.groundOf(rule.Path), view+rule.Path
	if rule.Access == policy.Hidden && under.folder != "" {
		return
	}
	b.purpose = "make " + rule.Path + " " + rule.Access.String()
	b.prepare(rule.Path, rule.IsDir)
	if rule.Access == under.Access && rule.Path != "/" {
		return
	}

	// No command can touch the stage or /dev, nor a target outside the writable trees.
	bindSafe := bindByName
	inReach := policy.Within(rule.Path, b.spec.Workspace) ||
		slices.ContainsFunc(b.grounds, func(g ground) bool { return g.Access == policy.Writable && policy.Within(rule.Path, g.Path) })
	if inReach {
		bindSafe = bind
	}
	placed := ground{Rule: rule}
	switch {
	case rule.Access == policy.Processes:
		b.do(mount(ProcPath, target, "", unix.MS_MOVE, ""))
	case rule.Access == policy.Terminals:
		b.do(mount("devpts", target, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"))
	case rule.Access == policy.Private:
		mode := uintptr(0o1777)
		if policy.Within(rule.Path, b.spec.Home) {
			mode = 0o700
		}
		placed.folder = b.newFolder(mode)
		b.do(bindSafe(placed.folder, target, writable)...)
	case rule.Access == policy.Hidden && rule.IsDir:
		placed.folder = b.newFolder(0o755)
		b.do(bindSafe(placed.folder, target, readOnly)...)
	case rule.Access == policy.Hidden && rule.Content == "":
		b.do(bindSafe(closedFile, target, readOnly)...)
	case rule.Access == policy.Hidden || rule.Access == policy.Replaced:
		b.do(bindSafe(b.newFile(rule.Content), target, readOnly)...)
	case rule.Access == policy.Writable:
		b.pinWithin(rule.Path)
		b.do(bind(rule.Path, target, writable)...)
	case rule.Access == policy.Device:
		b.do(bindSafe(rule.Path, target, device)...)
	case filepath.Dir(rule.Path) == "/" || policy.Within(rule.Path, "/sys"): // no command can write there either
		b.do(bindSafe(rule.Path, target, readOnly)...)
	case under.folder != "" && !inReach:
		b.do(bindOnStage(rule.Path, target, readOnly)...)
	default:
		b.do(bind(rule.Path, target, readOnly)...)
	}
	b.grounds = append(b.grounds, placed)
}

// pinWithin makes each pin in a writable tree a mount point, which the kernel
// refuses to rename or remove. It refuses that wherever in the namespace the
// mount is, so the pins go on a copy of the tree that the real one then covers.
// Files can still be renamed and linked across them, as no mount lies between.
func (b *builder) pinWithin(tree string) {
	copied := false
	defer func(purpose string) { b.purpose = purpose }(b.purpose)
	for _, pin := range b.spec.Pins {
		if !policy.Within(pin, tree) {
			continue
		}
		b.purpose = "pin " + pin
		if !copied {
			b.do(bind(tree, view+tree, readOnly)...)
			copied = true
		}
		b.do(bind(pin, view+pin, readOnly)...)
	}
}
