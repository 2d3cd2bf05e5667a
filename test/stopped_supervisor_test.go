//go:build linux

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/test/world"
)

// openLock opens the one file that a pattern matches. Cordon locks its first byte.
func openLock(w *world.World, pattern string) *os.File {
	w.T.Helper()
	paths, _ := filepath.Glob(w.Path(pattern))
	if len(paths) != 1 {
		w.T.Fatalf("%s matches %q", pattern, paths)
	}
	file, err := os.OpenFile(paths[0], os.O_RDWR, 0)
	w.Check(err)
	w.T.Cleanup(func() { _ = file.Close() })
	return file
}

func isLocked(w *world.World, file *os.File) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Len: 1}
	w.Check(unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock))
	return lock.Type != unix.F_UNLCK
}

func isStopped(pid int) bool {
	p, _ := proc.Find(pid)
	return p.IsStopped
}

func isAlive(pid int) bool {
	_, found := proc.Find(pid)
	return found
}

// stopWhileLocking starts cordon again and again, until it has caught one holding the lock on file and stopped its
// whole process group. It returns that cordon.
func stopWhileLocking(w *world.World, file *os.File, start func() *exec.Cmd) *exec.Cmd {
	w.T.Helper()
	for range 1000 {
		cmd := start()
		pid := cmd.Process.Pid
		w.T.Cleanup(func() { _ = cmd.Process.Kill() })
		for isAlive(pid) && !isLocked(w, file) {
			continue
		}
		// The error is ignored, as the process may have exited.
		_ = unix.Kill(-pid, unix.SIGSTOP)
		w.Eventually("it has stopped or ended", func() bool { return isStopped(pid) || !isAlive(pid) })
		// SIGSTOP takes a moment to stop all of its threads.
		time.Sleep(20 * time.Millisecond)
		if isLocked(w, file) {
			return cmd
		}
		_ = unix.Kill(-pid, unix.SIGCONT)
		_ = cmd.Wait()
	}
	w.T.Fatal("cordon was never caught with the lock")
	return nil
}

// wantStillStopped requires that cmd is stopped, and that it succeeds once it is continued.
func wantStillStopped(w *world.World, cmd *exec.Cmd) {
	w.T.Helper()
	w.Eventually("the first cordon is stopped again", func() bool { return isStopped(cmd.Process.Pid) })
	w.Check(unix.Kill(-cmd.Process.Pid, syscall.SIGCONT))
	w.Check(cmd.Wait())
}

func TestACordonThatIsStoppedAsItStartsHoldsNobodyUp(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Mkdir("~/.cache/pip")
		w.Confined(`echo kept | tee ~/.note > ~/.cache/pip/note`).Works()
		door := openLock(w, sessions+"/*/session")
		var first *exec.Cmd
		// If the command has run, that cordon was stopped as it left the session, not as it joined. Try again.
		for first == nil || w.Read("ran") != "" {
			if first != nil {
				wantStillStopped(w, first)
			}
			first = stopWhileLocking(w, door, func() *exec.Cmd {
				_ = os.Remove(w.Path("ran"))
				cmd := w.Command("cordon", "-c", "echo yes > ran")
				w.Check(cmd.Start())
				return cmd
			})
		}
		w.Confined("cat ~/.note ~/.cache/pip/note").Prints("kept\nkept\n")
		if w.Read("ran") != "" {
			w.T.Error("the stopped cordon has run its command")
		}
		wantStillStopped(w, first)
		w.Bare("cat ran").Prints("yes\n")
	})
}

// ending starts cordon, and returns when its command is about to exit.
func ending(w *world.World, script string, flags ...string) *exec.Cmd {
	cmd := w.Command("cordon", append(flags, "-c", script+"; echo ready; read -r _; true")...)
	stdin, err := cmd.StdinPipe()
	w.Check(err)
	w.StartReady(cmd)
	w.Check(stdin.Close())
	return cmd
}

func TestACordonThatIsStoppedAsItLeavesHoldsNobodyUp(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Confined("echo kept > ~/.note").Works()
		first := stopWhileLocking(w, openLock(w, sessions+"/*/session"), func() *exec.Cmd { return ending(w, "true") })
		w.Confined("cat ~/.note").Prints("kept\n")
		wantStillStopped(w, first)
	})
}

func TestACordonThatIsStoppedAsItLeavesAReviewHoldsNobodyUp(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Confined("echo kept > note; touch $(seq 500)", "--review", "--quiet").Works()
		turn := openLock(w, "~/.local/state/cordon/reviews/*/turn")
		first := stopWhileLocking(w, turn, func() *exec.Cmd { return ending(w, "true", "--review") })
		w.Confined("cat note", "--review", "--quiet").Prints("kept\n")
		wantStillStopped(w, first)
	})
}

func TestACordonThatIsStoppedInTheLogHoldsNobodyUp(t *testing.T) {
	w := world.Ordinary(t)
	w.Confined("true").Works()
	first := stopWhileLocking(w, openLock(w, logFolder+"/turn"), func() *exec.Cmd {
		// A long unfinished line in the log makes the next append slow enough to stop cordon in the middle of it.
		w.Bare("head -c 1000000 /dev/zero | tr '\\0' x >> $(ls " + logFolder + "/*.jsonl | tail -1)").Works()
		cmd := w.Command("cordon", "true")
		w.Check(cmd.Start())
		return cmd
	})
	w.Confined("true").Works()
	wantStillStopped(w, first)
	w.Cordon("log", "verify").Exits(0)
}

func TestARunKeepsItsFoldersBesideACordonThatCannotBeContinued(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	w.Confined("echo kept > ~/.note").Works()
	door := openLock(w, sessions+"/*/session")
	w.Check(unix.FcntlFlock(door.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Len: 1}))
	w.Confined("cat ~/.note && echo more >> ~/.note").Exits(0).Says("kept\n")
	w.Check(door.Close())
	w.Confined("cat ~/.note").Prints("kept\nmore\n")
}

// Here the runs queue for the session's lock for longer than cordon waits for any single holder. None may give up.
func TestManySlowStartsKeepTheirSession(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	w.Need("strace")
	w.Mkdir("~/.cache/pip")
	w.Confined("true").Works()
	outcomes := make([]world.Outcome, 20)
	var group sync.WaitGroup
	for i := range outcomes {
		group.Go(func() {
			// Each run opens the session's list of mount points once, while it holds the lock. strace delays that call.
			outcomes[i] = w.Bare("strace -f -qq -o /dev/null -P " + sessions + "/*/stand-ins -e trace=openat " +
				"-e inject=openat:delay_enter=600ms cordon -c 'echo x >> ~/.cache/pip/count'")
		})
	}
	group.Wait()
	for _, o := range outcomes {
		o.Works()
	}
	w.Confined("cat ~/.cache/pip/count").Prints(strings.Repeat("x\n", len(outcomes)))
}
