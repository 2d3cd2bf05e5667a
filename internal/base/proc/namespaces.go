package proc

import (
	"io/fs"
	"strings"
)

// ZeroNamespaceLimit returns the name of a sysctl that allows no namespace of a kind that the full tier makes, or "".
// root is the machine's root directory.
//
// The kernel shows a process only the limits of its own user namespace. Those of an outer one also apply, but cannot
// be read, and a limit of 0 there fails with the same error as a quota that is used up.
func ZeroNamespaceLimit(root fs.FS) string {
	for _, kind := range []string{"user", "pid", "net", "mnt", "ipc", "uts"} {
		name := "max_" + kind + "_namespaces"
		limit, err := fs.ReadFile(root, "proc/sys/user/"+name)
		if err == nil && strings.TrimSpace(string(limit)) == "0" {
			return "user." + name
		}
	}
	return ""
}
