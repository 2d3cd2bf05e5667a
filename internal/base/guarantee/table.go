package guarantee

import (
	"cmp"

	"cordon/internal/base/policy"
)

// Table returns every guarantee. Without the first five, cordon runs nothing.
func Table() []Guarantee {
	scopes := landlock(ABIScopes, "6.12")
	fullWatch, lightWatch := watch(policy.WatchFull), watch(policy.WatchLight)
	return []Guarantee{
		{"secrets", "files outside the grants cannot be read", Always},
		{"writes", "files outside the grants cannot be written", Always},
		{"host_ports", "no address and no port of the host's can be reached without a rule", Always},
		{"host_sockets", "no Unix socket or System V object of the host's can be reached without a rule", Always},
		{"kernel", "namespaces, mounts, io_uring, BPF, keyrings and raw sockets are refused", Always},

		{"hidden_in_workspace", ".env files in the workspace cannot be read", namespaces},
		{"file_names", "hidden files cannot be told to exist, nor their sizes and times be seen", namespaces},
		{"root_only_files", "closed files in system folders cannot be read", notRoot},
		{"outside_metadata", "the modes, times and attributes of files outside the grants cannot be changed", byNamespaces(Always, listener)},
		{"protected_paths", "protected paths cannot be changed, nor the folders above them renamed", byNamespaces(Always, fullWatch)},
		{"protected_paths_race", "a program that races the watch cannot change them either", namespaces},
		{"new_protected_paths", "protected paths cannot be created, and nested repositories are checked", fullWatch},
		{"unsaved_work", "a write that would only look saved fails, and so does git where hidden files would mislead it", fullWatch},

		{"sockets_in_granted_folders", "a host's socket in a visible folder cannot be reached", byNamespaces(landlock(ABIUnixSockets, "7.1"), Always)},
		{"private_loopback", "the host cannot reach the command's servers, and shares no ports with them", namespaces},
		{"later_host_ports", "a port on which the host begins to listen during the run cannot be reached either", Always},
		{"host_signals", "the host's processes cannot be signalled", byNamespaces(Always, either(listener, scopes))},
		{"signals_through_terminal", "cordon's own job cannot be sent a signal of the command's choice by way of the terminal", scopes},
		{"process_list", "the host's processes and their command lines cannot be seen", namespaces},
		{"ends_with_cordon", "no process is left if cordon's whole process group is killed", namespaces},
		{"process_limit", "the kernel bounds the number of processes, beside the polls", both(counted, either(cgroup, notRoot))},

		{"private_paths", "the command's own home, /tmp and /dev/shm are at their usual paths", namespaces},
		{"own_sockets", "the command can have servers on TCP, and System V objects", byNamespaces(Always, listener)},
		{"own_datagrams", "it can send datagrams to its own servers", namespaces},
		{"own_devices", "it can make terminals and semaphores", byNamespaces(Always, fullWatch)},
		{"moves_across_folders", "it can rename and link a file into another folder", landlock(ABIRefer, "5.19")},
		{"net_steering", "it reaches an allowed address without a proxy", func(c Conditions) *Lack {
			return unless(!c.Unsteered, cmp.Or(lightWatch(c), &Lack{"pidfd_getfd is refused", "allow it in the container's seccomp profile"}))
		}},
		{"session", "it shares its session with the project's other commands", func(c Conditions) *Lack {
			return unless(!c.Apart, &Lack{"the session cannot be opened or joined", "cordon session rm"})
		}},
		{"cache_overlay", "it sees all of the host's caches", both(namespaces, func(c Conditions) *Lack {
			return unless(!c.CacheBare, &Lack{"no overlay can be mounted", "keep the caches on a local filesystem"})
		})},
		{"cache_kept", "what it adds to them is kept", func(c Conditions) *Lack {
			return unless(!c.CacheInMemory, &Lack{"the session's disk cannot hold an overlay's layer", "move it with XDG_STATE_HOME"})
		}},

		{"watch", "the command is watched", lightWatch},
		{"watch_programs", "the record has every program", lightWatch},
		{"watch_connections", "the record has every connection", lightWatch},
		{"watch_files", "the record has the changes to files", fullWatch},
		{"watch_system_calls", "the record has the refused system calls", fullWatch},
		{"log", "the run is logged", func(c Conditions) *Lack {
			return unless(!c.Unlogged, &Lack{"the policy turns the log off", "remove log = false under [record]"})
		}},
	}
}
