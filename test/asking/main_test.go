//go:build linux

// Package asking tests the questions that cordon puts to a person on a terminal: after a failed command, in
// "cordon allow" and in "cordon log --follow". The tests run in a network namespace of their own.
package asking

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

// public is on that namespace's loopback.
const public = "203.0.113.10"

func TestMain(m *testing.M) {
	hosts := "127.0.0.1 localhost\n" + public + " api.example.com xn--pple-43d.example\n"
	os.Exit(world.Network{Addresses: []string{public}, Hosts: hosts}.Main(m))
}

const (
	usersPolicy = "~/.config/cordon/policy.toml"
	// asked is how the question after a failed command ends, and picking how that of "cordon allow" begins.
	asked   = "[y/a/N] "
	picking = "allow which"
)

// A person sits at a terminal on which a bash script runs.
type person struct {
	*world.Screen
	w *world.World
}

// sitAt starts a script with job control, as a shell at which a person types has. It prints its status at the end.
func sitAt(w *world.World, script string) *person {
	cmd := w.Command("bash", "-c", "set -m; trap : INT\n"+script+"\necho \"status=$?.\"")
	return &person{w.StartOnTerminal(cmd), w}
}

// sees waits for text, and returns what was shown before it.
func (p *person) sees(text string) string {
	p.w.T.Helper()
	return p.Await(text)
}

func (p *person) types(keys string) { p.Type(keys) }

// answers waits for a question with this text, and types a line.
func (p *person) answers(text, line string) {
	p.w.T.Helper()
	p.sees("cordon: " + text)
	p.sees("] ")
	p.types(line + "\n")
}

// ends requires that the script ends with a status and asks nothing more. It returns what was shown meanwhile.
func (p *person) ends(status string) string {
	p.w.T.Helper()
	shown := p.sees("status=")
	if got := p.sees("."); got != status || strings.Contains(shown, "Allow it?") {
		p.w.T.Fatalf("the status is %s, and not %s, after %q", got, status, shown)
	}
	return shown
}

func wantIn(w *world.World, shown, text string) {
	w.T.Helper()
	if !strings.Contains(shown, text) {
		w.T.Errorf("no %q in %q", text, shown)
	}
}

func wantNotIn(w *world.World, shown, text string) {
	w.T.Helper()
	if strings.Contains(shown, text) {
		w.T.Errorf("%q is in %q", text, shown)
	}
}

// withData gives a world a repository, and two files outside it.
func withData(w *world.World) *world.World {
	w.Mkdir(".git")
	w.Write("~/data/one", "first text\n")
	w.Write("~/more/two", "second text\n")
	return w
}

func newWorld(t *testing.T) *world.World {
	t.Parallel()
	return withData(world.Ordinary(t))
}
