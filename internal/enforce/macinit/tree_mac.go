//go:build darwin || macsim

package macinit

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// A Tree is the supervisor's handle on init and the command's processes. After Start, it is safe for concurrent use.
type Tree struct {
	// Ended gives the command's end. It is closed if init has died.
	Ended <-chan End
	Init  proc.Identity

	cmd     *exec.Cmd
	command int
	// ownsGroup is set if init leads a process group, which the command is in.
	ownsGroup bool
	channel   *os.File
	orders    *gob.Encoder
	replies   *gob.Decoder
	answers   chan message

	// mu is held while the processes are listed, and guards the fields below.
	mu        sync.Mutex
	questions int
	// isMember says whether a process is the command's, for each process of which that is known.
	isMember map[proc.Identity]bool
	isUnsure bool
}

// A LaunchError says that init has ended before it could speak. It has the status and the stderr of sandbox-exec.
type LaunchError struct {
	Status int
	Stderr string
}

func (e *LaunchError) Error() string { return "the sandbox's init did not start: " + e.Stderr }

// Open starts cmd, which must lead to [Main], and waits until that runs.
// The command will have cmd's stdin and stdout, and stderr.
func Open(cmd *exec.Cmd, stderr *os.File, ownsGroup bool) (*Tree, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		err = errors.Join(unix.SetNonblock(pair[0], true), inheritNothing())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a channel to the sandbox's init: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "init"), os.NewFile(uintptr(pair[1]), "cordon")
	var said strings.Builder
	cmd.Stderr = &said
	cmd.ExtraFiles = []*os.File{theirs, stderr}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownsGroup}
	cmd.WaitDelay = time.Second
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}

	t := &Tree{
		cmd: cmd, ownsGroup: ownsGroup, channel: ours,
		orders: gob.NewEncoder(ours), replies: gob.NewDecoder(ours), answers: make(chan message, 1),
	}
	var first message
	err = t.replies.Decode(&first)
	init, isAlive := proc.Find(cmd.Process.Pid)
	if err != nil || first.Kind != ready || !isAlive {
		_ = ours.Close()
		_ = cmd.Wait() // The error would only repeat the status.
		return nil, &LaunchError{cmd.ProcessState.ExitCode(), said.String()}
	}
	t.Init = init.Identity
	return t, nil
}

// inheritNothing marks every file descriptor above stderr as close-on-exec. macOS has no close_range.
func inheritNothing() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// Start returns once the command runs.
func (t *Tree) Start(command Command) error {
	// No process that exists now can be the command's.
	others, err := proc.Table()
	if err != nil {
		return fmt.Errorf("cannot list processes: %w", err)
	}
	t.isMember = map[proc.Identity]bool{}
	for _, p := range others {
		t.isMember[p.Identity] = false
	}
	var reply message
	err = t.orders.Encode(command)
	if err == nil {
		err = t.replies.Decode(&reply)
	}
	switch {
	case errors.Is(err, io.EOF): // The command has started, and has killed init at once.
	case err != nil:
		return fmt.Errorf("the sandbox's init does not answer: %w", err)
	case reply.Error != "":
		return errors.New(reply.Error)
	case reply.PID == 0:
		return &spawn.ExecError{Errno: reply.Errno}
	}
	ends := make(chan End, 1)
	t.Ended, t.command = ends, reply.PID
	go func() {
		defer close(ends)
		for m := new(message); t.replies.Decode(m) == nil; m = new(message) {
			if m.Kind == ended {
				ends <- m.End
				continue
			}
			select {
			case <-t.answers: // This answer came too late for its question.
			default:
			}
			t.answers <- *m
		}
	}()
	return nil
}

// Relay sends the command a signal. One that a terminal sends to a whole job goes to the command's whole process group,
// if it has one of its own.
func (t *Tree) Relay(signal unix.Signal) {
	if t.ownsGroup && (signal == unix.SIGINT || signal == unix.SIGQUIT) {
		_ = unix.Kill(-t.Init.PID, signal)
	} else if t.command != 0 && proc.Parent(t.command) == t.Init.PID {
		_ = unix.Kill(t.command, signal)
	}
}

// HasEnded reports whether init has reaped the command.
func (t *Tree) HasEnded() bool { return proc.Parent(t.command) != t.Init.PID }

