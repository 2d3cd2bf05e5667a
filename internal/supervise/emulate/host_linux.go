package emulate

import "cordon/internal/resolve/session"

// A Host describes a run that shares the host's namespaces.
type Host struct {
	// Reaper is the pid of the subreaper from which all of the command's processes descend.
	Reaper int
	// Session holds the run's relocated directories, and the list of the session's servers.
	Session *session.Session
}
