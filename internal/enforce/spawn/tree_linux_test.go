package spawn

import (
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// launch runs touch behind the steps of three stages, and reports whether it ran.
func launch(t *testing.T, stages [3][]Step) (ran bool, err error) {
	t.Helper()
	mark := t.TempDir() + "/ran"
	tree, err := Start(0, append(slices.Clone(stages[0]), Unshare(unix.CLONE_NEWUSER|unix.CLONE_NEWPID)))
	if err != nil {
		return false, err
	}
	if err = tree.Prepare(stages[1]); err == nil {
		err = tree.Launch(stages[2], Command{
			Programs: []string{"/no/such", "/bin/sh"},
			Argv:     []string{"sh", "-c", `: > "$0"`, mark},
		})
	}
	if err == nil {
		err = tree.Started()
	}
	if err == nil {
		_, err = tree.Next()
	}
	if _, closeErr := tree.Close(); closeErr != nil {
		t.Fatal(closeErr)
	}
	if pid, waitErr := unix.Wait4(-1, nil, unix.WNOHANG, nil); !errors.Is(waitErr, unix.ECHILD) {
		t.Errorf("a child is left: %d, %v", pid, waitErr)
	}
	_, statErr := os.Stat(mark)
	return statErr == nil, err
}

func TestAFailedStepStartsNothing(t *testing.T) {
	for stage := range 3 {
		var stages [3][]Step
		stages[stage] = slices.Concat(For("succeed", Chdir("/")), For("go nowhere", Chdir("/no/such")))
		ran, err := launch(t, stages)
		_, ok := errors.AsType[*StepError](err)
		if ran || !ok || err.Error() != "cannot go nowhere: chdir: no such file or directory" {
			t.Errorf("stage %d: ran %v, error %v", stage, ran, err)
		}

		stages[stage][1] = stages[stage][1].Tolerate(unix.EACCES)
		if ran, _ := launch(t, stages); ran {
			t.Errorf("stage %d: another error was tolerated", stage)
		}
		stages[stage][1] = stages[stage][1].Tolerate(unix.ENOENT)
		if ran, err := launch(t, stages); !ran || err != nil {
			t.Errorf("stage %d: ran %v, error %v", stage, ran, err)
		}
	}
}

func TestAFallbackRunsOnlyAfterAFailure(t *testing.T) {
	good, bad := Chdir("/"), Chdir("/no/such")
	for _, c := range []struct {
		steps []Step
		runs  bool
	}{
		{good.Else(bad), true},
		{bad.Else(good), true},
		{bad.Else(bad), false},
		{append(good.Else(good), bad), false},
		{bad.Else(good)[:1], false},
	} {
		if ran, err := launch(t, [3][]Step{2: c.steps}); ran != c.runs || (err == nil) != c.runs {
			t.Errorf("%v: ran %v, error %v", c.steps, ran, err)
		}
	}
}

func TestAMalformedStepStartsNothing(t *testing.T) {
	for name, step := range map[string]Step{
		"a NUL in a path":    Chdir("/\x00/elsewhere"),
		"an unfilled slot":   Close(NewSlot("fd")),
		"too many arguments": Call("getpid", unix.SYS_GETPID, make([]Arg, 7)...),
		"too much data":      Call("getpid", unix.SYS_GETPID, Ref("data", make([]byte, arenaSize)...)),
		"an early exit":      Call("exit_group", unix.SYS_EXIT_GROUP, Int(0)),
	} {
		for stage := range 3 {
			var stages [3][]Step
			stages[stage] = []Step{step}
			if ran, err := launch(t, stages); ran || err == nil {
				t.Errorf("%s in stage %d: ran %v, error %v", name, stage, ran, err)
			}
		}
	}
}

func TestLocateFollowsNoSymlink(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	ran, err := launch(t, [3][]Step{1: {Locate(dir+"/link/etc", NewSlot("fd"))}})
	if ran || !errors.Is(err, unix.ELOOP) {
		t.Errorf("ran %v, error %v", ran, err)
	}
}

func TestFreeingAnArenaAgainLeavesItsSuccessorMapped(t *testing.T) {
	first, err := newArena()
	if err != nil {
		t.Fatal(err)
	}
	first.free()
	// The kernel usually gives this one the address of the first.
	second, err := newArena()
	if err != nil {
		t.Fatal(err)
	}
	defer second.free()
	first.free()
	if err := unix.Madvise(second.memory, unix.MADV_NORMAL); err != nil {
		t.Errorf("the second arena is no longer mapped: %v", err)
	}
}
