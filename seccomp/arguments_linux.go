package seccomp

import "golang.org/x/sys/unix"

const namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// golang.org/x/sys/unix does not name these constants of the kernel.
const (
	socketTypeMask = 0xf // SOCK_TYPE_MASK
	ioprioWhoGroup = 2   // IOPRIO_WHO_PGRP

	setConsoleKey       = 0x4b47 // KDSKBENT
	setConsoleKeyString = 0x4b49 // KDSKBSENT
	setConsoleKeycode   = 0x4b4d // KDSETKEYCODE

	personaLinux32     = 0x8        // PER_LINUX32
	personaUname26     = 0x20000    // UNAME26
	personaNoRandomize = 0x40000    // ADDR_NO_RANDOMIZE
	personaQuery       = 0xffffffff // This value only asks for the current personality.
)

// argumentRules returns the rules for the calls that are allowed or not by their arguments. The constants and the
// order of these arguments are the same on amd64 and arm64.
func argumentRules(options Options) map[string]code {
	rules := map[string]code{
		"seccomp":     seccompRule(options),
		"clone":       join(loadArg(0), ifAnyBit(namespaceFlags, refuse), allow),
		"unshare":     join(loadArg(0), ifAnyBit(namespaceFlags|unix.CLONE_NEWTIME, refuse), allow),
		"ioctl":       ioctlRule(),
		"personality": personalityRule(),
		"socket":      socketRule(options),
		"socketpair":  socketpairRule(options),
		"kill":        allow,
		"setpriority": refuseOwnGroup(unix.PRIO_PGRP),
		"ioprio_set":  refuseOwnGroup(ioprioWhoGroup),
	}
	if options.RefuseGroupKill {
		rules["kill"] = join(loadArg(0), ifEqual(0, refuse), allow)
	}
	if options.RefuseDebugging {
		setRule(rules, refuse, "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd")
	}
	if options.FixAffinity {
		rules["sched_setaffinity"] = refuse
	}
	return rules
}

func setRule(rules map[string]code, rule code, names ...string) {
	for _, name := range names {
		rules[name] = rule
	}
}

// seccompRule lets the command install filters of its own, but none with a listener if cordon has one.
//
// The newest listener gets every notification, so one of the command's could let through a call that cordon would
// refuse. The kernel gives the same error, but only while cordon's listener is open, and the command may outlive
// that by a moment when cordon is killed.
func seccompRule(options Options) code {
	if !options.usesListener() {
		return allow
	}
	return join(loadArg(1), ifAnyBit(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, fail(unix.EBUSY)), allow)
}

// ioctlRule refuses the requests that type into the user's terminal, redirect the console, or change how keys are read.
func ioctlRule() code {
	requests := []uint32{
		unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD, unix.TIOCCONS,
		setConsoleKey, setConsoleKeyString, setConsoleKeycode,
	}
	return join(loadArg(1), ifOneOf(requests, refuse), allow)
}

// personalityRule allows only harmless flags. Debuggers and sanitizers need to turn address randomisation off.
func personalityRule() code {
	const harmless uint32 = personaLinux32 | personaUname26 | personaNoRandomize
	return join(loadArg(0), ifEqual(personaQuery, allow), ifAnyBit(^harmless, refuse), allow)
}

// refuseOwnGroup is the rule for a call that takes a kind of target and then an id. It refuses process group 0,
// which is the caller's own and may hold processes outside the sandbox.
func refuseOwnGroup(groupKind uint32) code {
	byID := join(loadArg(1), ifEqual(0, refuse), allow)
	return join(loadArg(0), ifEqual(groupKind, byID), allow)
}

// socketRule allows Unix, TCP and UDP sockets, and the netlink protocol that lists network interfaces. Other families
// and protocols get the error of a kernel that was built without them.
func socketRule(options Options) code {
	permit := allow
	if options.Host != nil {
		permit = mediateOrFail(unix.EACCES)
	}
	noSuchProtocol := fail(unix.EPROTONOSUPPORT)

	var killRawType, killPacketFamily code
	if options.KillOnRawSocket {
		fatal := kill
		if options.ReportRefusals {
			fatal = code{notify(killBit | uint32(unix.EPERM))}
		}
		killRawType = ifOneOf([]uint32{unix.SOCK_RAW, unix.SOCK_PACKET}, fatal)
		killPacketFamily = ifEqual(unix.AF_PACKET, fatal)
	}

	tcpOrUDP := join(loadArg(2), ifOneOf([]uint32{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP}, permit), noSuchProtocol)
	internet := join(
		loadSocketType(),
		ifOneOf([]uint32{unix.SOCK_STREAM, unix.SOCK_DGRAM}, tcpOrUDP),
		killRawType,
		refuse,
	)
	netlink := join(loadArg(2), ifEqual(unix.NETLINK_ROUTE, permit), noSuchProtocol)
	return join(
		loadArg(0),
		ifEqual(unix.AF_UNIX, unixSocketRule(options.Host, permit)),
		killPacketFamily,
		ifOneOf([]uint32{unix.AF_INET, unix.AF_INET6}, internet),
		ifEqual(unix.AF_NETLINK, netlink),
		fail(unix.EAFNOSUPPORT),
	)
}

func socketpairRule(options Options) code {
	return join(loadArg(0), ifEqual(unix.AF_UNIX, unixSocketRule(options.Host, allow)), fail(unix.EOPNOTSUPP))
}

// unixSocketRule allows any Unix socket if another wall keeps it from the host's. Otherwise it applies permit to the
// types that must connect first, and refuses datagram sockets, which can name an address in each message.
func unixSocketRule(host *Host, permit code) code {
	if host == nil || host.ClosesUnixSockets {
		return allow
	}
	return join(loadSocketType(), ifOneOf([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, permit), fail(unix.EACCES))
}

// loadSocketType loads the second argument of socket or socketpair, without flags such as SOCK_CLOEXEC.
func loadSocketType() code { return loadArgBits(1, socketTypeMask) }
