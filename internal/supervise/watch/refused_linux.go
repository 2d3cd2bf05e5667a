package watch

import (
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/supervise/notify"
)

// describeRefused words a call that the filter has refused, with the arguments for which it did so.
func describeRefused(call *notify.Call) string {
	switch call.Name {
	case "socket":
		return describeSocket(call.Operand(0), call.Operand(1), call.Operand(2), call.Refusal())
	case "ioctl":
		requests := constantNames{
			unix.TIOCSTI:   "TIOCSTI",
			unix.TIOCLINUX: "TIOCLINUX",
			unix.TIOCSETD:  "TIOCSETD",
			unix.TIOCCONS:  "TIOCCONS",
		}
		return "ioctl(" + requests.of(call.Args[1]) + ")"
	case "clone":
		return "clone(a new namespace)"
	default:
		return call.Name
	}
}

// describeSocket names the protocol only if that was the reason for the refusal.
func describeSocket(family, kindAndFlags, protocol uint64, refusal unix.Errno) string {
	const kindMask = 0xf // SOCK_TYPE_MASK
	families := constantNames{
		unix.AF_UNIX:      "AF_UNIX",
		unix.AF_INET:      "AF_INET",
		unix.AF_INET6:     "AF_INET6",
		unix.AF_NETLINK:   "AF_NETLINK",
		unix.AF_PACKET:    "AF_PACKET",
		unix.AF_VSOCK:     "AF_VSOCK",
		unix.AF_ALG:       "AF_ALG",
		unix.AF_BLUETOOTH: "AF_BLUETOOTH",
	}
	kinds := constantNames{
		unix.SOCK_STREAM:    "SOCK_STREAM",
		unix.SOCK_DGRAM:     "SOCK_DGRAM",
		unix.SOCK_RAW:       "SOCK_RAW",
		unix.SOCK_SEQPACKET: "SOCK_SEQPACKET",
	}
	protocols := constantNames{
		unix.IPPROTO_ICMP:   "IPPROTO_ICMP",
		unix.IPPROTO_ICMPV6: "IPPROTO_ICMPV6",
		unix.IPPROTO_SCTP:   "IPPROTO_SCTP",
		unix.IPPROTO_MPTCP:  "IPPROTO_MPTCP",
	}
	arguments := families.of(family) + ", " + kinds.of(kindAndFlags&kindMask)
	if refusal == unix.EPROTONOSUPPORT {
		arguments += ", " + protocols.of(protocol)
	}
	return "socket(" + arguments + ")"
}

// constantNames has the kernel's names for the values of one argument.
type constantNames map[uint32]string

// of returns the name of an argument's low 32 bits, or else their value in decimal.
func (names constantNames) of(argument uint64) string {
	value := uint32(argument)
	if name, isKnown := names[value]; isKnown {
		return name
	}
	return strconv.FormatUint(uint64(value), 10)
}
