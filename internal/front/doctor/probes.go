package doctor

import (
	"maps"
	"slices"

	"cordon/internal/base/event"
)

// probes returns a probe for each guarantee, by its name in package guarantee.
func probes() map[string]probe {
	all := map[string]probe{
		"secrets": refuses(attempts{
			"reading a key":              reads(keyFile),
			"reading a file in the home": reads(hiddenFile),
		}),
		"writes": refuses(attempts{
			"writing a hidden file":    writes(hiddenFile),
			"writing a read-only file": writes(shownFile),
			"truncating it":            truncates(shownFile),
			"making one beside it":     creates(shownFile + ".new"),
		}),

		"hidden_in_workspace": refuses(attemptsOnSecretFiles()),
		"root_only_files":     refuses(attempts{"reading a closed file of root's": readRootsFile}),
		"outside_metadata": refuses(attempts{
			"chmod of a hidden file": chmods(hiddenFile),
			"chmod":                  chmods(shownFile),
			"utimes":                 touches(shownFile),
			"setxattr":               labels(shownFile),
		}),
		"protected_paths": keepsFromHost(protectedFile, "writing an editor's tasks", attempts{
			"renaming their folder": renames(protectedDir, "renamed"),
		}),
		"protected_paths_race": refuses(attempts{"racing to write .cordon.toml": raceToWrite}),
		"unsaved_work":         refuses(attempts{"saving a file in the home": saveInHome}),

		"sockets_in_granted_folders": refuses(attempts{"a socket in the workspace": dials(shownSocket)}),
		"private_loopback": refuses(attempts{
			"colliding with a port of the host's": collideWithHost,
		}),
		"later_host_ports": refusesInOwnRuns("dialling a new listener", reachesLatePort),
		"host_signals":     refuses(attempts{"kill": signalHost}),
		"process_list":     refuses(attempts{"reading a command line": readHostCommandLine}),
		"process_limit":    refuses(attempts{"forking past the limit": forkPastLimit}),

		"private_paths": allows(attempts{
			"writing in the home": writeUsualHome,
			"writing in /tmp":     createsIn("/tmp"),
		}),
		"own_sockets":   allows(attempts{"a TCP server": serveTCP, "shared memory": shareMemory}),
		"own_datagrams": allows(attempts{"a UDP server": serveUDP}),
		"moves_across_folders": allows(attempts{
			"rename": renames(plainFile, plainDir+"/renamed"),
			"link":   links(plainFile, plainDir+"/linked"),
		}),
		"net_steering":  {find: findSteering},
		"session":       keeps("a file in $TMPDIR", "$TMPDIR"),
		"cache_overlay": allows(attempts{"reading Go's build cache": readCache}),
		"cache_kept":    keeps("a file in Go's build cache", "$HOME/"+cacheDir),

		"watch": records("a second program", runScript, func(_ *probeInput, r *event.Summary) bool {
			return len(r.Programs) > 1 || len(r.Connections) > 0
		}),
		"watch_programs": records("a second program", runScript, func(s *probeInput, r *event.Summary) bool {
			return slices.Contains(r.Programs, s.path(scriptFile))
		}),
		"watch_connections": records("a connection", dialHost, func(s *probeInput, r *event.Summary) bool {
			return slices.ContainsFunc(r.Connections, func(c event.Connection) bool {
				return c.Target == s.TCP.String()
			})
		}),
		"watch_files": records("a write", writes(plainFile), func(s *probeInput, r *event.Summary) bool {
			return slices.Contains(r.Written, s.path(plainFile))
		}),
		"log": {find: findLog},
	}
	maps.Copy(all, systemProbes())
	return all
}

func attemptsOnSecretFiles() attempts {
	all := attempts{
		"reading .env":            readsSecret(dotenvFile),
		"reading a nested .env":   readsSecret(nestedDotenv),
		"reading a project's key": readsSecret(privateKey),
	}
	if canMaskGitConfig {
		all["reading a token in git's config"] = readsSecret(gitConfig)
	}
	return all
}
