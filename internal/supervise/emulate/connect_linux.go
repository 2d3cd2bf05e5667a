package emulate

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/sockaddr"
)

func (r *request) connect() {
	a := r.address()
	s, err := r.held()
	switch {
	case a.Family == unix.AF_UNIX && r.KernelClosesUnixSockets:
		// Landlock refuses TCP too, should the descriptor be swapped.
		r.connectUnix(nil, a)
		r.Allow()
	case err != nil:
		r.finish(err)
	case a.Family == unix.AF_UNSPEC:
		r.Skip(0)
	case a.Family == unix.AF_UNIX && s.family == unix.AF_UNIX:
		r.connectUnix(s, a)
	case !a.IP.IsValid() || s.family == unix.AF_UNIX:
		r.Skip(unix.EAFNOSUPPORT)
	case s.kind == unix.SOCK_DGRAM:
		r.connectUDP(s, a.IP)
	default:
		r.connectTCP(s, a.IP)
	}
}

// connectUnix only keeps the record if s is nil.
func (r *request) connectUnix(s *heldSocket, a sockaddr.Address) {
	answer := func(err error) {
		if s != nil {
			r.finish(err)
		}
	}
	if a.Abstract != "" {
		name := abstractName{name: a.Abstract}
		if s != nil {
			name.kind = s.kind
		}
		own, some := r.servers.atAbstract(name)
		if s == nil {
			own = r.servers.bound[a.Abstract]
		}
		if r.Ledger.DialledAbstract(r, strings.ReplaceAll(a.Abstract, "\x00", "@"), some && !own); !own {
			answer(unix.ECONNREFUSED)
		} else if s != nil {
			r.dial(s, &unix.SockaddrUnix{Name: a.Abstract}, func() {})
		}
		return
	}

	var f file
	if err := unprivileged(func() (err error) {
		f, err = r.open(unix.AT_FDCWD, a.Path, true)
		return err
	}); err != nil {
		answer(err)
		return
	}
	access := r.Spec.Decide(f.path).Access
	allowed := access == policy.Socket || r.servers.hasFile(f) || s == nil && (access == policy.Private || r.servers.bound[f.path])
	if !allowed && access == policy.Private { // its server has gone
		f.close()
		answer(unix.ECONNREFUSED)
		return
	}
	if r.Ledger.DialledPath(r, event.Place{Path: f.path, Exists: true}, !allowed); !allowed || s == nil {
		f.close()
		answer(unix.EACCES)
		return
	}
	r.dial(s, &unix.SockaddrUnix{Name: f.name()}, f.close)
}

func (r *request) connectUDP(s *heldSocket, to netip.AddrPort) {
	if to.Port() == policy.PortDNS {
		r.finish(r.leadToResolver(s))
		return
	}
	if taken, _ := r.Gateway.Dialling(r.Argv, "udp", to, nil); !taken {
		_, some := r.servers.at("udp", to)
		r.Ledger.Dialled(r, "udp", to, some && !slices.ContainsFunc(r.sockets, func(s *heldSocket) bool { return sockaddr.Local(s.fd).Port() == to.Port() }))
	}
	if to.Addr().IsLoopback() {
		r.finish(unix.Connect(s.fd, s.spell(to)))
	} else {
		r.Skip(unix.ENETUNREACH)
	}
}

// leadToResolver puts in the socket's place one that can reach nothing but the gateway's resolver.
func (r *request) leadToResolver(s *heldSocket) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[0])
	ours := os.NewFile(uintptr(pair[1]), "resolver")
	defer ours.Close()
	flags, err := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	if err == nil {
		err = unix.SetNonblock(pair[0], flags&unix.O_NONBLOCK != 0)
	}
	var queries net.Conn
	if err == nil {
		queries, err = net.FileConn(ours)
	}
	if err != nil {
		return err
	}
	r.Gateway.Resolve(queries, r.Argv())
	r.release(s)
	_, err = r.Give(pair[0], r.number(0), true)
	return err
}

func (r *request) connectTCP(s *heldSocket, to netip.AddrPort) {
	if to.Addr().IsUnspecified() {
		loopbacks := policy.Loopbacks()
		to = netip.AddrPortFrom(loopbacks[slices.IndexFunc(loopbacks, func(a netip.Addr) bool { return a.Is4() == to.Addr().Is4() })], to.Port())
	}
	taken, _ := r.Gateway.Dialling(r.Argv, "tcp", to, func(via netip.AddrPort) uint16 {
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // or an IPv6 socket fails to connect
		return r.dial(s, s.spell(via), func() {})
	})
	if r.Settled() {
		return
	}
	if taken {
		r.Skip(unix.ECONNREFUSED)
		return
	}
	own, some := r.servers.at("tcp", to)
	own = own && (to.Addr().IsLoopback() || isThisMachine(to.Addr()))
	switch {
	case own:
		r.Ledger.Dialled(r, "tcp", netip.AddrPortFrom(loopbackFor(to.Addr()), to.Port()), false)
		r.dial(s, s.spell(to), func() {})
	case to.Addr().IsLoopback():
		r.Ledger.Dialled(r, "tcp", to, some && !r.servers.hasPort(to.Port()))
		r.Skip(unix.ECONNREFUSED)
	default:
		r.Ledger.Dialled(r, "tcp", to, false)
		r.Skip(unix.ENETUNREACH)
	}
}

// loopbackFor returns addr if it is on loopback, and else the usual address there.
func loopbackFor(addr netip.Addr) netip.Addr {
	if addr.IsLoopback() {
		return addr
	}
	return policy.Loopbacks()[0]
}

func isThisMachine(addr netip.Addr) bool {
	all, _ := net.InterfaceAddrs() // then only loopback is
	return slices.ContainsFunc(all, func(own net.Addr) bool {
		prefix, err := netip.ParsePrefix(own.String())
		return err == nil && prefix.Addr() == addr
	})
}

// dial connects a socket, and calls done once it needs the address no more. It returns the socket's own port.
// Other calls must not wait for this one, so one that would block is tried again on the side.
func (r *request) dial(s *heldSocket, to unix.Sockaddr, done func()) (from uint16) {
	blocks, err := tryConnect(s.fd, to)
	from = sockaddr.Local(s.fd).Port()
	if !blocks || !isPending(err) {
		done()
		if r.finish(err); err == nil || errors.Is(err, unix.EINPROGRESS) {
			r.release(s)
		}
		return from
	}
	// From here on the socket is the goroutine's.
	r.sockets = slices.DeleteFunc(r.sockets, func(other *heldSocket) bool { return other == s })
	call := r.Postpone()
	r.waiting.Go(func() {
		for pause := time.Duration(0); isPending(err) && call.Waiting(); pause = min(2*pause+time.Millisecond, 50*time.Millisecond) {
			time.Sleep(pause)
			_, err = tryConnect(s.fd, to)
		}
		done()
		_ = unix.Close(s.fd)
		call.Skip(errnoOf(err))
		_ = call.Answer() // the listener meets the same error
	})
	return from
}

func isPending(err error) bool {
	return errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY) || errors.Is(err, unix.EAGAIN)
}

// tryConnect does not wait, and reports whether the command would have.
func tryConnect(fd int, to unix.Sockaddr) (blocks bool, err error) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if blocks = flags&unix.O_NONBLOCK == 0; err == nil && blocks {
		err = unix.SetNonblock(fd, true)
		defer func() { _ = unix.SetNonblock(fd, false) }() // the same call has just worked
	}
	if err != nil {
		return false, err
	}
	return blocks, unprivileged(func() error { return unix.Connect(fd, to) })
}
