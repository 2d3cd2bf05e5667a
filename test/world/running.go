package world

import (
	"bufio"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// StartReady starts cmd, and waits until it prints the line "ready". It returns the rest of the command's stdout. The
// command is killed when the test ends.
func (w *World) StartReady(cmd *exec.Cmd) *bufio.Reader {
	w.T.Helper()
	pipe, err := cmd.StdoutPipe()
	w.Check(err)
	w.Check(cmd.Start())
	w.T.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	out := bufio.NewReader(pipe)
	w.WantLine(out, "ready")
	return out
}

// WantLine reads one line, and ends the test unless it is want.
func (w *World) WantLine(out *bufio.Reader, want string) {
	w.T.Helper()
	if line, err := out.ReadString('\n'); line != want+"\n" {
		w.T.Fatalf("read %q, %v; want %q", line, err, want)
	}
}

// A Paused is a confined script that has printed "ready", and waits for a line on its stdin.
type Paused struct {
	Cmd    *exec.Cmd
	w      *World
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr strings.Builder
}

// Pause starts a script under cordon, and waits until the script calls the shell function pause. That function blocks
// until Step or Resume, so the test can change the host in the middle of a run.
func (w *World) Pause(script string, flags ...string) *Paused {
	w.T.Helper()
	script = "pause() { echo ready; read -r _; }\n" + script
	p := &Paused{w: w, Cmd: w.Command("cordon", append(slices.Clone(flags), "-c", script)...)}
	var err error
	p.stdin, err = p.Cmd.StdinPipe()
	w.Check(err)
	p.Cmd.Stderr = &p.stderr
	p.stdout = w.StartReady(p.Cmd)
	return p
}

// Step lets the script run to its next pause.
func (p *Paused) Step() {
	p.w.T.Helper()
	_, err := io.WriteString(p.stdin, "\n")
	p.w.Check(err)
	p.w.WantLine(p.stdout, "ready")
}

// Resume lets the script run to its end, and returns all that was printed.
func (p *Paused) Resume() string {
	_ = p.stdin.Close()
	out, _ := io.ReadAll(p.stdout)
	_ = p.Cmd.Wait()
	return string(out) + p.stderr.String()
}
