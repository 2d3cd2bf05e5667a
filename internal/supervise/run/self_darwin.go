package run

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// IsInside reports whether this process is confined. It tries a directory that any other process can list.
func IsInside() bool {
	_, err := os.ReadDir("/Volumes")
	return errors.Is(err, unix.EPERM)
}

// prepareSignals has nothing to do on macOS.
func prepareSignals() {}

// Die ends this process by the signal that ended the command, so that the caller sees what it would have seen without
// cordon. Go's runtime would catch most signals, so a shell takes cordon's place first. It returns only if that fails.
func Die(signal unix.Signal) {
	script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", int(signal), exitSignalBase+int(signal))
	_ = unix.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
}

// commandLine has only the program's name, which is all that a note needs.
func commandLine(pid int) []string {
	p, _ := proc.Find(pid)
	return []string{p.Name}
}
