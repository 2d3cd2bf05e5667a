//go:build linux

// Package following tests how refusals are seen while a run lasts: in cordon log, and under cordon agent run, where a
// script stands in for the agent. The tests run in their own network namespace.
package following

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"cordon/test/world"
)

// public is on that namespace's loopback.
const public = "203.0.113.10"

func TestMain(m *testing.M) {
	hosts := "127.0.0.1 localhost\n" + public + " api.example.com\n"
	os.Exit(world.Network{Addresses: []string{public}, Hosts: hosts}.Main(m))
}

func project(t *testing.T) *world.World {
	w := world.Ordinary(t)
	w.NeedNetwork()
	w.Need("curl")
	w.Mkdir(".git")
	return w
}

// serve answers "hello", and returns the HOST:PORT for that.
func serve(w *world.World) string {
	listener := w.Listen(public + ":0")
	server := &http.Server{ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(out, "hello\n")
	})
	w.T.Cleanup(func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	w.Check(err)
	return "api.example.com:" + port
}

// A background is a cordon that runs beside the test.
type background struct {
	w     *world.World
	cmd   *exec.Cmd
	input io.Writer
	// screen is nil for a cordon that has pipes, whose output is then in shown.
	screen *world.Screen

	mu    sync.Mutex
	shown strings.Builder
}

func (b *background) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shown.Write(data)
}

func (b *background) String() string {
	if b.screen != nil {
		return b.screen.String()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shown.String()
}

// start runs cordon with pipes for its streams.
func start(w *world.World, args ...string) *background {
	b := &background{w: w, cmd: w.Command("cordon", args...)}
	b.cmd.Stdout, b.cmd.Stderr = b, b
	var err error
	b.input, err = b.cmd.StdinPipe()
	w.Check(err)
	b.start()
	return b
}

// startOnTerminal runs cordon on a terminal of its own.
func startOnTerminal(w *world.World, args ...string) *background {
	cmd := w.Command("cordon", args...)
	screen := w.StartOnTerminal(cmd)
	return &background{w: w, cmd: cmd, input: screen.Keyboard, screen: screen}
}

func (b *background) start() {
	b.w.Check(b.cmd.Start())
	b.w.T.Cleanup(func() {
		b.kill()
		if b.w.T.Failed() {
			b.w.T.Logf("%q has shown:\n%s", b.cmd.Args, b)
		}
	})
}

func (b *background) kill() {
	_ = b.cmd.Process.Kill()
	_ = b.cmd.Wait()
}

func (b *background) await(text string) {
	b.w.T.Helper()
	b.w.Eventually("it shows "+text, func() bool { return strings.Contains(b.String(), text) })
}

func (b *background) wantCount(text string, count int) {
	b.w.T.Helper()
	if got := strings.Count(b.String(), text); got != count {
		b.w.T.Errorf("%q is shown %d times, and not %d", text, got, count)
	}
}

func (b *background) enter(line string) {
	_, err := io.WriteString(b.input, line+"\n")
	b.w.Check(err)
}
