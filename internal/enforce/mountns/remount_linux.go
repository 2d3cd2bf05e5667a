package mountns

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// When a program on the host replaces a file by renaming another over it, as editors do, the kernel removes every mount
// on the old file. This file has the steps with which the supervisor then hides or protects the new one.

// SendView sends the file descriptors of the run's mount namespace and of its root. The steps come after [Steps].
func SendView(socket int) []spawn.Step {
	return spawn.For("hand the view over",
		spawn.Copy(spawn.From(ownFD), sourceFD), spawn.SendDescriptor(socket, sourceFD),
		spawn.Locate("/", targetFD), spawn.SendDescriptor(socket, targetFD))
}

// Remount applies a rule again in a view that is in use. The steps are for a process in the run's user namespace.
// namespace and dir are file descriptors of the run's mount namespace, and of the directory in it that holds the path.
func Remount(rule policy.Rule, namespace, dir int) []spawn.Step {
	b := &builder{steps: Stage(), made: map[string]bool{}, purpose: "make " + rule.Path + " " + rule.Access.String()}
	var source string
	switch {
	case rule.Access == policy.ReadOnly:
		source = rule.Path
	case rule.IsDir:
		source = b.newDir(0o755)
	default:
		source = b.fileFor(rule)
	}
	tree := spawn.NewSlot("tree")
	parent := &placedMount{Rule: policy.Rule{Path: filepath.Dir(rule.Path)}, tree: spawn.NewSlot("folder")}
	b.add(copyTree(source, tree, attributesOfMask(rule))...)
	b.add(spawn.Copy(spawn.Int(dir), parent.tree), spawn.Enter(spawn.Int(namespace), unix.CLONE_NEWNS))
	b.attach(tree, rule.Path, parent)
	return b.steps
}
