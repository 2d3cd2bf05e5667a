package run

import (
	"golang.org/x/sys/unix"

	"cordon/internal/enforce/tier"
)

// OnTerminal reports whether all three of cordon's streams are its terminal, and whether it is in the foreground there.
func OnTerminal() bool {
	// In a pid namespace, a process group from outside has the number 0, as has a stream that is no terminal.
	return unix.Getpgrp() != 0 && tier.InForeground(0) && tier.InForeground(1) && tier.InForeground(2)
}
