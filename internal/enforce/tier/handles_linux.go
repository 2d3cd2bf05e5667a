package tier

import "cordon/seccomp"

// Traps are the allowed system calls that the seccomp filter sends to its listener.
type Traps = []seccomp.Trap

// Handles are what the supervisor needs to guard and watch a command. It must close the file descriptors among them.
type Handles struct {
	// Listener is nil if the kernel has given none, as inside another sandbox, or if none was asked for.
	Listener *Listener
	// Mounts is nil unless the command has a mount namespace.
	Mounts *Mounts
}

// A Listener is the supervisor's end of a seccomp filter.
type Listener struct {
	FD     int
	Filter *seccomp.Filter
	// Reaper is init's pid if the supervisor must emulate the calls that namespaces would contain, and otherwise 0.
	Reaper int
	// KernelClosesUnixSockets is set if Landlock keeps the command from connecting to the host's Unix sockets.
	KernelClosesUnixSockets bool
}

// Mounts holds file descriptors of the command's mount namespace, and of its root directory.
type Mounts struct{ Namespace, Root int }
