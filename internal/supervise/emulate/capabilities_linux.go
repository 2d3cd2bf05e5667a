package emulate

import (
	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
)

// openWithoutCapabilities is [proc.WithoutCapabilities] for opening a file.
func openWithoutCapabilities(open func() (notify.File, error)) (notify.File, error) {
	var file notify.File
	err := proc.WithoutCapabilities(func() error {
		var err error
		file, err = open()
		return err
	})
	return file, err
}
