package spawn

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A Tree is the supervisor's handle on pid 1 and everything under it. Its life
// is Start, any number of Prepare and Try, Launch, Started, Next until the end, and always Close.
type Tree struct {
	arena   *arena
	channel int
	// first is the child that Start forked: pid 1, or the helper.
	first   int
	init    int
	command int
	// isReaper is set if init is pid 1 of no namespace.
	isReaper bool
	// isDeaf is set while it takes no requests.
	isDeaf bool
}

// A Command is what to execute.
type Command struct {
	// Programs are the paths to try for Argv[0], in order.
	Programs  []string
	Argv, Env []string
}

// A StepError says which step failed. The command did not start.
type StepError struct {
	Step  Step
	Errno unix.Errno
}

// IsOverQuota reports whether a limit on the number of namespaces has refused the step.
func (e *StepError) IsOverQuota() bool {
	makesNamespace := e.Step.name == "clone" || e.Step.name == "unshare"
	return makesNamespace && (e.Errno == unix.ENOSPC || e.Errno == unix.EUSERS)
}

func (e *StepError) Error() string {
	if e.IsOverQuota() { // The errno's own text would blame the disk.
		return fmt.Sprintf("cannot %s: %s: %s (sysctl user.max_*_namespaces)", e.Step.Purpose, e.Step.name, OverQuota)
	}
	return fmt.Sprintf("cannot %s: %s: %v", e.Step.Purpose, e.Step.name, e.Errno)
}

func (e *StepError) Unwrap() error { return e.Errno }

// An ExecError says that the walls stood but no program could be executed.
type ExecError struct{ Errno unix.Errno }

func (e *ExecError) Error() string { return e.Errno.Error() }

// Start forks a child into new namespaces and has it take steps, whose failure is
// reported by [Tree.Started]. With CLONE_NEWPID the child is pid 1. Without, it is
// a helper whose steps can enter other namespaces first, and must make that one.
//
// The tree dies with the calling thread. Go ends a thread only when a goroutine
// exits while locked to it, which nothing in cordon does.
func Start(namespaces uintptr, steps []Step) (*Tree, error) {
	return start(&child{namespaces: namespaces}, steps)
}

// StartReaper is [Start] with no namespace. What is called pid 1 elsewhere is then a
// subreaper, which ends the tree when it is told to, or when this process is gone.
func StartReaper(steps []Step) (*Tree, error) {
	c := &child{isReaper: true}
	copy(c.childrenPath[:], childrenPath)
	return start(c, slices.Concat(ReaperSteps(), steps))
}

func start(c *child, steps []Step) (*Tree, error) {
	memory, err := newArena()
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		memory.free()
		return nil, fmt.Errorf("cannot make a channel to pid 1: %w", err)
	}
	defer unix.Close(pair[1])
	t := &Tree{arena: memory, channel: pair[0], isReaper: c.isReaper}
	if err = unix.SetsockoptInt(t.channel, unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err == nil {
		err = t.Prepare(steps)
	}
	if err == nil {
		// Go raised the open-files limit at start, and puts the caller's back only
		// on the way to its own execve. This one fails, having done so.
		_ = syscall.Exec("", nil, nil)

		c.channel, c.otherEnd = uintptr(pair[1]), uintptr(pair[0])
		first, errno := c.fork()
		if errno == 0 {
			t.first = int(first)
			return t, nil
		}
		if err = fmt.Errorf("cannot fork: %w", errno); c.namespaces&unix.CLONE_NEWUSER != 0 && errno != unix.EAGAIN {
			err = &StepError{Step{Purpose: "make a user namespace", name: "clone"}, errno}
		}
	}
	_, closeErr := t.Close()
	return nil, errors.Join(err, closeErr)
}

// Run has a child take steps, and waits until it is gone.
func Run(steps []Step) error {
	t, err := Start(0, steps)
	if err != nil {
		return err
	}
	if err = t.Try(nil); err == nil {
		_, err = t.Tried()
	}
	_, closeErr := t.Close()
	return errors.Join(err, closeErr)
}

