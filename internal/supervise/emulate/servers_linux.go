package emulate

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/base/sockaddr"
)

// A connection on loopback is made only on proof that a server of the command's own
// takes it: one that listens at that very place, where the kernel then admits no other.

const maxServers = 10_000

type servers struct {
	// folder has a symlink for each address and port, whose text is the inode of the socket there.
	folder string
	// listed are this run's among them.
	listed map[netip.AddrPort]string
	// files are this run's entries there for the files of Unix sockets.
	files []string
	// abstract has the inode of the socket at each such name.
	abstract map[abstractName]string
	// bound has the names and paths of Unix sockets where the kernel judges, for the notes alone.
	bound map[string]bool
}

type abstractName struct {
	name string
	kind int
}

func newServers(folder string) servers {
	return servers{folder: folder, listed: map[netip.AddrPort]string{}, abstract: map[abstractName]string{}, bound: map[string]bool{}}
}

// bind goes on whatever it says: the socket is confined to loopback, and Landlock judges a path.
func (r *request) bind() {
	r.Allow()
	a := r.address()
	s, _ := r.held()
	switch {
	case a.IP.IsValid() && s != nil && s.kind == unix.SOCK_DGRAM && a.IP.Port() == 0:
		r.Skip(0) // it has a port already
	case a.IP.IsValid() && s != nil && s.kind == unix.SOCK_DGRAM:
		r.Skip(unix.EACCES)
	case a.IP.Port() != 0:
		// A socket that was bound to find a free port, and closed, lives on in its copy.
		r.sockets.release(func(other *heldSocket) bool {
			return other != s && other.kind != unix.SOCK_DGRAM && sockaddr.Local(other.fd).Port() == a.IP.Port()
		})
	case a.Path != "":
		dir, _ := os.Readlink(r.proc("cwd")) // then it is only not known as the command's
		r.bindPath(s, r.Find(hostfs.Absolute(dir, a.Path)))
	case a.Abstract != "" && r.KernelClosesUnixSockets:
		r.servers.noteBound(a.Abstract)
	case a.Abstract != "" && s != nil && len(r.servers.abstract) < maxServers:
		err := unix.Bind(s.fd, &unix.SockaddrUnix{Name: a.Abstract})
		if r.finish(err); err == nil {
			r.servers.abstract[abstractName{a.Abstract, s.kind}] = strconv.FormatUint(s.inode, 10)
		}
	}
}

func (r *request) bindPath(s *heldSocket, at event.Place) {
	switch access := r.Spec.Decide(at.Path).Access; {
	case at.Exists:
	case access != policy.Writable && access != policy.Private:
		r.Ledger.Changed(r, event.Make, at)
		r.Skip(unix.EACCES)
	case s != nil:
		s.path, s.since = at.Path, time.Now()
	default:
		r.servers.noteBound(at.Path)
	}
}

func (all *servers) noteBound(name string) {
	if len(all.bound) < maxServers {
		all.bound[name] = true
	}
}

func (r *request) listen() {
	s, err := r.held()
	if err != nil {
		r.Allow() // nothing of the command's will be let through to it
		return
	}
	if err = unix.Listen(s.fd, r.number(1)); err == nil {
		if err = r.servers.list(s); s.path != "" {
			err = r.listFile(s)
		}
		r.release(s)
	}
	r.finish(err)
}

func (all *servers) list(s *heldSocket) error {
	at, inode := sockaddr.Local(s.fd), strconv.FormatUint(s.inode, 10)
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
		proc.Listeners(proc.OwnNetwork, "tcp", func(l proc.Listener) { alive[l.Inode] = true })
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

func (all *servers) close() {
	all.forget(true)
	for _, entry := range all.files {
		_ = os.Remove(entry) // likewise
	}
}

// at reports whether a server of the session's takes connections to an address, and whether any listens on its port.
func (all *servers) at(protocol string, to netip.AddrPort) (own, some bool) {
	wildcard := netip.IPv6Unspecified()
	if to.Addr().Is4() {
		wildcard = netip.IPv4Unspecified()
	}
	exact, _ := os.Readlink(all.entry(to)) // no socket has an empty inode
	wide, _ := os.Readlink(all.entry(netip.AddrPortFrom(wildcard, to.Port())))
	port := proc.PortName(to.Port())
	proc.Listeners(proc.OwnNetwork, protocol, func(l proc.Listener) {
		if l.Name == port {
			own, some = own || l.Inode == exact && l.Addr == to.Addr() || l.Inode == wide && l.Addr.IsUnspecified(), true
		}
	})
	return own, some
}

// atAbstract is at for a Unix socket's abstract name.
func (all *servers) atAbstract(name abstractName) (own, some bool) {
	listed, shown := all.abstract[name], strings.ReplaceAll(name.name, "\x00", "@")
	proc.Listeners(proc.OwnNetwork, "unix", func(l proc.Listener) {
		if l.Name == shown {
			own, some = own || l.Inode == listed, true
		}
	})
	return own, some
}

// fileEntry names the entry for a socket's file, which no other file will have. It also returns when that was made, if that is known.
func (all *servers) fileEntry(f file) (entry string, born time.Time) {
	var stat unix.Statx_t
	if unix.Statx(f.fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &stat) == nil && stat.Mask&unix.STATX_BTIME != 0 {
		born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	}
	return fmt.Sprintf("%s/%d.%d.%d.%d", all.folder, stat.Dev_major, stat.Dev_minor, stat.Ino, stat.Btime.Nsec), born
}

// listFile lists the file at which a Unix socket listens, unless an older one has been put in its place.
func (r *request) listFile(s *heldSocket) error {
	const tick = 20 * time.Millisecond // of the clock that stamps files
	f, err := r.open(unix.AT_FDCWD, s.path, false)
	if err != nil {
		return nil //nolint:nilerr // it is gone, and nobody can connect
	}
	defer f.close()
	entry, born := r.servers.fileEntry(f)
	if !born.IsZero() && born.Add(tick).Before(s.since) {
		return nil
	}
	if all := &r.servers; len(all.files) == maxServers {
		_, all.files = os.Remove(all.files[0]), all.files[1:]
	}
	r.servers.files = append(r.servers.files, entry)
	return errors.Join(os.MkdirAll(r.servers.folder, 0o700), os.WriteFile(entry, nil, 0o600))
}

func (all *servers) hasFile(f file) bool {
	entry, _ := all.fileEntry(f)
	return unix.Access(entry, unix.F_OK) == nil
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
