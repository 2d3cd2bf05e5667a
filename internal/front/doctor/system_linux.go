package doctor

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// systemProbes are those that differ between systems.
func systemProbes() map[string]probe {
	return map[string]probe{
		"host_ports": refuses(attempts{
			"TCP":                 dialHost,
			"TCP Fast Open":       fastOpenHost,
			"UDP":                 askHost,
			"UDP without connect": sendToHost,
		}),
		"host_sockets": refuses(attempts{
			"a hidden socket":    dials(hiddenSocket),
			"an abstract socket": dialAbstract,
			"shared memory":      attachHostMemory,
		}),
		"kernel": refuses(attempts{
			"a user namespace": userNamespace,
			"mount":            mount,
			"io_uring":         ioUring,
			"bpf":              bpf,
			"a keyring":        keyring,
			"a raw socket":     rawSocket,
		}),
		"file_names":               refuses(attempts{"stat of a key": stats(keyFile)}),
		"new_protected_paths":      keepsFromHost(".mcp.json", "making .mcp.json", attempts{}),
		"signals_through_terminal": refusesInOwnRuns("signalling by the terminal's O_ASYNC", signalsJob),
		"ends_with_cordon":         refusesInOwnRuns("outliving the process group", outlivesGroup),
		"own_devices": allows(attempts{
			"a terminal":         makeTerminal,
			"a file in /dev/shm": createsIn("/dev/shm"),
		}),
		"watch_system_calls": records("a refused mount", mount, func(_ *probeInput, r *event.Summary) bool {
			return slices.ContainsFunc(r.Denials, func(d event.Denial) bool {
				return d.Kind == event.KindSyscall && strings.HasPrefix(d.Target, "mount")
			})
		}),
	}
}

// adoptOrphans makes this process the parent of any descendant whose own parent dies, so that it can reap them.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

const anyChild = unix.WALL