// Prepare has pid 1 take steps. Their failure is reported by [Tree.Started].
func (t *Tree) Prepare(steps []Step) error {
	ops, err := t.arena.compile(steps)
	if err != nil {
		return err
	}
	return t.send(request{kind: requestSteps, ops: ops})
}

// Try has pid 1 take steps up to the first that fails, which it survives. [Tree.Tried] must follow.
func (t *Tree) Try(steps []Step) error {
	ops, err := t.arena.compile(steps)
	if err != nil {
		return err
	}
	return t.send(request{kind: requestTry, ops: ops})
}

// Tried waits for the outcome of [Tree.Try]. An error is from an earlier step, and the end of the tree.
func (t *Tree) Tried() (failure *StepError, err error) {
	r, _, err := t.await(reportTried)
	if err != nil || r.value == 0 {
		return nil, err
	}
	return &StepError{Step: t.arena.step(r.step), Errno: unix.Errno(r.value)}, nil
}

// Launch forks the process that takes steps and executes command.
func (t *Tree) Launch(steps []Step, command Command) error {
	launch := request{kind: requestLaunch}
	var err error
	if launch.ops, err = t.arena.compile(steps); err != nil {
		return err
	}
	if launch.exec, err = t.arena.compileCommand(command); err != nil {
		return err
	}
	return t.send(launch)
}

// Started waits until every step is done. After an error, usually a
// [*StepError], the command has not started.
func (t *Tree) Started() (err error) {
	if _, t.command, err = t.await(reportStarted); err == nil {
		t.arena.free()
	}
	return err
}

// await waits for one kind of report during the set-up.
func (t *Tree) await(kind reportKind) (r report, sender int, err error) {
	for {
		switch r, sender, err = t.receive(); {
		case err == nil && r.kind == reportStatus && r.value&0xff == stoppedStatus:
			// The job was stopped during the set-up, which goes on once it is continued.
		case errors.Is(err, io.EOF), err == nil && r.kind == reportStatus:
			return r, 0, errors.New("the sandbox was killed during set-up")
		case err != nil || r.kind == kind:
			return r, sender, err
		case r.kind == reportInit:
		case r.kind == reportStepFailed:
			return r, 0, &StepError{Step: t.arena.step(r.step), Errno: unix.Errno(r.value)}
		default:
			return r, 0, fmt.Errorf("cannot start the sandbox's processes: %w", unix.Errno(r.value))
		}
	}
}

// send passes a batch on. A child that has failed is past taking it, and has
// left the reason for Started to find.
func (t *Tree) send(r request) error {
	err := unix.Send(t.channel, bytesOf(&r), unix.MSG_NOSIGNAL)
	if err != nil && !errors.Is(err, unix.EPIPE) && !errors.Is(err, unix.ECONNRESET) {
		return fmt.Errorf("cannot reach pid 1: %w", err)
	}
	return nil
}

// Command is the command's pid outside the sandbox.
func (t *Tree) Command() int { return t.command }

// First is the pid of the first child. That is the reaper, if there is one.
func (t *Tree) First() int { return t.first }

// Init is the pid of pid 1 outside the sandbox.
func (t *Tree) Init() int { return t.init }

// AwaitInit is [Tree.Init] for a pid 1 that may not have reported yet. It must not come between Try and Tried.
func (t *Tree) AwaitInit() (pid int, err error) {
	if t.init == 0 {
		_, _, err = t.await(reportInit)
	}
	return t.init, err
}

// Await reports whether [Tree.Next] would return at once. It waits for that, for the inbox or, unless it is zero, for a time.
func (t *Tree) Await(inbox *Inbox, until time.Time) (bool, error) {
	var timeout *unix.Timespec
	if !until.IsZero() {
		timeout = new(unix.NsecToTimespec(int64(max(time.Until(until), 0))))
	}
	return inbox.await(t.channel, timeout)
}

