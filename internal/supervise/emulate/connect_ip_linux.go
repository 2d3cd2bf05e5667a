package emulate

import (
	"net"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// connectUDP connects a UDP socket, which can send nothing. Only DNS queries get an answer.
func (r request) connectUDP(s *heldSocket, to netip.AddrPort) {
	r.run.Sink.Dialling(r.call)
	if to.Port() == policy.PortDNS {
		r.finish(r.connectToResolver(s))
		return
	}
	isGateways, _ := r.run.Gateway.Dialling(r.call.Argv, "udp", to, nil)
	if !isGateways {
		hostOnly := r.servers.atPort("udp", to).byAnyone && !r.sockets.hasPort(to.Port())
		r.run.Sink.Dialled(r.call, "udp", to, hostOnly)
	}
	if !to.Addr().IsLoopback() {
		r.call.Skip(unix.ENETUNREACH)
		return
	}
	r.finish(unix.Connect(s.fd, s.sockaddrFor(to)))
}

// connectToResolver replaces the caller's UDP socket by one end of a socket pair. The gateway's resolver has the other
// end, so the caller's queries can reach nothing else.
func (r request) connectToResolver(s *heldSocket) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	callersEnd, resolversEnd := pair[0], os.NewFile(uintptr(pair[1]), "resolver")
	defer unix.Close(callersEnd)
	defer resolversEnd.Close()

	flags, err := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	if err := unix.SetNonblock(callersEnd, flags&unix.O_NONBLOCK != 0); err != nil {
		return err
	}
	queries, err := net.FileConn(resolversEnd)
	if err != nil {
		return err
	}
	r.run.Gateway.Resolve(queries, r.call.Argv())
	r.sockets.release(s)
	return r.call.ReplaceDescriptor(r.call.Descriptor(), callersEnd)
}

// connectTCP connects a TCP socket to the gateway or to a server of the session's, and refuses anything else.
func (r request) connectTCP(s *heldSocket, to netip.AddrPort) {
	to = replaceUnspecified(to)
	steer := func(gateway netip.AddrPort) uint16 {
		// The gateway has an IPv4 address, which an IPv6 socket can reach only without IPV6_V6ONLY.
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
		return r.dial(s, s.sockaddrFor(gateway), nil)
	}
	r.run.Sink.Dialling(r.call)
	isGateways, _ := r.run.Gateway.Dialling(r.call.Argv, "tcp", to, steer)
	if r.call.IsHandled() { // The gateway has called steer.
		return
	}
	if isGateways {
		r.call.Skip(unix.ECONNREFUSED)
		return
	}

	listens := r.servers.atPort("tcp", to)
	switch {
	case listens.bySession && to.Addr().IsLoopback():
		r.run.Sink.Dialled(r.call, "tcp", to, false)
		r.dial(s, s.sockaddrFor(to), nil)
	case listens.bySession && isOwnAddress(to.Addr()):
		// The connection does not leave the machine, so it is recorded as one to loopback.
		r.run.Sink.Dialled(r.call, "tcp", netip.AddrPortFrom(policy.Loopbacks()[0], to.Port()), false)
		r.dial(s, s.sockaddrFor(to), nil)
	case to.Addr().IsLoopback():
		r.run.Sink.Dialled(r.call, "tcp", to, listens.byAnyone && !r.servers.hasPort(to.Port()))
		r.call.Skip(unix.ECONNREFUSED)
	default:
		if r.run.Gateway.Hold(r.call.Argv, to, steer) || r.call.IsHandled() {
			return
		}
		r.run.Sink.Dialled(r.call, "tcp", to, false)
		r.call.Skip(unix.ENETUNREACH)
	}
}

// replaceUnspecified turns 0.0.0.0 and :: into the loopback address of the same family, as connect does.
func replaceUnspecified(to netip.AddrPort) netip.AddrPort {
	switch {
	case !to.Addr().IsUnspecified():
		return to
	case to.Addr().Is4():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), to.Port())
	default:
		return netip.AddrPortFrom(netip.IPv6Loopback(), to.Port())
	}
}

// isOwnAddress reports whether one of this machine's interfaces has an address.
func isOwnAddress(address netip.Addr) bool {
	all, err := net.InterfaceAddrs()
	if err != nil {
		return false
	}
	return slices.ContainsFunc(all, func(own net.Addr) bool {
		prefix, err := netip.ParsePrefix(own.String())
		return err == nil && prefix.Addr() == address
	})
}
