package review

import "errors"

// macOS has no overlayfs, so no review ever has changes there.

func chmodAt(int, string, uint32) error { return errors.ErrUnsupported }
func syncDisk(int) error                { return errors.ErrUnsupported }
func birthOf(string) string             { return "" }
