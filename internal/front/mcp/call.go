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
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/explain/report"
	"cordon/internal/resolve/loader"
)

// CallFlag has cordon mcp run the one [Call] on its stdin. Each needs a process, which is its supervisor.
const CallFlag = "call"

// A Call is one script, and all that is needed to run it.
type Call struct {
	Request loader.Request
	Labels  map[string]string
	Script  string
}

// ReadCall reads to the end, so that nothing is left for the script.
func ReadCall(from io.Reader) (call Call, err error) {
	text, err := io.ReadAll(from)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(text)).Decode(&call)
	}
	return call, err
}

func (c Call) run(ctx context.Context) (result report.Report, err error) {
	const grace = 2 * time.Second
	var in, out, complaint bytes.Buffer
	self, err := os.Executable()
	if err := errors.Join(err, gob.NewEncoder(&in).Encode(c)); err != nil {
		return result, err
	}
	cmd := exec.CommandContext(ctx, self, "mcp", "--"+CallFlag) //nolint:gosec // cordon itself
	cmd.Args[0], cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = "cordon", &in, &out, &complaint, proc.Detached()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return pair == loader.InsideVariable+"="+os.Getenv(loader.InsideVariable) })
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(unix.SIGTERM) }, grace
	runtime.LockOSThread() // it dies with the thread that starts it
	defer runtime.UnlockOSThread()
	// Its status is the script's.
	if err := cmd.Run(); json.Unmarshal(out.Bytes(), &result) != nil {
		return result, errors.Join(ctx.Err(), fmt.Errorf("cordon gave no result (%w) %s", err, plain(complaint.String())))
	}
	return result, nil
}
