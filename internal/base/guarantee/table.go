package guarantee

import "cordon/internal/base/policy"

// Table returns every guarantee: its name, its promise, and what it needs.
func Table() []Guarantee {
	scopes := landlock(ABIScopes, "6.12")
	fullWatch, lightWatch := watch(policy.WatchFull), watch(policy.WatchLight)
	return []Guarantee{
		// cordon refuses to run a command if it cannot give these five.
		{"secrets", "files outside the grants cannot be read", Always},
		{"writes", "files outside the grants cannot be written", Always},
		{"host_ports", "no address and no port of the host's can be reached without a rule", Always},
		{"host_sockets", "no Unix socket or System V object of the host's can be reached without a rule", Always},
		{"kernel", "namespaces, mounts, io_uring, BPF, keyrings and raw sockets are refused", Always},

		// These protect files.
		{"hidden_in_workspace", ".env files and keys anywhere in the workspace show no secrets", namespaces},
		{"file_names", "hidden files cannot be told to exist, nor their sizes and times be seen", namespaces},
		{"root_only_files", "closed files in system folders cannot be read", notRoot},
		{
			"outside_metadata", "the modes, times and attributes of files outside the grants cannot be changed",
			byNamespaces(Always, listener),
		},
		{
			"protected_paths", "the host's protected paths cannot be changed, nor moved with a folder",
			byNamespaces(Always, fullWatch),
		},
		{"protected_paths_race", "a program that races the watch cannot change them either", namespaces},
		{"new_protected_paths", "the host gets no new protected path, and no hook in a nested repository", fullWatch},
		{
			"unsaved_work",
			"a write that would only look saved fails, and so does git where hidden files would mislead it",
			fullWatch,
		},

		// These keep the command apart from the host's sockets and processes.
		{
			"sockets_in_granted_folders", "a host's socket in a visible folder cannot be reached",
			byNamespaces(landlock(ABIUnixSockets, "7.1"), Always),
		},
		{"private_loopback", "the host cannot reach the command's servers, and shares no ports with them", namespaces},
		{
			"later_host_ports", "a port on which the host begins to listen during the run cannot be reached either",
			Always,
		},
		{"host_signals", "the host's processes cannot be signalled", byNamespaces(Always, either(listener, scopes))},
		{
			"signals_through_terminal",
			"cordon's own job cannot be sent a signal of the command's choice by way of the terminal",
			scopes,
		},
		{"process_list", "the host's processes and their command lines cannot be seen", namespaces},
		{"ends_with_cordon", "no process is left if cordon's whole process group is killed", namespaces},
		{
			"process_limit", "the kernel bounds the number of processes, beside the polls",
			both(processLimit, either(cgroup, notRoot)),
		},

		// These say that ordinary programs work as they do outside.
		{"private_paths", "the command's own home, /tmp and /dev/shm are at their usual paths", namespaces},
		{"own_sockets", "the command can have servers on TCP, and System V objects", byNamespaces(Always, listener)},
		{"own_datagrams", "it can send datagrams to its own servers", namespaces},
		{"own_devices", "it can make terminals and semaphores", byNamespaces(Always, fullWatch)},
		{"moves_across_folders", "it can rename and link a file into another folder", landlock(ABIRefer, "5.19")},
		{"net_steering", "it reaches an allowed address without a proxy", directConnections},
		{"session", "it shares its session with the project's other commands", sharedSession},
		{"cache_overlay", "it sees all of the host's caches", both(namespaces, cacheOverlays)},
		{"cache_kept", "what it adds to them is kept", cacheOnDisk},

		// These say that the record of a run is complete.
		{"watch", "the command is watched", lightWatch},
		{"watch_programs", "the record has every program", lightWatch},
		{"watch_connections", "the record has every connection", lightWatch},
		{"watch_files", "the record has the changes to files", fullWatch},
		{"watch_system_calls", "the record has the refused system calls", fullWatch},
		{"log", "the run is logged", logOn},
	}
}
