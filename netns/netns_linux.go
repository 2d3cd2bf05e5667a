// Package netns is the network wall: a namespace with nothing but loopback.
package netns

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// interfaceFlags is struct ifreq as SIOCSIFFLAGS reads it.
type interfaceFlags struct {
	name  [unix.IFNAMSIZ]byte
	flags uint16
	_     [22]byte
}

// Steps moves the process into an empty network namespace, and sends the namespace's file descriptor to the Unix
// socket report. It then brings the loopback interface up, which also assigns 127.0.0.1 and ::1.
func Steps(report int) []spawn.Step {
	socket, namespace := spawn.NewSlot("socket"), spawn.NewSlot("network")
	loopback := spawn.Ref("lo, IFF_UP", interfaceFlags{name: [unix.IFNAMSIZ]byte{'l', 'o'}, flags: unix.IFF_UP})
	return slices.Concat(
		spawn.For("make a network namespace",
			spawn.Unshare(unix.CLONE_NEWNET),
			spawn.Open("/proc/self/ns/net", namespace),
			spawn.SendDescriptor(report, namespace)),
		spawn.For("bring loopback up",
			newSocket(unix.AF_INET, unix.SOCK_DGRAM).Into(socket),
			spawn.Call("ioctl", unix.SYS_IOCTL, spawn.From(socket), spawn.Flags(unix.SIOCSIFFLAGS), loopback),
			spawn.Close(socket)),
	)
}

// SendSocket makes a socket in the process's network namespace, and sends it to the Unix socket report.
// A socket stays in the namespace where it was made, so the supervisor can use this one to listen or connect inside.
func SendSocket(family, kind, report int) []spawn.Step {
	socket := spawn.NewSlot("socket")
	return spawn.For("make a socket for the gateway",
		newSocket(family, kind|unix.SOCK_NONBLOCK).Into(socket),
		spawn.SendDescriptor(report, socket),
		spawn.Close(socket))
}

// Join moves the process into the network namespace of an inherited file descriptor.
func Join(descriptor int) []spawn.Step {
	return spawn.For("enter the session's network namespace", spawn.Enter(spawn.Int(descriptor), unix.CLONE_NEWNET))
}

func newSocket(family, kind int) spawn.Step {
	return spawn.Call("socket", unix.SYS_SOCKET, spawn.Int(family), spawn.Flags(uintptr(kind|unix.SOCK_CLOEXEC)))
}
