package mediate

import (
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
	"cordon/internal/proc"
)

// A connection on loopback is made only on proof that a server of the command's own
// takes it: one that listens at that very place, where the kernel then admits no other.

const maxServers = 10_000

type servers struct {
	// folder has a symlink for each address and port, whose text is the inode of the socket there.
	folder string
	// listed are this run's among them.
	listed map[netip.AddrPort]string
	// abstract has the same for Unix sockets, and paths the time at which each was about to be made.
	abstract map[abstractName]string
	paths    map[string]time.Time
}

type abstractName struct {
	name string
	kind int
}

func newServers(folder string) servers {
	return servers{folder, map[netip.AddrPort]string{}, map[abstractName]string{}, map[string]time.Time{}}
}

// bind goes on whatever it says: the socket is confined to loopback, and Landlock judges a path.
func (r *request) bind() {
	r.Allow()
	a := r.address()
	s, _ := r.held()
	switch {
	case a.ip.Port() != 0:
		// A socket that was bound to find a free port, and closed, lives on in its copy.
		r.sockets.release(func(other *heldSocket) bool { return other != s && other.own().ip.Port() == a.ip.Port() })
	case a.path != "" && len(r.servers.paths) < maxServers:
		dir, _ := os.Readlink(r.proc("cwd")) // then it is only not known as the command's
		if at := r.Find(policy.Absolute(dir, a.path)); !at.Exists {
			r.servers.paths[at.Path] = time.Now()
		}
	case a.abstract != "" && r.KernelClosesUnixSockets && len(r.servers.abstract) < maxServers:
		r.servers.abstract[abstractName{name: a.abstract}] = "" // only for the notes
	case a.abstract != "" && s != nil && len(r.servers.abstract) < maxServers:
		err := unix.Bind(s.fd, &unix.SockaddrUnix{Name: a.abstract})
		if r.finish(err); err == nil {
			r.servers.abstract[abstractName{a.abstract, s.kind}] = strconv.FormatUint(s.inode, 10)
		}
	}
}

func (r *request) listen() {
	s, err := r.held()
	if err != nil {
		r.Allow() // nothing of the command's will be let through to it
		return
	}
	if err = unix.Listen(s.fd, r.number(1)); err == nil {
		err = r.servers.list(s)
		r.release(s)
	}
	r.finish(err)
}

func (all *servers) list(s *heldSocket) error {
	at, inode := s.own().ip, strconv.FormatUint(s.inode, 10)
	if !at.IsValid() {
		return nil
	}
	places := []netip.AddrPort{at}
	if only, err := unix.GetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY); at.Addr() == netip.IPv6Unspecified() && err == nil && only == 0 {
		places = append(places, netip.AddrPortFrom(netip.IPv4Unspecified(), at.Port()))
	}
	if len(all.listed) >= maxServers {
		all.forget(false)
	}
	if len(all.listed) >= maxServers {
		return unix.ENOBUFS
	}
	err := os.MkdirAll(all.folder, 0o700)
	for _, place := range places {
		_ = os.Remove(all.entry(place)) // or the next call fails
		all.listed[place], err = inode, errors.Join(err, os.Symlink(inode, all.entry(place)))
	}
	return err
}

func (all *servers) entry(at netip.AddrPort) string { return all.folder + "/" + at.String() }

// forget takes those that have stopped listening off the list, or all.
func (all *servers) forget(everyOne bool) {
	alive := map[string]bool{}
	if !everyOne {
		proc.Listeners(proc.OwnNetwork, "tcp", func(_, inode string) { alive[inode] = true })
	}
	for at, inode := range all.listed {
		if alive[inode] {
			continue
		}
		delete(all.listed, at)
		if listed, _ := os.Readlink(all.entry(at)); listed == inode {
			_ = os.Remove(all.entry(at)) // a stale one proves nothing
		}
	}
}

func (all *servers) close() { all.forget(true) }

// at reports whether a server of the session's takes connections to an address, and whether any listens on its port.
func (all *servers) at(protocol string, to netip.AddrPort) (own, some bool) {
	wildcard := netip.IPv6Unspecified()
	if to.Addr().Is4() {
		wildcard = netip.IPv4Unspecified()
	}
	exact, _ := os.Readlink(all.entry(to)) // no socket has an empty inode
	wide, _ := os.Readlink(all.entry(netip.AddrPortFrom(wildcard, to.Port())))
	port := proc.PortName(to.Port())
	proc.Listeners(proc.OwnNetwork, protocol, func(name, inode string) {
		own, some = own || name == port && (inode == exact || inode == wide), some || name == port
	})
	return own, some
}

// atAbstract is at for a Unix socket's abstract name.
func (all *servers) atAbstract(name abstractName) (own, some bool) {
	listed, shown := all.abstract[name], strings.ReplaceAll(name.name, "\x00", "@")
	proc.Listeners(proc.OwnNetwork, "unix", func(name, inode string) {
		own, some = own || name == shown && inode == listed, some || name == shown
	})
	return own, some
}

// madeSocket reports whether a socket's file is the one that the command was seen to make.
func (all *servers) madeSocket(f file) bool {
	const tick = 20 * time.Millisecond // of the clock that stamps files
	var stat unix.Statx_t
	since, known := all.paths[f.path]
	return known && unix.Statx(f.fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) == nil &&
		(stat.Mask&unix.STATX_BTIME == 0 || time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).Add(tick).After(since))
}

// hasPort reports whether this run has listened on a port, at whatever address.
func (all *servers) hasPort(port uint16) bool {
	for at := range all.listed {
		if at.Port() == port {
			return true
		}
	}
	return false
}
