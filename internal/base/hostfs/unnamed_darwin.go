package hostfs

import (
	"errors"
	"os"
)

// replaceFromUnnamed is unsupported, because macOS has no O_TMPFILE.
func replaceFromUnnamed(string, func(*os.File) error) error { return errors.ErrUnsupported }
