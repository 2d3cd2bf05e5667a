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
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A Tree is the supervisor's hold on a keeper and its command. One goroutine at a time may use it.
type Tree struct {
	// Ended gives the command's end. It is closed if the keeper has died.
	Ended <-chan End
	// Keeper is that process.
	Keeper proc.Identity
	// IsUnsure is set if the last census met processes of which the keeper did not say whose they are.
	IsUnsure bool
	command  int

	cmd       *exec.Cmd
	ownsGroup bool
	channel   *os.File
	orders    *gob.Encoder
	replies   *gob.Decoder
	answers   chan message
	questions int
	// isMember has the verdict on each process that has had one.
	isMember map[proc.Identity]bool
}

// A LaunchError says that the keeper never spoke.
type LaunchError struct {
	Status int
	Stderr string
}

func (e *LaunchError) Error() string { return "the keeper did not start: " + e.Stderr }

// An ExecError is that of the command's execve.
type ExecError struct{ unix.Errno }

// Open starts cmd, which leads to [Main], and waits for that. The command will have stderr, and cmd's other streams.
func Open(cmd *exec.Cmd, stderr *os.File, ownsGroup bool) (*Tree, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		err = errors.Join(unix.SetNonblock(pair[0], true), inheritNothing())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a channel to the keeper: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "keeper"), os.NewFile(uintptr(pair[1]), "cordon")
	var said strings.Builder
	cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr, cmd.WaitDelay = &said, []*os.File{theirs, stderr}, &syscall.SysProcAttr{Setpgid: ownsGroup}, time.Second
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	t := &Tree{cmd: cmd, ownsGroup: ownsGroup, channel: ours, orders: gob.NewEncoder(ours), replies: gob.NewDecoder(ours), answers: make(chan message, 1)}
	var first message
	err = t.replies.Decode(&first)
	self, isAlive := proc.Find(cmd.Process.Pid)
	if t.Keeper = self.Identity; err != nil || first.Kind != ready || !isAlive {
		_, _ = ours.Close(), cmd.Wait() // the status says more
		return nil, &LaunchError{cmd.ProcessState.ExitCode(), said.String()}
	}
	return t, nil
}

// inheritNothing keeps from all children the descriptors that this process was given.
func inheritNothing() error {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// Start returns once the command runs.
func (t *Tree) Start(command Command) error {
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
	case errors.Is(err, io.EOF): // the command was quick to kill it
	case err != nil:
		return fmt.Errorf("the keeper does not answer: %w", err)
	case reply.Error != "":
		return errors.New(reply.Error)
	case reply.PID == 0:
		return &ExecError{reply.Errno}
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
			case <-t.answers: // a late one
			default:
			}
			t.answers <- *m
		}
	}()
	return nil
}

// Relay sends the command a signal. What a terminal would send to a whole job goes to its group, if it has its own.
func (t *Tree) Relay(signal unix.Signal) {
	if t.ownsGroup && (signal == unix.SIGINT || signal == unix.SIGQUIT) {
		_ = unix.Kill(-t.Keeper.PID, signal)
	} else if t.command != 0 && proc.Parent(t.command) == t.Keeper.PID {
		_ = unix.Kill(t.command, signal)
	}
}

// ask has the keeper pick those that are in its sandbox. It may be stopped or dead.
func (t *Tree) ask(pids []int) (inside []int, isAnswered bool) {
	const patience = 200 * time.Millisecond
	if p, isAlive := proc.Find(t.Keeper.PID); len(pids) == 0 || !isAlive || p.IsStopped || t.Ended == nil {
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

// IsStopped reports whether the keeper is, as after the command has stopped its own job.
func (t *Tree) IsStopped() bool {
	p, _ := proc.Find(t.Keeper.PID)
	return p.IsStopped
}

// ContinueKeeper undoes that for the keeper alone.
func (t *Tree) ContinueKeeper() { _ = unix.Kill(t.Keeper.PID, unix.SIGCONT) }

// SignalAll signals the command's processes, and returns how many there were.
func (t *Tree) SignalAll(signal unix.Signal) (int, error) {
	members, err := t.Census()
	for _, p := range members {
		_ = unix.Kill(p.PID, signal) // or it is gone
	}
	return len(members), err
}

// Close ends them and the keeper.
func (t *Tree) Close() error {
	err := t.Kill()
	if t.ownsGroup { // whose number is taken until the keeper is reaped
		_ = unix.Kill(-t.Keeper.PID, unix.SIGKILL)
	}
	_, _, _ = t.cmd.Process.Kill(), t.cmd.Wait(), t.channel.Close() // it has said all
	return err
}

// Census lists the command's processes.
func (t *Tree) Census() ([]proc.Process, error) {
	all, err := proc.Table()
	if err != nil {
		return nil, fmt.Errorf("cannot list the command's processes: %w", err)
	}
	all = slices.DeleteFunc(all, func(p proc.Process) bool { return p.PID == t.Keeper.PID })
	verdicts, members := make(map[proc.Identity]bool, len(all)), map[int]bool{t.Keeper.PID: true}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, p := range all {
			if !members[p.PID] && (t.isMember[p.Identity] || members[p.Parent] || t.ownsGroup && p.Group == t.Keeper.PID) {
				members[p.PID], hasGrown = true, true
			}
		}
	}
	var doubtful []int
	for _, p := range all {
		if _, isKnown := t.isMember[p.Identity]; isKnown || members[p.PID] {
			verdicts[p.Identity] = members[p.PID]
		} else {
			doubtful = append(doubtful, p.PID)
		}
	}
	inside, isAnswered := t.ask(doubtful)
	if t.IsUnsure = len(doubtful) > 0 && !isAnswered; isAnswered {
		for _, p := range all {
			verdicts[p.Identity] = verdicts[p.Identity] || slices.Contains(inside, p.PID)
		}
	}
	t.isMember = verdicts
	return slices.DeleteFunc(all, func(p proc.Process) bool { return !verdicts[p.Identity] }), nil
}

// Kill ends the command's processes, again and again, as they may be forking, or stopping the keeper.
func (t *Tree) Kill() error {
	const patience, patienceWithKeeper = 10 * time.Second, time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(time.Millisecond) {
		t.ContinueKeeper()
		count, err := t.SignalAll(unix.SIGKILL)
		mayAnswer := t.Ended != nil && proc.Birth(t.Keeper.PID) != "" && time.Since(began) < patienceWithKeeper
		if err != nil || count == 0 && (!t.IsUnsure || !mayAnswer) {
			return err
		}
	}
	return errors.New("some of the command's processes do not end")
}
