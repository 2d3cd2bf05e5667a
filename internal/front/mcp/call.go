package mcp

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/explain/report"
	"cordon/internal/resolve/loader"
)

// CallFlag makes cordon mcp run the one [Call] on its stdin. The server starts such a process for each call, because
// a cordon process supervises only one command.
const CallFlag = "call"

// A Call is one script, and all that is needed to run it.
type Call struct {
	Request loader.Request
	Labels  map[string]string
	Script  string
}

// ReadCall decodes a Call. It reads its input to the end, so that the script finds nothing there.
func ReadCall(from io.Reader) (call Call, err error) {
	text, err := io.ReadAll(from)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(text)).Decode(&call)
	}
	return call, err
}

// run carries the call out in a new cordon process, which it ends if ctx does.
func (c Call) run(ctx context.Context) (report.Report, error) {
	cmd, err := c.command(ctx)
	if err != nil {
		return report.Report{}, err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	// The child gets its parent-death signal when the thread that started it exits, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The exit status is the script's. So only the lack of a result means that cordon has failed.
	runErr := cmd.Run()
	var outcome report.Report
	if err := json.Unmarshal(stdout.Bytes(), &outcome); err != nil {
		noResult := fmt.Errorf("cordon gave no result (%w) %s", runErr, plain(stderr.String()))
		return outcome, errors.Join(ctx.Err(), noResult)
	}
	return outcome, nil
}

func (c Call) command(ctx context.Context) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(c); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, "mcp", "--"+CallFlag) //nolint:gosec // cordon itself
	// cordon looks at the name that it is called by, and the file may have another.
	cmd.Args[0] = "cordon"
	cmd.Stdin = &encoded
	cmd.SysProcAttr = proc.Detached()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, loader.InsideVariable+"=")
	})
	// SIGTERM lets cordon end the script and log the run. SIGKILL follows after WaitDelay.
	cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd, nil
}
