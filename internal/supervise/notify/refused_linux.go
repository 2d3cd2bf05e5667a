package notify

import (
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/seccomp"
)

type constants map[uint32]string

func (c constants) name(value uint64) string {
	if name, ok := c[uint32(value)]; ok {
		return name
	}
	return strconv.FormatUint(uint64(uint32(value)), 10)
}

// describe names a refused call, with the arguments for which it was refused.
func describe(call *seccomp.Call) string {
	const typeMask = 0xf
	switch call.Name {
	case "socket":
		text := constants{
			unix.AF_UNIX: "AF_UNIX", unix.AF_INET: "AF_INET", unix.AF_INET6: "AF_INET6", unix.AF_NETLINK: "AF_NETLINK", unix.AF_PACKET: "AF_PACKET",
			unix.AF_VSOCK: "AF_VSOCK", unix.AF_ALG: "AF_ALG", unix.AF_BLUETOOTH: "AF_BLUETOOTH",
		}.name(call.Args[0]) + ", " + constants{
			unix.SOCK_STREAM: "SOCK_STREAM", unix.SOCK_DGRAM: "SOCK_DGRAM", unix.SOCK_RAW: "SOCK_RAW", unix.SOCK_SEQPACKET: "SOCK_SEQPACKET",
		}.name(call.Args[1]&typeMask)
		if call.Refusal == unix.EPROTONOSUPPORT {
			text += ", " + constants{
				unix.IPPROTO_ICMP: "IPPROTO_ICMP", unix.IPPROTO_ICMPV6: "IPPROTO_ICMPV6", unix.IPPROTO_SCTP: "IPPROTO_SCTP",
				unix.IPPROTO_MPTCP: "IPPROTO_MPTCP",
			}.name(call.Args[2])
		}
		return "socket(" + text + ")"
	case "ioctl":
		return "ioctl(" + constants{
			unix.TIOCSTI: "TIOCSTI", unix.TIOCLINUX: "TIOCLINUX", unix.TIOCSETD: "TIOCSETD", unix.TIOCCONS: "TIOCCONS",
		}.name(call.Args[1]) + ")"
	case "clone":
		return "clone(a new namespace)"
	}
	return call.Name
}
