package report

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// OrNull returns what JSON spells as the text, or as null if the text is empty.
func OrNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// SignalName returns a name such as "SIGTERM", or "SIG34" for a real-time signal, or "" for no signal.
func SignalName(signal unix.Signal) string {
	if name := unix.SignalName(signal); name != "" || signal == 0 {
		return name
	}
	return "SIG" + strconv.Itoa(int(signal))
}
