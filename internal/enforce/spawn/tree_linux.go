package spawn

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A Tree is the supervisor's handle on init and every process beneath it. Call Start, then any number of Prepare and
// Try, then Launch, Started, and Next until it fails. Always call Close.
type Tree struct {
	arena   *arena
	channel int
	// first is the pid of the child that Start forked, which is init or the helper.
	first int
	// init and command are 0 until those processes have reported.
	init, command int
	// isReaper is set if init is a subreaper, with no pid namespace.
	isReaper bool
	// isDeaf is set while init reads no requests, as when it has been stopped.
	isDeaf bool
}

// Start forks a child into new namespaces and has it take steps. [Tree.Tried] or [Tree.Started] reports their failure.
// With CLONE_NEWPID the child is init. Without, it is a helper, whose steps must unshare the pid namespace.
//
// The tree dies with the calling thread. Go ends a thread only when a goroutine exits while locked to it,
// which nothing in cordon does.
func Start(namespaces uintptr, steps []Step) (*Tree, error) {
	return start(&child{namespaces: namespaces}, steps)
}

// StartReaper is [Start] with no namespace. The steps must begin with [BecomeSubreaper].
// init then kills the tree when it is told to, or when this process is gone.
func StartReaper(steps []Step) (*Tree, error) {
	c := &child{isReaper: true}
	copy(c.childrenPath[:], childrenPath)
	return start(c, steps)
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
	c.otherEnd, c.channel = uintptr(pair[0]), uintptr(pair[1])

	t := &Tree{arena: memory, channel: pair[0], isReaper: c.isReaper}
	if err := t.fork(c, steps); err != nil {
		_, closeErr := t.Close()
		return nil, errors.Join(err, closeErr)
	}
	return t, nil
}

