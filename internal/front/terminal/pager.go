package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"

	"golang.org/x/sys/unix"

	"cordon/internal/explain/display"
)

// PatchScreen returns a writer that escapes a patch, and on a terminal colours it.
func PatchScreen(stdout *os.File, isTerminal bool) *display.PatchWriter {
	return &display.PatchWriter{To: stdout, Colour: isTerminal && os.Getenv("NO_COLOR") == ""}
}

// PagePatch shows the patch that write produces on the terminal, through the user's pager if there is one.
func PagePatch(stdout, stderr *os.File, write func(io.Writer) error) error {
	screen := PatchScreen(stdout, true)
	pager, pipe := startPager(stdout, stderr)
	if pager != nil {
		screen.To = pipe
	}
	err := write(screen)
	if errors.Is(err, unix.EPIPE) {
		err = nil // The user has quit the pager before the end.
	}
	if pager == nil {
		return err
	}
	_ = pipe.Close() // The pager may have gone already.
	if waitErr := pager.Wait(); waitErr != nil {
		return errors.Join(err, fmt.Errorf("the pager has failed: %w", waitErr))
	}
	return err
}

// startPager starts $PAGER, or less if that is not set, and returns the pipe to it. Without a pager it returns nil.
func startPager(stdout, stderr *os.File) (*exec.Cmd, io.WriteCloser) {
	command, isSet := os.LookupEnv("PAGER")
	if _, err := exec.LookPath("less"); err == nil && !isSet {
		command = "less"
	}
	if command == "" {
		return nil, nil
	}
	pager := exec.Command("/bin/sh", "-c", command) //nolint:gosec // The user has chosen the command.
	// The pager is not confined, so it must find nothing of the workspace's by a relative path.
	pager.Dir = "/"
	pager.Stdout, pager.Stderr = stdout, stderr
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "-FX")+" -R")
	pipe, err := pager.StdinPipe()
	if err != nil {
		return nil, nil
	}
	if err := pager.Start(); err != nil {
		return nil, nil
	}
	signal.Ignore(unix.SIGINT) // From here on, Ctrl-C is meant for the pager.
	return pager, pipe
}