// ask has init pick the pids that are in its sandbox. There is no answer if the command has stopped or killed init.
func (t *Tree) ask(pids []int) (inside []int, isAnswered bool) {
	const patience = 200 * time.Millisecond
	p, isAlive := proc.Find(t.Init.PID)
	if len(pids) == 0 || !isAlive || p.IsStopped || t.Ended == nil {
		return nil, false
	}
	if t.channel.SetWriteDeadline(time.Now().Add(patience)) != nil || t.orders.Encode(pids) != nil {
		return nil, false
	}
	t.questions++
	for late := time.After(patience); ; {
		select {
		case <-late:
			return nil, false
		case m := <-t.answers:
			if m.Question == t.questions {
				return m.Members, true
			}
		}
	}
}

// IsStopped reports whether init is stopped, as it is after the command has stopped its own job.
func (t *Tree) IsStopped() bool {
	p, _ := proc.Find(t.Init.PID)
	return p.IsStopped
}

// ContinueInit continues init, and no other process.
func (t *Tree) ContinueInit() { _ = unix.Kill(t.Init.PID, unix.SIGCONT) }

// SignalAll signals the command's processes, and returns how many there were.
func (t *Tree) SignalAll(signal unix.Signal) (int, error) {
	members, err := t.List()
	for _, p := range members {
		_ = unix.Kill(p.PID, signal) // It may have ended.
	}
	return len(members), err
}

// Close kills the command's processes and init.
func (t *Tree) Close() error {
	err := t.Kill()
	if t.ownsGroup { // No other group can have this number before init has been reaped.
		_ = unix.Kill(-t.Init.PID, unix.SIGKILL)
	}
	// init has nothing more to say, so how it ends does not matter.
	_ = t.cmd.Process.Kill()
	_ = t.cmd.Wait()
	_ = t.channel.Close()
	return err
}

// List returns the command's processes.
func (t *Tree) List() ([]proc.Process, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	all, err := proc.Table()
	if err != nil {
		return nil, fmt.Errorf("cannot list the command's processes: %w", err)
	}
	all = slices.DeleteFunc(all, func(p proc.Process) bool { return p.PID == t.Init.PID })

	// A new process whose parent is not the command's may still be, as an orphan. Only init can tell.
	members := t.surelyMembers(all)
	verdicts := make(map[proc.Identity]bool, len(all))
	var doubtful []int
	for _, p := range all {
		if _, isKnown := t.isMember[p.Identity]; isKnown || members[p.PID] {
			verdicts[p.Identity] = members[p.PID]
		} else {
			doubtful = append(doubtful, p.PID)
		}
	}
	inside, isAnswered := t.ask(doubtful)
	t.isUnsure = len(doubtful) > 0 && !isAnswered
	if isAnswered {
		for _, p := range all {
			verdicts[p.Identity] = verdicts[p.Identity] || slices.Contains(inside, p.PID)
		}
	}
	t.isMember = verdicts
	return slices.DeleteFunc(all, func(p proc.Process) bool { return !verdicts[p.Identity] }), nil
}

// surelyMembers returns the pids of init, of the known members and of init's process group, and of their descendants.
func (t *Tree) surelyMembers(all []proc.Process) map[int]bool {
	members := map[int]bool{t.Init.PID: true}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, p := range all {
			inGroup := t.ownsGroup && p.Group == t.Init.PID
			if !members[p.PID] && (t.isMember[p.Identity] || members[p.Parent] || inGroup) {
				members[p.PID], hasGrown = true, true
			}
		}
	}
	return members
}

// IsUnsure reports whether the last [Tree.List] met processes of which init did not say whose they are.
func (t *Tree) IsUnsure() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.isUnsure
}

// Kill ends the command's processes. It repeats until none is left, as they may be forking, or stopping init.
func (t *Tree) Kill() error {
	const patience, patienceWithInit = 10 * time.Second, time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(time.Millisecond) {
		t.ContinueInit()
		count, err := t.SignalAll(unix.SIGKILL)
		mayAnswer := t.Ended != nil && proc.Birth(t.Init.PID) != "" && time.Since(began) < patienceWithInit
		if err != nil || count == 0 && (!t.IsUnsure() || !mayAnswer) {
			return err
		}
	}
	return errors.New("some of the command's processes do not end")
}
