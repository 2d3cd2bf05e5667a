package mountns

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// console is the name that the caller's terminal has inside, where /dev/pts is private.
const console = "/dev/console"

const batchSize = 24

// A Store keeps private folders from one run to the next.
type Store interface {
	// FolderFor returns "" for a folder that is not to be kept.
	FolderFor(rule policy.Rule) string
	MakeFolder(folder string, mode uint32) error
	MakeMountPoint(folder, path string, isDir bool) error
	MakeLink(folder, path, target string) error
}

// Sources are what a view is made of, apart from the host's files.
type Sources struct {
	// Store is nil if nothing is kept.
	Store    Store
	Overlays *Overlays
	// Terminal is the path of the caller's terminal, or empty.
	Terminal string
}

// A ground is a mount of the view, as the thing that further paths stand on.
type ground struct {
	policy.Rule
	// folder is its source on the stage or in the store, or empty if it is the host's.
	folder string
	stored bool
	// exposed is set if a running command may change what is in it, or move it.
	// Then paths in it are found from tree, so that a mask cannot land on a decoy.
	exposed bool
	tree    *spawn.Slot
}

// inner returns path, which lies in g, as seen from there.
func (g *ground) inner(path string) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(path, g.Path), "/"), ".")
}

func (g *ground) onStage(path string) string { return filepath.Join(g.folder, g.inner(path)) }

type builder struct {
	Sources
	spec    *policy.View
	steps   []spawn.Step
	purpose string
	send    func([]spawn.Step) error
	err     error

	grounds []ground

	made  map[string]bool
	names int
}

// View builds the file tree that spec describes and makes it the root. It runs after [Proc].
//
// The steps go to send in batches, so that the first can run while the rest are built.
func View(spec *policy.View, from Sources, send func([]spawn.Step) error) error {
	b := &builder{Sources: from, spec: spec, made: map[string]bool{}, send: send}
	b.build()
	b.flush()
	return b.err
}

func (b *builder) build() {
	spec := b.spec
	umask := spawn.NewSlot("umask")
	b.purpose = "prepare the new root"
	b.do(spawn.Call("umask", unix.SYS_UMASK, spawn.Int(0)).Into(umask))
	b.makeFolder(view, 0o755)

	for i, rule := range spec.Rules {
		b.place(rule, i+1 < len(spec.Rules) && hostfs.Within(spec.Rules[i+1].Path, rule.Path))
	}
	if b.Terminal != "" {
		b.purpose = "show the terminal " + b.Terminal
		b.prepare(console, false)
		b.bind(b.Terminal, console, device, b.groundOf(console))
	}
	for _, link := range spec.Links {
		switch g := b.groundOf(link.Path); {
		case g.stored:
			b.purpose = "make the link " + link.Path
			b.check(b.Store.MakeLink(g.folder, g.inner(link.Path), link.Target))
		case g.folder != "":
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
	if b.err == nil && len(b.steps) > 0 {
		b.err = b.send(b.steps)
	}
	b.steps = make([]spawn.Step, 0, batchSize)
}

func (b *builder) check(err error) {
	if b.err == nil && err != nil {
		b.err = fmt.Errorf("cannot %s in the session: %w", b.purpose, err)
	}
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
		if hostfs.Within(path, b.grounds[i].Path) {
			return &b.grounds[i]
		}
	}
	return &ground{}
}

// prepare sees to it that path exists. The host's paths already do.
func (b *builder) prepare(path string, isDir bool) {
	if g := b.groundOf(path); g.stored {
		b.check(b.Store.MakeMountPoint(g.folder, g.inner(path), isDir))
	} else if g.folder != "" {
		b.makeMountPoint(g.onStage(path), isDir)
	}
}
