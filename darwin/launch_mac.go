//go:build darwin || macsim

package darwin

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// tools is the directory of the system's programs. Tests set it through the linker, to one with fakes of them.
var tools = "/usr/bin"

// ErrNested is the error for a cordon that runs under a Seatbelt profile itself.
var ErrNested = errors.New("this is inside another Seatbelt sandbox, and macOS does not nest them")

// Command prepares a program to run under the profile. Its environment is empty.
func (p Profile) Command(argv ...string) *exec.Cmd {
	args := []string{"-p", p.Text}
	for _, parameter := range p.Parameters {
		args = append(args, "-D"+parameter)
	}
	args = append(args, "--")
	args = append(args, argv...)
	cmd := exec.Command(tools+"/sandbox-exec", args...) //nolint:gosec // The program is the system's.
	cmd.Env = []string{}
	return cmd
}

// Failure explains why a [Profile.Command] has ended before its program began, given its status and its stderr.
// The caller must know by other means that the program never began, as that could exit with the same status.
func Failure(status int, said string) error {
	const rejected = 65
	said = strings.Join(strings.Fields(said), " ")
	switch {
	case strings.Contains(said, "sandbox_apply: Operation not permitted"):
		return ErrNested
	case status == rejected:
		return fmt.Errorf("macOS rejects the profile: %s", said)
	}
	return fmt.Errorf("nothing starts under the profile (status %d) %s", status, said)
}