// Next waits for the command to stop or end. It returns an [*ExecError] if the
// command could not be executed, and [io.EOF] once no process is left.
func (t *Tree) Next() (unix.WaitStatus, error) {
	r, _, err := t.receive()
	if err == nil && r.kind == reportExecFailed {
		return 0, &ExecError{Errno: unix.Errno(r.value)}
	}
	return unix.WaitStatus(r.value), err
}

func (t *Tree) receive() (r report, sender int, err error) {
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	for {
		n, controlLen, _, _, err := unix.Recvmsg(t.channel, bytesOf(&r), control, 0)
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ECONNRESET):
			// A reset only says that pid 1 left a request unread. Its reports follow.
			continue
		case err != nil:
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		case n == 0:
			return r, 0, io.EOF
		}
		header, data, _, err := unix.ParseOneSocketControlMessage(control[:controlLen])
		if err != nil {
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		}
		credentials, err := unix.ParseUnixCredentials(&unix.SocketControlMessage{Header: header, Data: data})
		if err != nil {
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		}
		if r.kind == reportInit {
			t.init = int(credentials.Pid)
		}
		return r, int(credentials.Pid), nil
	}
}

// Relay passes on a signal that cordon received, unless the command got it too.
func (t *Tree) Relay(signal unix.Signal) { t.ask(request{kind: requestRelay, signal: signal}) }

// SignalAll sends signal to every process in the tree.
func (t *Tree) SignalAll(signal unix.Signal) {
	if !t.isReaper {
		t.ask(request{kind: requestSignalAll, signal: signal})
		return
	}
	for _, pid := range proc.Descendants(t.init) {
		_ = unix.Kill(pid, signal) // it may have ended
	}
}

// ask waits for a pid 1 that is behind, but only once for one that is not listening: that must not hold up Kill.
func (t *Tree) ask(r request) {
	const patience = time.Second
	for began := time.Now(); errors.Is(unix.Send(t.channel, bytesOf(&r), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL), unix.EAGAIN); time.Sleep(time.Millisecond) {
		if t.isDeaf = t.isDeaf || time.Since(began) > patience; t.isDeaf {
			return
		}
	}
	t.isDeaf = false
}

// ContinueOnReport has the kernel continue this process, should it be stopped,
// whenever pid 1 has something to report.
func (t *Tree) ContinueOnReport() error {
	for _, setting := range [][2]int{{unix.F_SETOWN, unix.Getpid()}, {unix.F_SETSIG, int(unix.SIGCONT)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(uintptr(t.channel), setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// Kill ends every process in the tree.
func (t *Tree) Kill() {
	// pid 1 is our child and not yet reaped, so the pid is its own and none of this can fail.
	if t.isReaper && t.first != 0 {
		_, _ = unix.Shutdown(t.channel, unix.SHUT_WR), unix.Kill(t.first, unix.SIGCONT)
	} else if t.init != 0 {
		_ = unix.Kill(t.init, unix.SIGKILL)
	}
}

// AwaitEnd waits, after [Tree.Kill], until every process is gone.
func (t *Tree) AwaitEnd() {
	for errors.Is(unix.Waitid(unix.P_PID, t.init, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
}

// Close kills what is left and waits until it is gone. It returns what pid 1
// and all that it reaped have used.
func (t *Tree) Close() (usage unix.Rusage, err error) {
	// A run that was given up early has yet to learn of its pid 1.
	for t.first != 0 && t.init == 0 && err == nil {
		_, _, err = t.receive()
	}
	t.Kill()
	t.arena.free()
	err = unix.Close(t.channel)
	for _, pid := range slices.Compact([]int{t.first, t.init}) {
		for waiting := pid != 0; waiting; {
			_, waitErr := unix.Wait4(pid, nil, 0, &usage)
			if waiting = errors.Is(waitErr, unix.EINTR); !waiting {
				err = errors.Join(err, waitErr)
			}
		}
	}
	return usage, err
}

func bytesOf[T report | request](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}
