package emulate

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"cordon/internal/supervise/notify"
)

// withoutCapabilities runs do on a thread that has no effective capabilities. The command has none even if cordon runs
// as root, so a call that is made in its place must have none either.
func withoutCapabilities(do func() error) error {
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

// openWithoutCapabilities is [withoutCapabilities] for opening a file.
func openWithoutCapabilities(open func() (notify.File, error)) (notify.File, error) {
	var file notify.File
	err := withoutCapabilities(func() error {
		var err error
		file, err = open()
		return err
	})
	return file, err
}
