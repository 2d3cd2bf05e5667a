package watch

import (
	"time"

	"cordon/internal/base/proc"
)

// A connection to a local address at which nothing listens would fail without cordon too. The sandbox is to blame only
// if something listens there on the host.

// listenersMaxAge is how long the host's tables of sockets are cached. Reading them takes milliseconds.
const listenersMaxAge = time.Second

// hostListeners caches, for each protocol, where the host listens.
type hostListeners map[string]listenerTable

type listenerTable struct {
	// names has ports as [proc.PortName] spells them, or the paths and abstract names of Unix sockets.
	names  map[string]bool
	readAt time.Time
}

// isHostOnly reports whether the host listens at a port or at a Unix socket's name, and the sandbox does not.
// sandboxTables is the directory in /proc with the tables of the sandbox's network.
func (all hostListeners) isHostOnly(sandboxTables, protocol, name string) bool {
	host, isCached := all[protocol]
	if !isCached || time.Since(host.readAt) > listenersMaxAge {
		host.names = readListeners(proc.OwnNetwork, protocol)
		host.readAt = time.Now()
		all[protocol] = host
	}
	if !host.names[name] {
		return false
	}
	if readListeners(sandboxTables, protocol)[name] {
		// Further connections to the sandbox's own server then need not read its tables again.
		delete(host.names, name)
		return false
	}
	return true
}

func readListeners(tables, protocol string) map[string]bool {
	names := map[string]bool{}
	proc.Listeners(tables, protocol, func(l proc.Listener) { names[l.Name] = true })
	return names
}
