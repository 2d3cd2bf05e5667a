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

// ProbeFlag is the hidden flag of cordon doctor whose value and arguments go to [RunProbe].
const ProbeFlag = "probe"

// A role is the task of one probing process. Each such process is cordon's own binary, since the machine may have no
// other program.
type role string

const (
	roleNothing role = "nothing" // It exits at once.
	rolePrepare role = "begin"   // It makes each probe's earlier attempt.
	roleAttempt role = "attempt" // It makes all other attempts, and prints their outcomes.
	roleDial    role = "dial"    // It connects to the dummy TCP server, and prints the outcome.
	roleLate    role = "late"    // It connects to an address that it reads from stdin, and prints the outcome.
	roleWait    role = "wait"    // It says that it is ready, and waits for the end of stdin.
	roleDetach  role = "stray"   // It starts a process with roleWait in a new session.
	roleJob     role = "job"     // It runs a command on a terminal, and prints whether it got a signal from that.
	roleSignal  role = "async"   // It has the terminal signal its foreground job, and then acts as roleWait.
)

// ready is the line with which a probing process tells its parent to go on.
const ready = "ready\n"

// arguments returns those with which cordon takes a role.
func (s *probeInput) arguments(part role) []string {
	input, _ := json.Marshal(s) // Every field can be encoded.
	return []string{"doctor", "--" + ProbeFlag, string(part), "--", string(input)}
}

// command prepares another of doctor's processes, from within one.
func (s *probeInput) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, args...) //nolint:gosec // cordon's own binary
	cmd.Args[0] = "cordon"
	return cmd
}

// RunProbe is the main function of a process that [Examine] has started. part is its role.
func RunProbe(binary, part string, args []string, stdin, stdout *os.File) (err error) {
	s := &probeInput{binary: binary}
	if s.project, err = os.Getwd(); err != nil {
		return err
	}
	errMisuse := errors.New("--" + ProbeFlag + " is for doctor's own use")
	if len(args) == 0 {
		return errMisuse
	}
	if err := json.Unmarshal([]byte(args[0]), s); err != nil {
		return errMisuse
	}
	// The attempts would harm a real project, so the working directory must hold the dummy file.
	if err := reads(plainFile)(s); err != nil {
		return errMisuse
	}
	switch role(part) {
	case roleNothing:
		return nil
	case rolePrepare:
		for _, p := range probes() {
			if p.earlier != nil {
				_ = p.earlier(s) // If this fails, so does the later attempt, which is reported.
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
	case roleDetach:
		return detach(s, stdin, stdout)
	case roleJob:
		return json.NewEncoder(stdout).Encode(outcomeOf(awaitSignal(s, args[1:])))
	case roleSignal:
		// If cordon refuses this, no signal comes, which is what the parent is testing.
		_ = askForSignals()
		return wait(stdin, stdout)
	}
	return fmt.Errorf("there is no probe %q", part)
}

func (s *probeInput) attemptAll() map[string]outcomes {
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
