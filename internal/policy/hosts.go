package policy

import (
	"os"
	"slices"
	"strings"

	"cordon/internal/hostfile"
)

// claimHosts sees to it that the machine's own name leads to loopback, the only
// network there is. On the host it may come from DNS, or name another address.
func (r *resolver) claimHosts() {
	at := r.locate("/etc/hosts")
	name, err := os.Hostname()
	// A larger file is a block list, and too slow to copy at every start.
	text, readErr := hostfile.Read(at.path, 64<<10)
	if err != nil || readErr != nil || name == "" {
		return
	}
	if adapted := withLoopbackName(text, name); adapted != text {
		r.add(at, claim{Rule: Rule{Access: Replaced, Content: adapted}, effect: replaces, optional: true},
			Origin{Source: "the machine's name, on loopback"})
	}
}

func withLoopbackName(hosts, name string) string {
	var out strings.Builder
	found := false
	for line := range strings.Lines(hosts) {
		entry, _, _ := strings.Cut(line, "#")
		if fields := strings.Fields(entry); len(fields) > 1 && slices.Contains(fields[1:], name) {
			if fields[0] != "::1" && !strings.HasPrefix(fields[0], "127.") {
				line = "127.0.1.1 " + strings.Join(fields[1:], " ") + "\n"
			}
			found = true
		}
		out.WriteString(line)
	}
	if !found {
		out.WriteString("\n127.0.1.1 " + name + "\n")
	}
	return out.String()
}
