package darwin

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// tools is the folder of the system's programs. Tests link in one that has stand-ins.
var tools = "/usr/bin"

// ErrNested is why no profile can be applied inside another.
var ErrNested = errors.New("this is inside another Seatbelt sandbox, and macOS does not nest them")

// Command prepares a program to run under the profile. Its environment is empty.
func (p Profile) Command(argv ...string) *exec.Cmd {
	args := []string{"-p", p.Text}
	for _, parameter := range p.Parameters {
		args = append(args, "-D"+parameter)
	}
	cmd := exec.Command(tools+"/sandbox-exec", append(append(args, "--"), argv...)...) //nolint:gosec // the system's
	cmd.Env = []string{}
	return cmd
}

// Failure explains why a [Profile.Command] has ended before its program began, given its status and its stderr.
// Only the program can tell that: its own status may be the same.
func Failure(status int, said string) error {
	const rejected = 65
	switch said = strings.Join(strings.Fields(said), " "); {
	case strings.Contains(said, "sandbox_apply: Operation not permitted"):
		return ErrNested
	case status == rejected:
		return fmt.Errorf("macOS rejects the profile: %s", said)
	}
	return fmt.Errorf("nothing starts under the profile (status %d) %s", status, said)
}
