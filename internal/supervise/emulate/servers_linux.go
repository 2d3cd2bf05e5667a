package emulate

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/base/sockaddr"
	"cordon/internal/supervise/notify"
)

// The command shares the host's loopback and the host's Unix sockets. So the emulator makes a connection there only on
// proof that a server of the session's will take it: one that listens at that very address, where the kernel then
// admits no other.

// maxServers bounds each of the lists that a command can make grow.
const maxServers = 10_000

// servers is the register of the sockets on which the session's commands listen.
type servers struct {
	// dir is shared by the session's runs. It has a symlink for each IP address and port, whose target is the inode
	// number of the socket that listens there. It has an empty file for each file of a Unix socket.
	dir string
	// ports has the inode numbers in this run's symlinks.
	ports map[netip.AddrPort]string
	// files has the paths of this run's empty files, oldest first.
	files []string
	// abstract has the inode number of each socket that this run has bound to an abstract name.
	abstract map[abstractName]string
	// bound has the names and paths that the command has bound where Landlock judges connections to them.
	// It serves only the notes.
	bound map[string]bool
}

// An abstractName is an address in the abstract namespace, where each type of socket has names of its own.
type abstractName struct {
	name string
	kind int
}

func newServers(dir string) *servers {
	return &servers{
		dir:      dir,
		ports:    map[netip.AddrPort]string{},
		abstract: map[abstractName]string{},
		bound:    map[string]bool{},
	}
}

func (all *servers) noteBound(name string) {
	if len(all.bound) < maxServers {
		all.bound[name] = true
	}
}

// registerPort registers a listening TCP socket. It does nothing for a Unix socket.
func (all *servers) registerPort(s *heldSocket) error {
	local := sockaddr.Local(s.fd)
	if !local.IsValid() {
		return nil
	}
	addresses := []netip.AddrPort{local}
	if local.Addr() == netip.IPv6Unspecified() && acceptsIPv4(s.fd) {
		addresses = append(addresses, netip.AddrPortFrom(netip.IPv4Unspecified(), local.Port()))
	}
	if len(all.ports) >= maxServers {
		all.unregisterStopped()
	}
	if len(all.ports) >= maxServers {
		return unix.ENOBUFS
	}
	if err := os.MkdirAll(all.dir, 0o700); err != nil {
		return err
	}
	var errs []error
	for _, address := range addresses {
		all.ports[address] = s.inodeText()
		_ = os.Remove(all.portEntry(address)) // If an old entry stays, making the symlink fails.
		errs = append(errs, os.Symlink(s.inodeText(), all.portEntry(address)))
	}
	return errors.Join(errs...)
}

// acceptsIPv4 reports whether an IPv6 socket takes IPv4 connections too.
func acceptsIPv4(fd int) bool {
	v6Only, err := unix.GetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
	return err == nil && v6Only == 0
}

func (all *servers) portEntry(address netip.AddrPort) string { return all.dir + "/" + address.String() }

// registeredInode returns the inode number that any run of the session has registered for an address.
// If there is none it returns "", which is no socket's number.
func (all *servers) registeredInode(address netip.AddrPort) string {
	inode, _ := os.Readlink(all.portEntry(address))
	return inode
}

// unregisterStopped removes this run's entries for the sockets that no longer listen.
func (all *servers) unregisterStopped() {
	isListening := map[string]bool{}
	proc.Listeners(proc.OwnNetwork, "tcp", func(l proc.Listener) { isListening[l.Inode] = true })
	for address, inode := range all.ports {
		if !isListening[inode] {
			all.unregisterPort(address)
		}
	}
}

// unregisterPort leaves an entry alone if another run has replaced it.
func (all *servers) unregisterPort(address netip.AddrPort) {
	if all.registeredInode(address) == all.ports[address] {
		_ = os.Remove(all.portEntry(address)) // An entry that stays does no harm, since it matches no socket.
	}
	delete(all.ports, address)
}

// close removes this run's entries.
func (all *servers) close() {
	for address := range all.ports {
		all.unregisterPort(address)
	}
	for _, entry := range all.files {
		_ = os.Remove(entry) // An entry that stays does no harm, since it matches no other file.
	}
}

// A listening says who listens at an address.
type listening struct {
	// bySession is set if a server of the session's takes the connections.
	bySession bool
	// byAnyone is set if any socket listens on that port, or has that name.
	byAnyone bool
}

// atPort tells who listens at an IP address.
func (all *servers) atPort(protocol string, to netip.AddrPort) listening {
	wildcard := netip.IPv6Unspecified()
	if to.Addr().Is4() {
		wildcard = netip.IPv4Unspecified()
	}
	exactInode := all.registeredInode(to)
	wildcardInode := all.registeredInode(netip.AddrPortFrom(wildcard, to.Port()))
	port := proc.PortName(to.Port())

	var found listening
	proc.Listeners(proc.OwnNetwork, protocol, func(l proc.Listener) {
		if l.Name != port {
			return
		}
		found.byAnyone = true
		isExact := l.Inode == exactInode && l.Addr == to.Addr()
		isWildcard := l.Inode == wildcardInode && l.Addr.IsUnspecified()
		if isExact || isWildcard {
			found.bySession = true
		}
	})
	return found
}

// atAbstract tells who listens at an abstract name.
func (all *servers) atAbstract(name abstractName) listening {
	inode, shown := all.abstract[name], sockaddr.ShowAbstract(name.name)
	var found listening
	proc.Listeners(proc.OwnNetwork, "unix", func(l proc.Listener) {
		if l.Name != shown {
			return
		}
		found.byAnyone = true
		if l.Inode == inode {
			found.bySession = true
		}
	})
	return found
}

// hasPort reports whether this run has listened on a port, at whatever address.
func (all *servers) hasPort(port uint16) bool {
	for address := range all.ports {
		if address.Port() == port {
			return true
		}
	}
	return false
}

// fileEntry returns the path of the entry for a socket's file. It has the file's device, its inode number and the
// nanoseconds of its birth, so that it fits no later file. born is zero if the file system does not record births.
func (all *servers) fileEntry(file notify.File) (entry string, born time.Time) {
	var stat unix.Statx_t
	err := unix.Statx(file.FD, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &stat)
	if err == nil && stat.Mask&unix.STATX_BTIME != 0 {
		born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	}
	return fmt.Sprintf("%s/%d.%d.%d.%d", all.dir, stat.Dev_major, stat.Dev_minor, stat.Ino, stat.Btime.Nsec), born
}

// registerFile registers the file of a Unix socket that was bound at bindTime. It leaves out a file that is older than
// that, since the command may have moved a socket of the host's to the same path.
func (all *servers) registerFile(file notify.File, bindTime time.Time) error {
	// The clock that stamps files lags by up to one tick.
	const tick = 20 * time.Millisecond
	entry, born := all.fileEntry(file)
	if !born.IsZero() && born.Add(tick).Before(bindTime) {
		return nil
	}
	if len(all.files) == maxServers {
		_ = os.Remove(all.files[0])
		all.files = all.files[1:]
	}
	all.files = append(all.files, entry)
	if err := os.MkdirAll(all.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(entry, nil, 0o600)
}

// hasFile reports whether any run of the session has registered a socket's file.
func (all *servers) hasFile(file notify.File) bool {
	entry, _ := all.fileEntry(file)
	return unix.Access(entry, unix.F_OK) == nil
}
