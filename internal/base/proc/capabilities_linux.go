package proc

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// WithoutCapabilities runs do on a thread that has no effective capabilities. The command has none even if cordon runs
// as root, so a call that is made in its place must have none either.
func WithoutCapabilities(do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	if held[0].Effective == 0 && held[1].Effective == 0 {
		return do()
	}

	dropped := held
	dropped[0].Effective, dropped[1].Effective = 0, 0
	if err := unix.Capset(&header, &dropped[0]); err != nil {
		return err
	}
	doErr := do()
	restoreErr := unix.Capset(&header, &held[0])
	return errors.Join(doErr, restoreErr)
}
