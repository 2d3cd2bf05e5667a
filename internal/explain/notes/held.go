package notes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/resolve/config"
)

// aboutHeld is the one note for all the changes to protected paths that a run has left held.
func (n note) aboutHeld() string {
	dir := n.view.UsualPath(n.view.Dir)
	if n.view.Agent != "" {
		dir = "" // The user's terminal is in another directory than the command.
	}
	var flags []string
	for _, path := range n.heldPaths() {
		flags = append(flags, config.ChangeFlag(path, dir, n.view.Home))
	}
	subject, them := "the change to "+n.targets+" is", "it"
	if len(n.group) > 1 {
		subject, them = "the changes to "+n.targets+" are", "them"
	}
	var risk string
	if slices.ContainsFunc(n.group, isInWorkTree) {
		risk = ", so git commit -a or git stash outside cordon can undo " + them
	}
	return fmt.Sprintf("%s held: commands see %[2]s, and the host does not%[3]s; "+
		"after cordon review diff, %[4]sallow %[2]s with: %[5]s %[6]s",
		subject, them, risk, n.whoCan(), config.AllowCommand(&n.view.Spec), strings.Join(flags, " "))
}

func isInWorkTree(d event.Denial) bool { return !strings.Contains(d.Target, ".git/") }

// heldPaths returns a few paths that cover all the held changes. The deepest make way for their directories first.
func (n note) heldPaths() (paths []string) {
	for _, d := range n.group {
		paths = append(paths, d.Target)
	}
	for len(paths) > maxListed {
		deepest := slices.MaxFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
		dir := filepath.Dir(deepest)
		paths = append(slices.DeleteFunc(paths, func(path string) bool { return hostfs.Within(path, dir) }), dir)
	}
	return paths
}
