package notify

import (
	"time"

	"cordon/internal/base/proc"
)

// A connection on loopback is nobody's fault if nothing listens. It is the
// sandbox's doing only if something does on the host.

// stale is when the host's tables are read again, which takes milliseconds.
const stale = time.Second

// listeners remembers, by protocol, who listens where.
type listeners map[string]*listening

type listening struct {
	onHost map[string]bool
	read   time.Time
}

// hostOnly reports whether the host listens at a port or a Unix socket's name, and the sandbox does not.
func (p *process) hostOnly(protocol, name string) bool {
	known := p.listeners[protocol]
	if known == nil || time.Since(known.read) > stale {
		known = &listening{readListeners(proc.OwnNetwork, protocol), time.Now()}
		p.listeners[protocol] = known
	}
	if known.onHost[name] && readListeners(p.proc("net/"), protocol)[name] {
		delete(known.onHost, name)
	}
	return known.onHost[name]
}

func readListeners(dir, protocol string) map[string]bool {
	found := map[string]bool{}
	proc.Listeners(dir, protocol, func(l proc.Listener) { found[l.Name] = true })
	return found
}
