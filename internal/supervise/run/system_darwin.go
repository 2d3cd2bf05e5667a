package run

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// Open begins a run. There is one tier.
func Open(output Output, _ policy.Tier) Sandbox { return openSeatbelt(output) }

// TierFor returns that.
func TierFor(*policy.Spec) policy.Tier { return policy.TierSeatbelt }

// Plan is for Linux; see [Profile].
func Plan(*policy.View) ([]Stage, error) { return nil, errors.ErrUnsupported }

// IsInside reports whether this process is confined, by a folder that anyone else can list.
func IsInside() bool {
	_, err := os.ReadDir("/Volumes")
	return errors.Is(err, unix.EPERM)
}

// Die ends this process by the signal that ended the command. Go would catch most, so a shell takes its place.
// It returns only if that fails.
func Die(signal unix.Signal) {
	_ = unix.Exec("/bin/sh", []string{"sh", "-c", "ulimit -c 0; kill -" + strconv.Itoa(int(signal)) + " $$; exit " + strconv.Itoa(exitSignalBase+int(signal))}, nil)
}

// DiscardTyped drops waiting input, which the command may have had the terminal send.
func DiscardTyped() error {
	const input = 1 // FREAD
	return unix.IoctlSetPointerInt(0, unix.TIOCFLUSH, input)
}
