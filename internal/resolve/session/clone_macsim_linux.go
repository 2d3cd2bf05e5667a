//go:build macsim

package session

import "errors"

// cloneTree always fails when tests run the code for macOS on Linux, which has no call that clones a directory.
func cloneTree(string, int, string) error { return errors.ErrUnsupported }