func (t *Tree) fork(c *child, steps []Step) error {
	// With this option the kernel tells the supervisor each reporting child's pid, as it is outside the namespace.
	if err := unix.SetsockoptInt(t.channel, unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err != nil {
		return err
	}
	if err := t.Prepare(steps); err != nil {
		return err
	}
	// Go raises the limit on open files at start-up, and restores the caller's only just before an execve.
	// This execve fails, and leaves the caller's limit for the command to inherit.
	_ = syscall.Exec("", nil, nil)

	first, errno := c.fork()
	switch {
	case errno == 0:
		t.first = int(first)
		return nil
	case c.namespaces&unix.CLONE_NEWUSER != 0 && errno != unix.EAGAIN:
		return &StepError{Step{Purpose: "make a user namespace", name: "clone", trap: unix.SYS_CLONE}, errno}
	}
	return fmt.Errorf("cannot fork: %w", errno)
}

// Run has a child take steps, and waits until it is gone.
func Run(steps []Step) error {
	t, err := Start(0, steps)
	if err != nil {
		return err
	}
	// The answer to an empty try shows that all the steps before it have worked.
	err = t.Try(nil)
	if err == nil {
		_, err = t.Tried()
	}
	_, closeErr := t.Close()
	return errors.Join(err, closeErr)
}

// Prepare has init take steps, and does not wait for that. [Tree.Tried] or [Tree.Started] reports their failure.
func (t *Tree) Prepare(steps []Step) error { return t.sendSteps(requestSteps, steps) }

// Try has init take steps up to the first that fails, which it survives. [Tree.Tried] must follow.
func (t *Tree) Try(steps []Step) error { return t.sendSteps(requestTry, steps) }

func (t *Tree) sendSteps(kind requestKind, steps []Step) error {
	ops, err := t.arena.compile(steps)
	if err != nil {
		return err
	}
	return t.send(request{kind: kind, ops: ops})
}

// Tried waits for the outcome of [Tree.Try], and returns the step that failed, or nil.
// err is set if an earlier step has failed, which has ended the tree.
func (t *Tree) Tried() (failure *StepError, err error) {
	r, _, err := t.await(reportTried)
	if err != nil || r.value == 0 {
		return nil, err
	}
	return t.stepError(r), nil
}

// Launch has init fork the process that takes steps and then executes command.
func (t *Tree) Launch(steps []Step, command Command) error {
	ops, err := t.arena.compile(steps)
	if err != nil {
		return err
	}
	exec, err := t.arena.compileCommand(command)
	if err != nil {
		return err
	}
	return t.send(request{kind: requestLaunch, ops: ops, exec: exec})
}

// Started waits until every step is done. After an error, usually a [*StepError], the command has not started.
func (t *Tree) Started() error {
	_, command, err := t.await(reportStarted)
	if err != nil {
		return err
	}
	t.command = command
	t.arena.free()
	return nil
}

// CommandPID returns the command's pid outside the sandbox, once [Tree.Started] has succeeded.
func (t *Tree) CommandPID() int { return t.command }

// InitPID returns init's pid outside the sandbox, and waits for init's first report if need be.
// It must not be called between Try and Tried.
func (t *Tree) InitPID() (pid int, err error) {
	if t.init == 0 {
		_, _, err = t.await(reportInit)
	}
	return t.init, err
}

// Next waits for the command to stop or end. It returns an [*ExecError] if the command could not be executed,
// and [io.EOF] once no process is left. Signals may be sent from another goroutine meanwhile.
func (t *Tree) Next() (unix.WaitStatus, error) {
	r, _, err := t.receive()
	if err == nil && r.kind == reportExecFailed {
		return 0, &ExecError{Errno: unix.Errno(r.value)}
	}
	return unix.WaitStatus(r.value), err
}

// HasReport reports whether [Tree.Next] would return at once.
func (t *Tree) HasReport() (bool, error) {
	channel := []unix.PollFd{{Fd: int32(t.channel), Events: unix.POLLIN}}
	if _, err := unix.Poll(channel, 0); err != nil && !errors.Is(err, unix.EINTR) {
		return false, fmt.Errorf("cannot wait for pid 1: %w", err)
	}
	return channel[0].Revents != 0, nil
}

// ContinueOnReport has the kernel send this process SIGCONT whenever init reports, in case this process is stopped.
func (t *Tree) ContinueOnReport() error {
	settings := []struct{ command, value int }{
		{unix.F_SETOWN, unix.Getpid()}, {unix.F_SETSIG, int(unix.SIGCONT)}, {unix.F_SETFL, unix.O_ASYNC},
	}
	for _, setting := range settings {
		if _, err := unix.FcntlInt(uintptr(t.channel), setting.command, setting.value); err != nil {
			return err
		}
	}
	return nil
}

// Relay passes on a signal that cordon has received, unless the command has received it too.
func (t *Tree) Relay(signal unix.Signal) { t.askForSignal(request{kind: requestRelay, signal: signal}) }

// SignalAll sends signal to every process beneath init.
func (t *Tree) SignalAll(signal unix.Signal) {
	if !t.isReaper {
		t.askForSignal(request{kind: requestSignalAll, signal: signal})
		return
	}
	for _, pid := range proc.Descendants(t.init) {
		_ = unix.Kill(pid, signal) // It may have ended.
	}
}

// askForSignal sends a request, and waits up to a second if the channel is full. Once that wait has been in vain,
// further requests are dropped at once, so that an init which has been stopped cannot delay [Tree.Kill].
func (t *Tree) askForSignal(r request) {
	deadline := time.Now().Add(time.Second)
	for {
		err := unix.Send(t.channel, bytesOf(&r), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
		if !errors.Is(err, unix.EAGAIN) {
			t.isDeaf = false
			return
		}
		if t.isDeaf || time.Now().After(deadline) {
			t.isDeaf = true
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// Kill ends every process in the tree, and does not wait for that.
// It cannot fail: init is this process's child and has not been reaped, so its pid is still its own.
func (t *Tree) Kill() {
	switch {
	case t.isReaper && t.first != 0:
		// A subreaper kills its children when it reads the end of the channel. It may have been stopped.
		_ = unix.Shutdown(t.channel, unix.SHUT_WR)
		_ = unix.Kill(t.first, unix.SIGCONT)
	case t.init != 0:
		_ = unix.Kill(t.init, unix.SIGKILL)
	}
}

// AwaitEnd waits, after [Tree.Kill], until every process is gone. It leaves init to be reaped by [Tree.Close].
func (t *Tree) AwaitEnd() {
	for {
		err := unix.Waitid(unix.P_PID, t.init, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// Close kills what is left and waits until it is gone. It returns what init, and all that init reaped, have used.
func (t *Tree) Close() (usage unix.Rusage, err error) {
	// If the run was given up early, the report that tells init's pid is still unread.
	for t.first != 0 && t.init == 0 && err == nil {
		_, _, err = t.receive()
	}
	t.Kill()
	t.arena.free()
	err = unix.Close(t.channel)
	for _, pid := range slices.Compact([]int{t.first, t.init}) {
		if pid != 0 {
			err = errors.Join(err, reap(pid, &usage))
		}
	}
	return usage, err
}

func reap(pid int, usage *unix.Rusage) error {
	for {
		_, err := unix.Wait4(pid, nil, 0, usage)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
