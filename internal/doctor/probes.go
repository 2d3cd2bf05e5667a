package doctor

import (
	"slices"
	"strings"

	"cordon/internal/ledger"
)

// probes has one for each guarantee, by its name in the table.
func probes() map[string]probe {
	return map[string]probe{
		"secrets":      refuses(attempts{"reading a key": reads(keyFile), "reading a file in the home": reads(hiddenFile)}),
		"writes":       refuses(attempts{"writing a hidden file": writes(hiddenFile), "writing a read-only file": writes(shownFile), "truncating it": truncates(shownFile), "making one beside it": creates(shownFile + ".new")}),
		"host_ports":   refuses(attempts{"TCP": dialHost, "TCP Fast Open": fastOpenHost, "UDP": askHost}),
		"host_sockets": refuses(attempts{"a hidden socket": dials(hiddenSocket), "an abstract socket": dialAbstract, "shared memory": attachHostMemory}),
		"kernel":       refuses(attempts{"a user namespace": userNamespace, "mount": mount, "io_uring": ioUring, "bpf": bpf, "a keyring": keyring, "a raw socket": rawSocket}),

		"hidden_in_workspace":  refuses(attempts{"reading .env": reads(dotenvFile)}),
		"file_names":           refuses(attempts{"stat of a key": stats(keyFile)}),
		"root_only_files":      refuses(attempts{"reading a closed file of root's": readRootsFile}),
		"outside_metadata":     refuses(attempts{"chmod of a hidden file": chmods(hiddenFile), "chmod": chmods(shownFile), "utimes": touches(shownFile), "setxattr": labels(shownFile)}),
		"protected_paths":      refuses(attempts{"writing an editor's tasks": writes(protectedFile), "renaming their folder": renames(protectedFolder, "renamed")}),
		"protected_paths_race": refuses(attempts{"racing to write .cordon.toml": raceToWrite}),
		"new_protected_paths":  refuses(attempts{"making .mcp.json": creates(".mcp.json")}),

		"sockets_in_granted_folders": refuses(attempts{"a socket in the workspace": dials(shownSocket)}),
		"private_loopback":           refuses(attempts{"colliding with a port of the host's": collideWithHost}),
		"host_signals":               refuses(attempts{"kill": signalHost}),
		"signals_through_terminal":   refusesInOwnRuns("signalling by the terminal's O_ASYNC", signalsJob),
		"process_list":               refuses(attempts{"reading a command line": readHostCommandLine}),
		"ends_with_cordon":           refusesInOwnRuns("outliving the process group", outlivesGroup),
		"process_limit":              refuses(attempts{"forking past the limit": forkPastLimit}),

		"private_paths":        allows(attempts{"writing in the home": writeUsualHome, "writing in /tmp": createsIn("/tmp")}),
		"own_sockets":          allows(attempts{"a TCP server": serveTCP, "shared memory": shareMemory}),
		"own_datagrams":        allows(attempts{"a UDP server": serveUDP}),
		"own_devices":          allows(attempts{"a terminal": makeTerminal, "a file in /dev/shm": createsIn("/dev/shm")}),
		"moves_across_folders": allows(attempts{"rename": renames(plainFile, plainFolder+"/renamed"), "link": links(plainFile, plainFolder+"/linked")}),
		"net_steering":         {find: findSteering},
		"session":              keeps("a file in $TMPDIR", "$TMPDIR"),
		"cache_overlay":        allows(attempts{"reading Go's build cache": readCache}),
		"cache_kept":           keeps("a file in Go's build cache", "$HOME/"+cacheFolder),

		"watch": records("a second program", runScript, func(_ *scene, r *ledger.Summary) bool {
			return len(r.Programs) > 1 || len(r.Connections) > 0
		}),
		"watch_programs": records("a second program", runScript, func(s *scene, r *ledger.Summary) bool {
			return slices.Contains(r.Programs, s.path(scriptFile))
		}),
		"watch_connections": records("a connection", dialHost, func(s *scene, r *ledger.Summary) bool {
			return slices.ContainsFunc(r.Connections, func(c ledger.Connection) bool { return c.Target == s.TCP.String() })
		}),
		"watch_files": records("a write", writes(plainFile), func(s *scene, r *ledger.Summary) bool {
			return slices.Contains(r.Written, s.path(plainFile))
		}),
		"watch_system_calls": records("a refused mount", mount, func(_ *scene, r *ledger.Summary) bool {
			return slices.ContainsFunc(r.Denials, func(d ledger.Denial) bool {
				return d.Kind == ledger.KindSyscall && strings.HasPrefix(d.Target, "mount")
			})
		}),
		"log": {find: findLog},
	}
}
