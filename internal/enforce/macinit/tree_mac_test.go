//go:build darwin || macsim

package macinit

import (
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/rlimit"
	"cordon/internal/enforce/spawn"
)

func TestWhichProcessesAreSurelyTheCommands(t *testing.T) {
	process := func(pid, parent, group int) proc.Process {
		return proc.Process{Identity: proc.Identity{PID: pid}, Parent: parent, Group: group}
	}
	init, known := process(10, 9, 10), process(20, 1, 20)
	all := []proc.Process{
		process(12, 11, 12), // It is listed before its parent.
		process(11, 10, 11),
		init,
		known,
		process(21, 20, 21),
		process(30, 1, 10), // It is an orphan in init's process group.
		process(9, 1, 9),
		process(40, 9, 9),
	}
	tree := &Tree{Init: init.Identity, isMember: map[proc.Identity]bool{known.Identity: true}}
	if got := slices.Sorted(maps.Keys(tree.surelyMembers(all))); !slices.Equal(got, []int{10, 11, 12, 20, 21}) {
		t.Errorf("got %v", got)
	}
	tree.ownsGroup = true
	if got := slices.Sorted(maps.Keys(tree.surelyMembers(all))); !slices.Equal(got, []int{10, 11, 12, 20, 21, 30}) {
		t.Errorf("with a process group of init's own, got %v", got)
	}
}

func TestAnIgnoredSignalIsNotRelayed(t *testing.T) {
	signal.Ignore(unix.SIGUSR2)
	defer signal.Reset(unix.SIGUSR2)
	got := Relayed()
	if slices.Contains(got, os.Signal(unix.SIGUSR2)) || !slices.Contains(got, os.Signal(unix.SIGTERM)) {
		t.Errorf("got %v", got)
	}
}

func TestWhyACommandDoesNotStart(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir) // This also undoes the change of directory that start makes.
	missing := spawn.Command{Programs: []string{dir + "/a", dir + "/b"}, Argv: []string{"a"}}
	for _, c := range []struct {
		command Command
		errno   unix.Errno
		text    string
	}{
		{Command{Command: missing, Dir: dir}, unix.ENOENT, ""},
		{Command{Command: missing, Dir: dir + "/gone"}, 0, "cannot enter the working directory"},
		{
			Command{Command: missing, Dir: dir, Rlimits: []rlimit.Bound{{Name: "nothing", Resource: 999}}},
			0, "cannot set the limit on nothing",
		},
	} {
		if got := c.command.start(); got.PID != 0 || got.Errno != c.errno || !strings.HasPrefix(got.Error, c.text) {
			t.Errorf("got %+v, want %v %s", got, c.errno, c.text)
		}
	}
}
