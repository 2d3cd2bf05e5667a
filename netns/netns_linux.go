// Package netns is the network wall: a namespace with nothing but loopback.
package netns

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/spawn"
)

// interfaceFlags is struct ifreq as SIOCSIFFLAGS reads it.
type interfaceFlags struct {
	name  [unix.IFNAMSIZ]byte
	flags uint16
	_     [22]byte
}

// Steps moves the process into an empty network namespace and brings its
// loopback up, which also assigns 127.0.0.1 and ::1.
func Steps() []spawn.Step {
	socket := spawn.NewSlot("socket")
	loopback := interfaceFlags{name: [unix.IFNAMSIZ]byte{'l', 'o'}, flags: unix.IFF_UP}
	return slices.Concat(
		spawn.For("make a network namespace", spawn.Unshare(unix.CLONE_NEWNET)),
		spawn.For("bring loopback up",
			spawn.Call("socket", unix.SYS_SOCKET, spawn.Int(unix.AF_INET), spawn.Flags(unix.SOCK_DGRAM|unix.SOCK_CLOEXEC)).Into(socket),
			spawn.Call("ioctl", unix.SYS_IOCTL, spawn.From(socket), spawn.Flags(unix.SIOCSIFFLAGS), spawn.Ref("lo, IFF_UP", loopback)),
			spawn.Close(socket),
		),
	)
}
