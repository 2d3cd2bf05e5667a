package seccomp

import "golang.org/x/sys/unix"

// A Host says that no namespace separates the process from the host's network, processes and files. Its fields say
// what this kernel's Landlock restricts by itself, and the filter restricts the rest.
//
// Whether some calls are harmless depends on what a filter cannot see, such as a path or whose process a pid is.
// Those calls are mediated: see [Notification].
type Host struct {
	// ClosesTruncation is set if Landlock governs truncating files.
	ClosesTruncation bool
	// ClosesDevices is set if Landlock governs ioctl on devices.
	ClosesDevices bool
	// ClosesSignals is set if Landlock keeps signals inside the sandbox.
	ClosesSignals bool
	// ClosesUnixSockets is set if Landlock governs connecting to Unix sockets by path.
	ClosesUnixSockets bool
}

// golang.org/x/sys/unix does not name these constants of the kernel.
const (
	ioprioWhoProcess = 1          // IOPRIO_WHO_PROCESS
	ioctlSetOwner    = 0x8901     // FIOSETOWN
	ioctlMapExtents  = 0xc020660b // FS_IOC_FIEMAP
)

// rules returns the rules that replace the usual ones for a process without namespaces.
//
// Each call that is mediated here needs a row in package notify's table and a handler in package emulate, whose tests
// check that the three agree.
func (h *Host) rules(options Options) map[string]code {
	rules := map[string]code{}
	h.addSocketRules(rules)
	h.addFileRules(rules)
	addSchedulingRules(rules, options)
	if !h.ClosesSignals {
		addSignalRules(rules, options)
	}

	// System V objects and POSIX message queues would be shared with the host.
	setRule(rules, mediateOrFail(unix.ENOSYS),
		"shmget", "shmat", "shmctl",
		"semget", "semop", "semtimedop", "semctl",
		"msgget", "msgsnd", "msgrcv", "msgctl")
	setRule(rules, notImplemented, "mq_open", "mq_unlink")
	return rules
}

func (h *Host) addSocketRules(rules map[string]code) {
	setRule(rules, mediateOrAllow(), "bind", "listen")
	if h.ClosesUnixSockets {
		rules["connect"] = mediateOrAllow()
	} else {
		rules["connect"] = mediateOrFail(unix.EACCES)
	}
}

func (h *Host) addFileRules(rules map[string]code) {
	// Landlock does not govern changes to a file's metadata.
	setRule(rules, mediateOrAllow(),
		"chmod", "fchmod", "fchmodat", "fchmodat2",
		"chown", "lchown", "fchown", "fchownat",
		"utime", "utimes", "futimesat", "utimensat",
		"setxattr", "lsetxattr", "fsetxattr",
		"removexattr", "lremovexattr", "fremovexattr")
	// These two are so new that their users fall back to the calls above.
	setRule(rules, notImplemented, "setxattrat", "removexattrat")

	if !h.ClosesTruncation {
		rules["truncate"] = mediateOrFail(unix.EPERM)
	}
	if !h.ClosesDevices {
		// The flags of openat2 are in memory, where [openFlagsCheck] cannot see them.
		rules["openat2"] = notImplemented
	}
}

// addSchedulingRules keeps the command from changing the priority or the limits of a process of the host's.
func addSchedulingRules(rules map[string]code, options Options) {
	rules["setpriority"] = join(loadArg(0), ifEqual(unix.PRIO_PROCESS, mediateUnlessSelf(1)), refuse)
	rules["ioprio_set"] = join(loadArg(0), ifEqual(ioprioWhoProcess, mediateUnlessSelf(1)), refuse)
	setRule(rules, mediateUnlessSelf(0), "prlimit64", "sched_setattr", "sched_setparam", "sched_setscheduler")
	if !options.FixAffinity {
		rules["sched_setaffinity"] = mediateUnlessSelf(0)
	}
}

// mediateUnlessSelf is the rule for a call that has a pid in this argument, where 0 stands for the caller.
func mediateUnlessSelf(pidArg uint32) code {
	return join(loadArg(pidArg), ifEqual(0, allow), mediateOrFail(unix.EPERM))
}

