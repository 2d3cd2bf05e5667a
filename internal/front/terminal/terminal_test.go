package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// A person is at the other end of a terminal.
type person struct {
	t      *testing.T
	keys   *os.File
	screen *bufio.Reader
}

func newTerminal(t *testing.T) (*Terminal, person) {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = master.Close(), slave.Close() })
	return &Terminal{fd: int(slave.Fd())}, person{t, master, bufio.NewReader(master)}
}

func (p person) types(keys string) {
	if _, err := p.keys.WriteString(keys); err != nil {
		p.t.Error(err)
	}
}

// answers types each of the lines once a question, which ends with #, has appeared.
func (p person) answers(lines ...string) {
	for _, line := range lines {
		if _, err := p.screen.ReadString('#'); err != nil {
			p.t.Error(err)
		}
		p.types(line)
	}
}

func TestOnlyWhatIsTypedAfterTheQuestionCounts(t *testing.T) {
	for name, c := range map[string]struct {
		before string
		after  []string
		want   string
		err    error
	}{
		"an answer":              {after: []string{" Yes \n"}, want: "yes"},
		"a line typed ahead":     {before: "y\n", after: []string{"n\n"}, want: "n"},
		"half a line":            {before: "y", after: []string{"\n"}, want: ""},
		"a late reply":           {after: []string{"\x1b]l\ny\n", "n\n"}, want: "n"},
		"the end of the input":   {after: []string{"\x04"}, err: io.EOF},
		"an answer with no line": {after: []string{"y\x04\x04"}, err: io.EOF},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			terminal, person := newTerminal(t)
			person.types(c.before)
			go person.answers(c.after...)
			if got, err := terminal.Ask(t.Context(), "#"); got != c.want || !errors.Is(err, c.err) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestEnterWorksInRawMode(t *testing.T) {
	terminal, person := newTerminal(t)
	if _, err := term.MakeRaw(terminal.fd); err != nil {
		t.Fatal(err)
	}
	go person.answers("y\r")
	if got, err := terminal.Ask(t.Context(), "#"); got != "y" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAQuestionCanBeTakenBack(t *testing.T) {
	terminal, person := newTerminal(t)
	ctx, takeBack := context.WithCancel(t.Context())
	go func() {
		person.answers("y")
		takeBack()
	}()
	if got, err := terminal.Ask(ctx, "#"); got != "" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", got, err)
	}
	go person.answers("\n")
	if got, err := terminal.Ask(t.Context(), "#"); got != "" || err != nil {
		t.Errorf("the next question got %q, %v", got, err)
	}
}

func TestEveryLineIsMarkedAndEscaped(t *testing.T) {
	if got, want := asOwn("a\x1b[2J\nb\r\u202e"), "cordon: a\\x1b[2J\ncordon: b\\r\\u202e"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
