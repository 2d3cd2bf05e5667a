package world

import (
	"bufio"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// StartReady starts cmd and waits for its first line.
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

// WantLine ends the test unless this line comes next.
func (w *World) WantLine(out *bufio.Reader, want string) {
	w.T.Helper()
	if line, err := out.ReadString('\n'); line != want+"\n" {
		w.T.Fatalf("read %q, %v; want %q", line, err, want)
	}
}

// A Paused is a confined script that has printed "ready" and waits for a line.
type Paused struct {
	Cmd    *exec.Cmd
	w      *World
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr strings.Builder
}

// Pause starts a script, in which the word pause waits for Step or Resume.
func (w *World) Pause(script string, flags ...string) *Paused {
	w.T.Helper()
	p := &Paused{w: w, Cmd: w.Command("cordon", append(slices.Clone(flags), "-c", "pause() { echo ready; read -r _; }\n"+script)...)}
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

// Notes returns those that cordon printed.
func Notes(o Outcome) (notes []string) {
	for line := range strings.Lines(o.Stderr) {
		if note, ok := strings.CutPrefix(line, "cordon: note: "); ok {
			notes = append(notes, strings.TrimSuffix(note, "\n"))
		}
	}
	return notes
}
