package filetools

import (
	"os"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
)

// This file lets a tool read the version of a protected file that commands see while a change to it is held.
// The tool gets a copy, as of a masked file, because the stored file may become a symlink after it has been checked.

// heldCopy returns the path that a tool is to read in place of one of the host's files, which it may read.
func (c *checker) heldCopy(path string) (string, error) {
	if !c.view.holdsChanges() || c.kind == List {
		return path, nil
	}
	storedAt, isRemoved, isHeld := held.Of(&c.view.Spec).Lookup(path)
	if !isHeld {
		return path, nil
	}
	name := notes.Path(path, c.view.View)
	if isRemoved && hostfs.Exists(path) {
		return "", refusal("commands see no file at " + name + ": its removal is held until the user allows it")
	}
	if isRemoved || isDir(storedAt) && isDir(path) {
		return path, nil
	}
	stored, err := hostfs.ReadExactly(storedAt, mask.MaxSize)
	if err != nil || !stored.IsWhole {
		return "", refusal("commands see a held change at " + name + "; read it with the shell")
	}
	onHost, err := hostfs.ReadExactly(path, mask.MaxSize)
	if err == nil && onHost.IsWhole && onHost.Text == stored.Text {
		return path, nil
	}
	return c.maskedCopy(policy.Rule{Path: path, Content: stored.Text})
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// holdsChanges reports whether the agent's commands can change protected files for themselves.
func (v *view) holdsChanges() bool { return v.HoldsChanges && !v.isRelocated }

// adviceOnHolding is for a tool that may not write a file which a command may, with the change held. Otherwise it is "".
func (c *checker) adviceOnHolding(path string) string {
	rule, isProtected := c.view.Protection(path)
	if !c.kind.writes() || !c.view.holdsChanges() || !isProtected || !rule.Holds {
		return ""
	}
	return c.Tool + " may not change " + notes.Path(path, c.view.View) + ": protected (" + rule.Origin.String() +
		"); make the change with the shell, and cordon holds it until the user allows it"
}
