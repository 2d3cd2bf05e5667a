//go:build darwin || macsim

package macinit

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/rlimit"
	"cordon/internal/enforce/spawn"
)

// Flag is the only argument with which cordon's binary acts as init.
const Flag = "--sandbox-init"

// init inherits these file descriptors: a socket to the supervisor, and the command's stderr.
// Its own stderr is a pipe, so that the supervisor can read why sandbox-exec has failed.
const channelFD, stderrFD = 3, 4

// A Command is what init starts.
type Command struct {
	spawn.Command
	Dir     string
	Rlimits []rlimit.Bound
}

// A message is what init sends to the supervisor. It sends each kind but answered only once.
type message struct {
	Kind kind
	// In a message of the kind started, PID is the command's. If it is 0, Errno says why execve has failed,
	// or else Error says what else has.
	PID   int
	Errno unix.Errno
	Error string
	End   End
	// In a message of the kind answered, Members are the pids of question number Question that are in the sandbox.
	Question int
	Members  []int
}

type kind uint8

const (
	ready kind = iota + 1
	started
	ended
	answered
)

// An End says how the command has ended, and what it has used.
type End struct {
	Status unix.WaitStatus
	Usage  unix.Rusage
}

// Relayed returns the signals that are meant for the command, and must end neither cordon nor init.
// It leaves out those that the caller ignores, so that the command inherits that.
func Relayed() []os.Signal {
	return slices.DeleteFunc([]os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH,
	}, signal.Ignored)
}

// Main is the whole of init's process. It returns once cordon is gone.
func Main() error {
	if kind, err := unix.GetsockoptInt(channelFD, unix.SOL_SOCKET, unix.SO_TYPE); err != nil || kind != unix.SOCK_STREAM {
		return errors.New(Flag + " is for cordon's own use")
	}
	unix.CloseOnExec(channelFD)
	unix.CloseOnExec(stderrFD)
	signal.Notify(make(chan os.Signal, 1), Relayed()...)
	channel := os.NewFile(channelFD, "channel")
	orders, replies := gob.NewDecoder(channel), gob.NewEncoder(channel)
	say := func(m message) { _ = replies.Encode(m) } // If this fails, so does the next read.
	// If the profile lets init signal the supervisor, signals do not tell who is inside, and init vouches for nobody.
	isScoped := errors.Is(unix.Kill(os.Getppid(), 0), unix.EPERM)
	isMember := func(pid int) bool { return isScoped && pid > 1 && pid != os.Getpid() && unix.Kill(pid, 0) == nil }

	say(message{Kind: ready})
	var command Command
	if err := orders.Decode(&command); err != nil {
		return nil //nolint:nilerr // The supervisor has given up.
	}
	report := command.start()
	say(report)
	// Once the command has been reaped, another process may get its pid, and must not be killed below.
	var reaping sync.Mutex
	isRunning := report.PID != 0
	if isRunning {
		go func() {
			end := await(report.PID)
			reaping.Lock()
			isRunning = false
			reaping.Unlock()
			say(message{Kind: ended, End: end})
		}()
	}
	for question := 1; ; question++ {
		var pids []int
		if orders.Decode(&pids) != nil {
			break
		}
		members := slices.DeleteFunc(pids, func(pid int) bool { return !isMember(pid) })
		say(message{Kind: answered, Question: question, Members: members})
	}
	// The supervisor is gone, so nothing of the command's may stay.
	reaping.Lock()
	if isRunning {
		_ = unix.Kill(report.PID, unix.SIGKILL)
	}
	killMembers(isMember)
	return nil
}

// start sets init's own rlimits, which the command inherits, and tries each program as execvp does.
func (c *Command) start() message {
	for _, bound := range c.Rlimits {
		var limit unix.Rlimit
		most := uint64(bound.Most)
		err := unix.Getrlimit(bound.Resource, &limit)
		if err == nil {
			err = unix.Setrlimit(bound.Resource, &unix.Rlimit{Cur: min(limit.Cur, most), Max: min(limit.Max, most)})
		}
		if err != nil {
			return message{Kind: started, Error: fmt.Sprintf("cannot set the limit on %s: %v", bound.Name, err)}
		}
	}
	if err := os.Chdir(c.Dir); err != nil {
		return message{Kind: started, Error: "cannot enter the working directory: " + err.Error()}
	}
	attr := &syscall.ProcAttr{Env: c.Env, Files: []uintptr{0, 1, stderrFD}}
	failure := unix.ENOENT
	for _, program := range c.Programs {
		if len(c.Programs) > 1 && errors.Is(unix.Access(program, unix.F_OK), unix.ENOENT) {
			continue // Looking is cheaper than a fork that fails.
		}
		pid, err := syscall.ForkExec(program, c.Argv, attr) //nolint:gosec // Running the user's command is the job.
		if errors.Is(err, unix.ENOEXEC) {
			argv := slices.Concat([]string{"sh", program}, c.Argv[1:])
			pid, err = syscall.ForkExec("/bin/sh", argv, attr) //nolint:gosec // It is a script with no #! line.
		}
		if err == nil {
			return message{Kind: started, PID: pid}
		}
		if errno, _ := errors.AsType[unix.Errno](err); errno != unix.ENOENT && errno != unix.ENOTDIR {
			failure = errno
		}
	}
	return message{Kind: started, Errno: failure}
}

func await(pid int) (end End) {
	for {
		_, err := unix.Wait4(pid, &end.Status, 0, &end.Usage)
		if err == nil {
			return end
		}
		if !errors.Is(err, unix.EINTR) {
			return End{Status: unix.WaitStatus(unix.SIGKILL)}
		}
	}
}

// killMembers kills the sandbox's other processes. They may be forking, so it goes on until it finds none.
func killMembers(isMember func(int) bool) {
	const mostRounds = 20
	for range mostRounds {
		found := false
		for _, pid := range proc.Numbers() {
			if !isMember(pid) {
				continue
			}
			_, isAlive := proc.Find(pid)
			err := unix.Kill(pid, unix.SIGKILL)
			found = found || isAlive && err == nil
		}
		if !found {
			break
		}
	}
	if unix.Getpgrp() == os.Getpid() {
		_ = unix.Kill(0, unix.SIGKILL)
	}
}
