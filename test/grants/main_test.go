//go:build linux

// Package grants tests "cordon allow", and to which runs its grants apply.
package grants

import (
	"os"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

const (
	usersPolicy = "~/.config/cordon/policy.toml"
	grantsDir   = "~/.local/state/cordon/grants"
)

// withData makes the project a repository with a commit, and writes a file that commands cannot read unasked.
func withData(w *world.World) *world.World {
	w.T.Helper()
	w.Need("git")
	w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n")
	w.Bare("git init -q && git commit -q --allow-empty -m first").Works()
	w.Write("~/data/file", "granted\n")
	w.Bare("cat ~/data/file").Prints("granted\n")
	return w
}

// wantRead checks whether a command in dir can read the file of [withData].
func wantRead(w *world.World, dir string, want bool, flags ...string) {
	w.T.Helper()
	there := *w
	there.Dir = w.Path(dir)
	o := there.Cordon(append(flags, "--", "cat", w.Path("~/data/file"))...)
	if want {
		o.Prints("granted\n")
	} else {
		o.Exits(1)
	}
}

func allow(w *world.World, args ...string) world.Outcome {
	w.T.Helper()
	return w.Cordon(append([]string{"allow"}, args...)...)
}
