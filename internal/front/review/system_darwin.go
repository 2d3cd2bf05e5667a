package review

import "errors"

// macOS has no overlayfs, so no review ever has changes there.

func syncDisk(int) error    { return errors.ErrUnsupported }
func birthOf(string) string { return "" }
