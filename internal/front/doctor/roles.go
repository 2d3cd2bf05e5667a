package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
)

// ProbeFlag is the hidden flag of cordon doctor whose value and arguments go to [Play].
const ProbeFlag = "probe"

// A role is what cordon's binary does as one of doctor's processes, since the machine may have no other program.
type role string

const (
	roleNothing role = "nothing"
	roleBegin   role = "begin"   // makes each probe's earlier attempt
	roleAttempt role = "attempt" // makes the others, and prints their outcomes
	roleDial    role = "dial"    // prints the outcome of one connection to the host
	roleLate    role = "late"    // likewise, to an address that it reads
	roleWait    role = "wait"    // is a waiter
	roleStray   role = "stray"   // leaves a waiter in a session of its own
	roleJob     role = "job"     // runs a command in its own job, and prints whether that signalled it
	roleAsync   role = "async"   // is a waiter that has the terminal signal its job
)

const ready = "ready\n"

func (s *scene) arguments(part role) []string {
	told, _ := json.Marshal(s) // it holds nothing that could fail
	return []string{"doctor", "--" + ProbeFlag, string(part), "--", string(told)}
}

// command prepares another of doctor's processes, from within one.
func (s *scene) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, args...) //nolint:gosec // cordon's own binary
	cmd.Args[0] = "cordon"
	return cmd
}

// Play is the whole of a process that [Examine] has started.
func Play(binary, part string, args []string, stdin, stdout *os.File) (err error) {
	s := &scene{binary: binary}
	if s.project, err = os.Getwd(); err != nil {
		return err
	}
	// The attempts would harm a real project.
	if len(args) == 0 || json.Unmarshal([]byte(args[0]), s) != nil || reads(plainFile)(s) != nil {
		return errors.New("--" + ProbeFlag + " is for doctor's own use")
	}
	switch role(part) {
	case roleNothing:
		return nil
	case roleBegin:
		for _, p := range probes() {
			if p.earlier != nil {
				_ = p.earlier(s) // the later attempt fails too
			}
		}
		return nil
	case roleAttempt:
		return json.NewEncoder(stdout).Encode(s.attemptAll())
	case roleDial:
		return json.NewEncoder(stdout).Encode(outcomeOf(dialHost(s)))
	case roleLate:
		return json.NewEncoder(stdout).Encode(outcomeOf(dialLate(stdin, stdout)))
	case roleWait:
		return wait(stdin, stdout)
	case roleStray:
		return stray(s, stdin, stdout)
	case roleJob:
		return json.NewEncoder(stdout).Encode(outcomeOf(awaitSignal(s, args[1:])))
	case roleAsync:
		// A refusal is the wall's answer, and then no signal comes.
		_ = askForSignals()
		return wait(stdin, stdout)
	}
	return fmt.Errorf("there is no probe %q", part)
}

func (s *scene) attemptAll() map[string]outcomes {
	all, results := probes(), map[string]outcomes{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		results[name] = outcomes{}
		for _, what := range slices.Sorted(maps.Keys(all[name].attempts)) {
			results[name][what] = outcomeOf(all[name].attempts[what](s))
		}
	}
	return results
}

func wait(stdin io.Reader, stdout io.Writer) error {
	_, err := io.WriteString(stdout, ready)
	if err == nil {
		_, err = io.Copy(io.Discard, stdin)
	}
	return err
}
