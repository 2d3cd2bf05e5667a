package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cordon/internal/explain/display"
	"cordon/internal/front/review"
	"cordon/internal/front/terminal"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// confirm asks the user a question on the terminal. Input that was typed, or injected, beforehand is no answer.
func confirm(question string) bool {
	screen, err := terminal.Open()
	if err != nil {
		return false
	}
	defer screen.Close()
	answer, _ := screen.Ask(context.Background(), display.Printable(question)+" [y/N]") // An error counts as no.
	return answer == "y" || answer == "yes"
}

// newProgress returns a function that shows a count on the terminal's last line, and one that clears the line.
// progress is nil if stderr is no terminal. Work that is over within a moment shows nothing.
func newProgress() (progress review.Progress, erase func()) {
	const interval = 100 * time.Millisecond
	if !isTerminal(os.Stderr) {
		return nil, func() {}
	}
	shown, shownAt := "", time.Now()
	show := func(text string) {
		fmt.Fprintf(os.Stderr, "\r%-*s\r", len(shown), text) // The padding overwrites the rest of a longer text.
		shown, shownAt = text, time.Now()
	}
	progress = func(doing string, count, total int) {
		if time.Since(shownAt) <= interval {
			return
		}
		text := fmt.Sprintf("cordon: %s %d", doing, count)
		if total != 0 {
			text += fmt.Sprintf(" of %d", total)
		}
		show(text)
	}
	erase = func() {
		if shown != "" {
			show("")
		}
	}
	return progress, erase
}

// pagePatch shows the patch that write produces on the terminal, through the user's pager if there is one.
func pagePatch(write func(io.Writer) error) error {
	screen := &display.PatchWriter{To: os.Stdout, Colour: os.Getenv("NO_COLOR") == ""}
	pager, pipe := startPager()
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
func startPager() (*exec.Cmd, io.WriteCloser) {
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
	pager.Stdout, pager.Stderr = os.Stdout, os.Stderr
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
