//go:build darwin || macsim

package darwin

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A Denial is what the system's log says was refused. Its texts come from the command, and are hostile.
type Denial struct {
	Program string
	PID     int
	// Operation is such as file-read-data, and Target a path, an address or a service, if there is one.
	Operation, Target string
}

// A Log follows the denials of one run. It stays empty for a user who is not an administrator,
// and may miss those of a short command, which come before the stream has begun.
type Log struct {
	hold    io.Closer
	done    chan struct{}
	denials chan Denial
}

// follow is a shell script that runs "log stream" until its own stdin ends, so that it also ends if cordon is killed.
const follow = `"$0" stream --style ndjson --predicate "$1" < /dev/null & exec > /dev/null; read -r _; kill 0`

// FollowLog begins to collect the denials that carry tag. It does not wait for the stream to begin.
func FollowLog(tag string) (*Log, error) {
	cmd := exec.Command("/bin/sh", "-c", follow, tools+"/log", //nolint:gosec // The program is the system's.
		`processID == 0 AND senderImagePath CONTAINS "/Sandbox" AND eventMessage ENDSWITH "`+tag+`"`)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setsid: true}
	hold, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	lines, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	const most = 2000
	l := &Log{hold: hold, done: make(chan struct{}), denials: make(chan Denial, most)}
	go func() {
		readDenials(lines, tag, l.denials)
		close(l.done)
		_ = cmd.Wait() // A failure only means fewer notes.
	}()
	return l, nil
}

// Close returns the denials. It waits this long for late ones, unless the log cannot be read.
func (l *Log) Close(linger time.Duration) (denials []Denial) {
	select {
	case <-l.done:
	case <-time.After(linger):
	}
	_ = l.hold.Close()
	for len(l.denials) > 0 {
		denials = append(denials, <-l.denials)
	}
	return denials
}

// readDenials sends each distinct denial once, and drops those for which the channel has no room.
func readDenials(from io.Reader, tag string, denials chan<- Denial) {
	seen := map[Denial]bool{}
	for lines := bufio.NewScanner(from); lines.Scan(); {
		var event struct{ EventMessage string }
		_ = json.Unmarshal(lines.Bytes(), &event) // The stream's heading is not JSON, and is skipped below.
		message, isOurs := strings.CutSuffix(event.EventMessage, "\n"+tag)
		if d, ok := parseDenial(message); isOurs && ok && !seen[d] && len(seen) < cap(denials) {
			seen[d] = true
			denials <- d
		}
	}
}

// parseDenial takes a text such as "Sandbox: git(412) deny(1) file-read-data /Users/a/key".
func parseDenial(message string) (d Denial, ok bool) {
	_, message, _ = strings.Cut(message, "Sandbox: ")
	who, rest, _ := strings.Cut(message, ") deny(")
	_, rest, ok = strings.Cut(rest, ") ")
	at := strings.LastIndexByte(who, '(')
	if !ok || at < 0 {
		return d, false
	}
	var err error
	d.Program = who[:at]
	d.Operation, d.Target, _ = strings.Cut(rest, " ")
	d.PID, err = strconv.Atoi(who[at+1:])
	return d, err == nil
}
