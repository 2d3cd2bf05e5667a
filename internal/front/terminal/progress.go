package terminal

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// NewProgress returns a function that shows a count on the terminal's last line, and one that clears the line.
// progress is nil if screen is no terminal. Work that is over within a moment shows nothing.
func NewProgress(screen *os.File) (progress func(doing string, count, total int), erase func()) {
	const interval = 100 * time.Millisecond
	if !term.IsTerminal(int(screen.Fd())) {
		return nil, func() {}
	}
	shown, shownAt := "", time.Now()
	show := func(text string) {
		// The padding overwrites the rest of a longer text. The work goes on even if its progress cannot be shown.
		_, _ = fmt.Fprintf(screen, "\r%-*s\r", len(shown), text)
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
