// Package macinit runs a command's processes where there is no pid 1 to hold them, as on macOS.
//
// The keeper is cordon's own binary, started under the profile. Its first word shows that the
// profile is in force. It starts the command, and reports how that ends. As it can signal
// just the processes of its sandbox, it also tells them from all others, whatever their parents.
// The command can kill it, which ends the run.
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
)

// Flag is the one argument with which cordon is the keeper.
const Flag = "--keeper"

// Its descriptors. Until it is under way its stderr is the launcher's.
const channelFD, stderrFD = 3, 4

// A Command is what the keeper starts.
type Command struct {
	// Programs are the paths to try, as execvp would.
	Programs, Argv, Env []string
	Dir                 string
	// Rlimits are lowered to these, by resource.
	Rlimits map[int]uint64
}

// A message is the keeper's. It sends the first three kinds once each.
type message struct {
	Kind kind
	// PID is the command's, unless Errno says why execve failed, or Error what else did.
	PID   int
	Errno unix.Errno
	Error string
	End   End
	// Members answers the question with this number.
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

// An End is the command's.
type End struct {
	Status unix.WaitStatus
	Usage  unix.Rusage
}

// Relayed are the signals that are meant for the command, and end neither cordon nor the keeper.
// Those that are ignored stay so, for the command to inherit.
func Relayed() []os.Signal {
	return slices.DeleteFunc([]os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH,
	}, signal.Ignored)
}

// Main is the whole of the keeper's process. It returns once cordon is gone.
func Main() error {
	if kind, err := unix.GetsockoptInt(channelFD, unix.SOL_SOCKET, unix.SO_TYPE); err != nil || kind != unix.SOCK_STREAM {
		return errors.New(Flag + " is for cordon's own use")
	}
	unix.CloseOnExec(channelFD)
	unix.CloseOnExec(stderrFD)
	signal.Notify(make(chan os.Signal, 1), Relayed()...)
	channel := os.NewFile(channelFD, "channel")
	orders, replies := gob.NewDecoder(channel), gob.NewEncoder(channel)
	say := func(m message) { _ = replies.Encode(m) } // the next read fails too
	// A keeper that can signal cordon cannot tell who is inside, and takes nobody for that.
	isScoped := errors.Is(unix.Kill(os.Getppid(), 0), unix.EPERM)
	isMember := func(pid int) bool { return isScoped && pid > 1 && pid != os.Getpid() && unix.Kill(pid, 0) == nil }

	say(message{Kind: ready})
	var command Command
	if err := orders.Decode(&command); err != nil {
		return nil //nolint:nilerr // cordon has given up
	}
	report := command.start()
	say(report)
	// The lock keeps the command's number from passing to another process while it may be used.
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
		say(message{Kind: answered, Question: question, Members: slices.DeleteFunc(pids, func(pid int) bool { return !isMember(pid) })})
	}
	if reaping.Lock(); isRunning {
		_ = unix.Kill(report.PID, unix.SIGKILL)
	}
	sweep(isMember)
	return nil
}

func (c *Command) start() message {
	for resource, most := range c.Rlimits {
		var limit unix.Rlimit
		err := unix.Getrlimit(resource, &limit)
		if err == nil {
			err = unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, most), Max: min(limit.Max, most)})
		}
		if err != nil {
			return message{Kind: started, Error: fmt.Sprintf("cannot set the limit on resource %d: %v", resource, err)}
		}
	}
	if err := os.Chdir(c.Dir); err != nil {
		return message{Kind: started, Error: "cannot enter the working directory: " + err.Error()}
	}
	attr, failure := &syscall.ProcAttr{Env: c.Env, Files: []uintptr{0, 1, stderrFD}}, unix.ENOENT
	for _, program := range c.Programs {
		if len(c.Programs) > 1 && errors.Is(unix.Access(program, unix.F_OK), unix.ENOENT) {
			continue // which is cheaper than a fork
		}
		pid, err := syscall.ForkExec(program, c.Argv, attr) //nolint:gosec // the job
		if errors.Is(err, unix.ENOEXEC) {
			pid, err = syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", program}, c.Argv[1:]), attr) //nolint:gosec // likewise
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
		if _, err := unix.Wait4(pid, &end.Status, 0, &end.Usage); err == nil {
			return end
		} else if !errors.Is(err, unix.EINTR) {
			return End{Status: unix.WaitStatus(unix.SIGKILL)}
		}
	}
}

// sweep kills what is left once cordon has been killed.
func sweep(isMember func(int) bool) {
	const mostRounds = 20
	for round, found := 0, true; found && round < mostRounds; round++ {
		found = false
		for _, pid := range proc.Numbers() {
			if isMember(pid) {
				_, isAlive := proc.Find(pid)
				found = unix.Kill(pid, unix.SIGKILL) == nil && isAlive || found
			}
		}
	}
	if unix.Getpgrp() == os.Getpid() {
		_ = unix.Kill(0, unix.SIGKILL)
	}
}
