package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

const (
	holderVariable = "STORE_TEST_HOLD"
	sharedByte     = 1<<32 + 7
)

// POSIX locks of one process never conflict with each other, so the test binary also serves as the other process.
func TestMain(m *testing.M) {
	if path := os.Getenv(holderVariable); path != "" {
		if err := holdLocks(path); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// holdLocks takes the mutex and sharedByte. It unlocks the mutex when it can read a byte, and ends with its input.
func holdLocks(path string) error {
	file, err := OpenLockFile(path)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Lock(), file.Share(sharedByte)); err != nil {
		return err
	}
	fmt.Println()
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return err
	}
	if err := file.Unlock(); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// startHolder returns once another process has the locks of holdLocks. It also opens the file in this process.
func startHolder(t *testing.T) (file LockFile, holder *exec.Cmd, input io.Writer) {
	t.Helper()
	path := t.TempDir() + "/lock"
	holder = exec.Command(os.Args[0])
	holder.Env = append(os.Environ(), holderVariable+"="+path)
	input, err := holder.StdinPipe()
	must(t, err)
	output, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	})
	_, err = output.Read(make([]byte, 1))
	must(t, err)
	file, err = OpenLockFile(path)
	must(t, err)
	t.Cleanup(file.Close)
	return file, holder, input
}

func TestLocksTellTheirHolderAndEndWithIt(t *testing.T) {
	file, other, _ := startHolder(t)
	for _, offset := range []int64{0, sharedByte} {
		holder, found := file.FindHolder(offset, 1<<20)
		if !found || holder != (Holder{PID: other.Process.Pid, Offset: offset}) {
			t.Errorf("at %d: got %+v, %v", offset, holder, found)
		}
	}
	if file.IsHeldByOther(1) || file.IsHeldByOther(sharedByte+1) {
		t.Error("a lock covers more than one byte")
	}
	must(t, file.Share(sharedByte))

	must(t, other.Process.Kill())
	_ = other.Wait()
	if file.IsHeldByOther(sharedByte) {
		t.Error("the lock has outlived its holder")
	}
	must(t, file.Lock())
}

func TestAStoppedHolderFinishesAndIsStoppedAgain(t *testing.T) {
	file, other, input := startHolder(t)
	must(t, other.Process.Signal(unix.SIGSTOP))
	var status unix.WaitStatus
	_, err := unix.Wait4(other.Process.Pid, &status, unix.WUNTRACED, nil)
	must(t, err)
	_, err = input.Write([]byte{0})
	must(t, err)

	must(t, file.Lock())
	if process, _ := proc.Find(other.Process.Pid); !process.IsStopped {
		t.Error("the holder was left running")
	}
}

func TestAFailedQueryCountsAsHeld(t *testing.T) {
	if !(LockFile{FD: -1}).IsHeldByOther(2) {
		t.Error("the lock counts as free")
	}
}

func TestLockFollowsNoSymlink(t *testing.T) {
	dir := t.TempDir()
	unlock, err := Lock(dir + "/lock")
	must(t, err)
	unlock()
	must(t, os.Symlink("lock", dir+"/link"))
	if _, err := Lock(dir + "/link"); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v", err)
	}
}

func TestFlock(t *testing.T) {
	dir := t.TempDir()
	first, err := os.Open(dir)
	must(t, err)
	second, err := os.Open(dir)
	must(t, err)
	defer second.Close()
	must(t, TryFlock(int(first.Fd()), Shared))
	must(t, TryFlock(int(second.Fd()), Shared))
	if err := TryFlock(int(second.Fd()), Exclusive); !errors.Is(err, unix.EWOULDBLOCK) {
		t.Errorf("got %v", err)
	}
	err = WaitFlock(int(second.Fd()), Exclusive, time.Millisecond)
	if err == nil || err.Error() != "another cordon has kept it locked for 1ms" {
		t.Errorf("got %v", err)
	}
	must(t, first.Close())
	must(t, WaitFlock(int(second.Fd()), Exclusive, time.Minute))
}