// addSignalRules keeps the command from signalling a process of the host's.
func addSignalRules(rules map[string]code, options Options) {
	// Without a listener, a kill that names one process passes, but not one that reaches many of the host's.
	const everyProcess = 1<<32 - 1 // This is a pid of -1.
	manyProcesses := []uint32{everyProcess}
	if options.RefuseGroupKill {
		manyProcesses = append(manyProcesses, 0)
	}
	rules["kill"] = join(loadArg(0), ifOneOf(manyProcesses, mediateOrFail(unix.EPERM)), mediateOrAllow())
	setRule(rules, mediateOrAllow(), "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")

	// Another thread could replace the pidfd after the listener has checked it.
	rules["pidfd_send_signal"] = notImplemented
	// The owner of a file descriptor is sent SIGIO. F_SETOWN_EX has that owner's pid in memory.
	rules["fcntl"] = join(
		loadArg(1),
		ifEqual(unix.F_SETOWN, mediateOrAllow()),
		ifEqual(unix.F_SETOWN_EX, refuse),
		allow,
	)
}

// checks returns the code that runs before a call's rule. Unlike a rule, a check may end without returning.
func (h *Host) checks() map[string]code {
	checks := map[string]code{
		"sendto":     fastOpenCheck(3),
		"sendmsg":    fastOpenCheck(2),
		"sendmmsg":   fastOpenCheck(3),
		"setsockopt": socketOptionCheck(),
		"ioctl":      fileSystemIoctlCheck(),
		// The listener could not read the arguments of a process that is not dumpable.
		"prctl": join(loadArg(0), ifEqual(unix.PR_SET_DUMPABLE, ignore)),
	}
	if !h.ClosesSignals {
		// These two requests do what F_SETOWN does, with the pid in memory.
		ownerCheck := join(loadArg(1), ifOneOf([]uint32{ioctlSetOwner, unix.SIOCSPGRP}, refuse))
		checks["ioctl"] = join(ownerCheck, checks["ioctl"])
	}
	if !h.ClosesDevices {
		checks["open"] = openFlagsCheck(1)
		checks["openat"] = openFlagsCheck(2)
	}
	return checks
}

// fastOpenCheck refuses TCP Fast Open, with which sending connects a socket without a call to connect.
func fastOpenCheck(flagsArg uint32) code {
	return join(loadArg(flagsArg), ifAnyBit(unix.MSG_FASTOPEN, fail(unix.EOPNOTSUPP)))
}

// socketOptionCheck refuses TCP Fast Open too. It also ignores SO_REUSEPORT, with which the command could take a share
// of the connections to a server of the host's.
func socketOptionCheck() code {
	socketLevel := join(loadArg(2), ifEqual(unix.SO_REUSEPORT, ignore), allow)
	tcpLevel := join(loadArg(2), ifEqual(unix.TCP_FASTOPEN_CONNECT, fail(unix.ENOPROTOOPT)), allow)
	return join(loadArg(1), ifEqual(unix.SOL_SOCKET, socketLevel), ifEqual(unix.IPPROTO_TCP, tcpLevel))
}

// openFlagsCheck refuses two ways of opening a file that an older Landlock does not govern. Access mode 3 opens any
// file for ioctl alone, and O_TRUNC empties a file that is opened only for reading.
func openFlagsCheck(flagsArg uint32) code {
	ungoverned := []uint32{unix.O_ACCMODE, unix.O_ACCMODE | unix.O_TRUNC, unix.O_RDONLY | unix.O_TRUNC}
	return join(loadArgBits(flagsArg, unix.O_ACCMODE|unix.O_TRUNC), ifOneOf(ungoverned, fail(unix.EACCES)))
}

// fileSystemIoctlCheck refuses the requests by which file systems change a file that is open only for reading.
// Of the request types that file systems use, it allows only the requests that are marked as reading.
func fileSystemIoctlCheck() code {
	const (
		typeMask      = 0xff00
		directionMask = 3 << 30
		directionRead = 2 << 30 // _IOC_READ

		generic = 'f' << 8
		version = 'v' << 8
		xfs     = 'X' << 8
		fat     = 'r' << 8
		btrfs   = 0x9400
		f2fs    = 0xf500
	)
	// cp needs these. The first changes nothing, and the others need a target that is open for writing.
	harmless := []uint32{ioctlMapExtents, unix.FICLONE, unix.FICLONERANGE}
	onlyReading := join(loadArgBits(1, directionMask), ifEqual(directionRead, allow), refuse)
	return join(
		loadArg(1),
		ifOneOf(harmless, allow),
		loadArgBits(1, typeMask),
		ifOneOf([]uint32{generic, version, xfs, fat, btrfs, f2fs}, onlyReading),
	)
}
