package seccomp

import (
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// A Host says that no namespace parts the process from the host's network,
// processes and files, and which ways there Landlock closes by itself.
//
// The filter closes the rest. A call that is harmless or not by what a filter
// cannot see is mediated: the listener decides it, or makes it in the caller's place.
type Host struct{ ClosesTruncation, ClosesDevices, ClosesSignals, ClosesUnixSockets bool }

// Values that golang.org/x/sys/unix does not name.
const (
	ioprioWhoProcess = 1
	setOwner         = 0x8901     // FIOSETOWN
	mapExtents       = 0xc020660b // FS_IOC_FIEMAP
)

// pretend succeeds, and does nothing.
var pretend = fail(0)

// decided returns the calls whose verdict is another on a host.
func (h *Host) decided(options Options) map[string]code {
	verdicts := map[string]code{
		"connect": mediate(unix.EACCES), "bind": mediate(0), "listen": mediate(0),
		"setpriority": slices.Concat(load(0), ifOneOf(ownOrMediated(1), unix.PRIO_PROCESS), refuse),
		"ioprio_set":  slices.Concat(load(0), ifOneOf(ownOrMediated(1), ioprioWhoProcess), refuse),
	}
	all := func(verdict code, names ...string) {
		for _, name := range names {
			verdicts[name] = verdict
		}
	}
	all(ownOrMediated(0), "prlimit64", "sched_setattr", "sched_setparam", "sched_setscheduler")
	// Landlock governs none of these.
	all(mediate(0), "chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchown", "fchownat", "utime", "utimes", "futimesat", "utimensat",
		"setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr")
	all(mediate(unix.ENOSYS), "shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl")
	all(noSuch, "setxattrat", "removexattrat", "mq_open", "mq_unlink")

	if !options.FixAffinity {
		verdicts["sched_setaffinity"] = ownOrMediated(0)
	}
	if !h.ClosesTruncation {
		verdicts["truncate"] = mediate(unix.EPERM)
	}
	if !h.ClosesDevices {
		verdicts["openat2"] = noSuch // its flags are in memory
	}
	if h.ClosesUnixSockets {
		verdicts["connect"] = mediate(0)
	}
	if !h.ClosesSignals {
		const everyone = 1<<32 - 1
		sweeping := []uint32{everyone}
		if options.RefuseGroupKill {
			sweeping = append(sweeping, 0)
		}
		verdicts["kill"] = slices.Concat(load(0), ifOneOf(mediate(unix.EPERM), sweeping...), mediate(0))
		all(mediate(0), "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
		verdicts["pidfd_send_signal"] = noSuch // another thread could swap the descriptor
		verdicts["fcntl"] = slices.Concat(load(1), ifOneOf(mediate(0), unix.F_SETOWN), ifOneOf(refuse, unix.F_SETOWN_EX), allow)
	}
	return verdicts
}

// ownOrMediated is for a call on a process, where 0 stands for the caller.
func ownOrMediated(pid uint32) code {
	return slices.Concat(load(pid), ifOneOf(allow, 0), mediate(unix.EPERM))
}

// screened returns the checks that come before a call's usual verdict.
func (h *Host) screened() map[string]code {
	// TCP Fast Open connects without connect.
	noFastOpen := func(flags uint32) code {
		return slices.Concat(load(flags), ifAnyBit(fail(unix.EOPNOTSUPP), unix.MSG_FASTOPEN))
	}
	option := func(name uint32, verdict code) code { return slices.Concat(load(2), ifOneOf(verdict, name), allow) }
	requests := readingRequests()
	if !h.ClosesSignals {
		requests = slices.Concat(load(1), ifOneOf(refuse, setOwner, unix.SIOCSPGRP), requests)
	}
	checks := map[string]code{
		"sendto": noFastOpen(3), "sendmsg": noFastOpen(2), "sendmmsg": noFastOpen(3),
		"setsockopt": slices.Concat(load(1),
			ifOneOf(option(unix.SO_REUSEPORT, pretend), unix.SOL_SOCKET), // or it could take a share of a host's server
			ifOneOf(option(unix.TCP_FASTOPEN_CONNECT, fail(unix.ENOPROTOOPT)), unix.IPPROTO_TCP)),
		"ioctl": requests,
		// The listener could not read the arguments of an undumpable process.
		"prctl": slices.Concat(load(0), ifOneOf(pretend, unix.PR_SET_DUMPABLE)),
	}
	if !h.ClosesDevices {
		// Landlock lets anything be opened for ioctl alone, and at first lets a reader truncate.
		opening := func(flags uint32) code {
			return slices.Concat(load(flags), code{bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: unix.O_ACCMODE | unix.O_TRUNC}},
				ifOneOf(fail(unix.EACCES), unix.O_ACCMODE, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC))
		}
		checks["open"], checks["openat"] = opening(1), opening(2)
	}
	return checks
}

// readingRequests refuses the ioctls by which file systems change a file that is open only for reading.
func readingRequests() code {
	const family, direction, reads = 0xff00, 3 << 30, 2 << 30
	const common, version, xfs, fat, btrfs, f2fs = 'f' << 8, 'v' << 8, 'X' << 8, 'r' << 8, 0x9400, 0xf500
	part := func(mask uint32) code {
		return slices.Concat(load(1), code{bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask}})
	}
	return slices.Concat(load(1), ifOneOf(allow, mapExtents, unix.FICLONE, unix.FICLONERANGE),
		part(family), ifOneOf(slices.Concat(part(direction), ifOneOf(allow, reads), refuse), common, version, xfs, fat, btrfs, f2fs))
}

// unixSocket gives verdict to the kinds that cannot name an address in each message.
func (h *Host) unixSocket(verdict code) code {
	if h == nil || h.ClosesUnixSockets {
		return allow
	}
	return slices.Concat(loadSocketType(), ifOneOf(verdict, unix.SOCK_STREAM, unix.SOCK_SEQPACKET), fail(unix.EACCES))
}
