package run

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/tier"
	"cordon/internal/supervise/egress"
)

// A gateway is the command's only way out of the sandbox's network.
type gateway struct {
	*egress.Gateway
	// close may be called more than once.
	close func()
}

// openGateway has the gateway serve where the sandbox says.
func (r *run) openGateway(network tier.Network) error {
	if network.Inside != nil {
		return r.openGatewayInside(network)
	}
	// The command's servers are on the host's loopback already, so there is nothing to publish.
	g := r.newGateway(nil)
	r.gateway = &gateway{g, sync.OnceFunc(g.Close)}
	switch {
	case network.ProxyOnly && network.Proxy == nil:
		return nil
	case network.ProxyOnly:
		if err := g.OpenProxy(network.Proxy); err != nil {
			return errors.Join(err, network.Proxy.Close())
		}
		return nil
	}
	if err := raiseOpenFiles(); err != nil {
		return fmt.Errorf("cannot make room for the command's sockets: %w", err)
	}
	return g.OpenOnHost()
}

// newGateway returns the run's gateway. inside is nil if the command has no network namespace of its own.
func (r *run) newGateway(inside egress.Inside) *egress.Gateway {
	options := egress.Options{Inside: inside, Broker: r.broker}
	options.Source.Current = r.request.CurrentNetwork
	// A tripwire counts refusals, and must not be kept waiting for them.
	if !r.view.Tripwires {
		options.Source.Asker = r.request.Asker
	}
	if !r.view.Network.IsOpen() {
		options.Prepare = r.openNetworkLate
	}
	return egress.New(&r.view.Network, options)
}

// openNetworkLate does what the start of a run leaves out if no host is allowed.
func (r *run) openNetworkLate() error {
	r.signals.Drop(unix.SIGPIPE) // Each of the gateway's connections that breaks raises one.
	if r.session.Session == nil {
		return nil
	}
	return r.session.AllowDownloads(r.view)
}

// raiseOpenFiles lifts cordon's own limit on open files, as each connection takes two file descriptors.
// It must come after the fork, so that the command keeps the caller's limit.
func raiseOpenFiles() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit.Max, Max: limit.Max})
}
