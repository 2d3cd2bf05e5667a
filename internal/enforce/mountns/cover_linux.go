package mountns

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// SendView sends the descriptors of the run's mount namespace and of its root. It runs after [View].
func SendView(socket int) []spawn.Step {
	return spawn.For("hand the view over",
		spawn.Copy(spawn.From(ownFD), sourceFD), spawn.SendDescriptor(socket, sourceFD),
		spawn.Locate("/", targetFD), spawn.SendDescriptor(socket, targetFD))
}

// Cover hides or protects a path anew in a view that is in use. It is for a process
// in the run's user namespace, and takes descriptors of the run's mount namespace and
// of the path's folder in it.
func Cover(rule policy.Rule, namespace, folder int) []spawn.Step {
	var steps []spawn.Step
	b := &builder{made: map[string]bool{}, purpose: "make " + rule.Path + " " + rule.Access.String(), send: func(batch []spawn.Step) error {
		steps = append(steps, batch...)
		return nil
	}}
	source, tree, parent := rule.Path, spawn.NewSlot("tree"), spawn.NewSlot("folder")
	if rule.Access != policy.ReadOnly && rule.IsDir {
		source = b.newFolder(0o755)
	} else if rule.Access != policy.ReadOnly {
		source = b.fileFor(rule)
	}
	b.do(copyTree(source, tree, readOnly)...)
	b.do(spawn.Copy(spawn.Int(folder), parent), spawn.Enter(spawn.Int(namespace), unix.CLONE_NEWNS))
	b.attach(tree, rule.Path, &ground{Rule: policy.Rule{Path: filepath.Dir(rule.Path)}, tree: parent})
	b.flush()
	return slices.Concat(Stage(), steps)
}
