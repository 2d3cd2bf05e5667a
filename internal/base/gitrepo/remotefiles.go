package gitrepo

import "path/filepath"

// IsRemotesDir reports whether path is named like one of the entries of a git directory in which a file defines the
// remote of its name. git has long stopped writing such files, but pushes to one if its config lacks that remote.
func IsRemotesDir(path string) bool {
	name := filepath.Base(path)
	return name == "remotes" || name == "branches"
}
