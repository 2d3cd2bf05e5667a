package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cordon/internal/front/review"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// newProgress keeps a count on a terminal's last line, once the work has taken a moment. done clears that.
func newProgress() (progress review.Progress, done func()) {
	const pause = 100 * time.Millisecond
	if !isTerminal(os.Stderr) {
		return nil, func() {}
	}
	last, shown := time.Now(), ""
	show := func(text string) {
		fmt.Fprintf(os.Stderr, "\r%-*s\r", len(shown), text)
		last, shown = time.Now(), text
	}
	return func(doing string, count, total int) {
			if time.Since(last) > pause {
				show(strings.TrimSuffix(fmt.Sprintf("cordon: %s %d of %d", doing, count, total), " of 0"))
			}
		}, func() {
			if shown != "" {
				show("")
			}
		}
}

// A pager shows a patch on the terminal: coloured, and with nothing of the patch's own that could steer it.
type pager struct {
	to        io.WriteCloser
	cmd       *exec.Cmd // may be nil
	line      []byte
	inHeading bool
}

func openPager() *pager {
	p := &pager{to: os.Stdout}
	command, isSet := os.LookupEnv("PAGER")
	if _, err := exec.LookPath("less"); err == nil && !isSet {
		command = "less"
	}
	if command == "" {
		return p
	}
	cmd := exec.Command("/bin/sh", "-c", command) //nolint:gosec // the user's own
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = "/", os.Stdout, os.Stderr, append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "-FX")+" -R")
	if pipe, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		p.to, p.cmd = pipe, cmd
		signal.Ignore(unix.SIGINT) // which is the pager's
	}
	return p
}

func (p *pager) Write(data []byte) (int, error) {
	var out strings.Builder
	for part := range bytes.Lines(data) {
		if p.line = append(p.line, part...); part[len(part)-1] == '\n' {
			out.WriteString(p.paint(string(p.line[:len(p.line)-1])) + "\n")
			p.line = p.line[:0]
		}
	}
	_, err := io.WriteString(p.to, out.String())
	return len(data), err
}

func (p *pager) paint(line string) string {
	cells := strings.Split(line, "\t")
	for i := range cells {
		cells[i] = printable(cells[i])
	}
	p.inHeading = strings.HasPrefix(line, "diff ") || p.inHeading && !strings.HasPrefix(line, "@@")
	colour := map[byte]string{'+': "32", '-': "31", '@': "36"}[(line + " ")[0]]
	if line = strings.Join(cells, "\t"); p.inHeading {
		colour = "1"
	}
	if colour == "" || os.Getenv("NO_COLOR") != "" {
		return line
	}
	return "\x1b[" + colour + "m" + line + "\x1b[m"
}

func (p *pager) close() error {
	if p.cmd == nil {
		return nil
	}
	_ = p.to.Close() // the user may have left already
	if err := p.cmd.Wait(); err != nil {
		return fmt.Errorf("the pager has failed: %w", err)
	}
	return nil
}

// unlessLeft drops the error of a reader who has seen enough.
func unlessLeft(err error) error {
	if errors.Is(err, unix.EPIPE) {
		return nil
	}
	return err
}
