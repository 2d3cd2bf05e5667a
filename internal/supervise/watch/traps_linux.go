package watch

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/supervise/notify"
	"cordon/internal/supervise/restart"
	"cordon/seccomp"
)

// writingFlags are the flags with which opening a file can change it.
const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// Traps lists the allowed calls that a filter with a listener must send to it, at this level of the watch.
func Traps(level policy.Watch) []seccomp.Trap {
	var traps []seccomp.Trap
	for call := range notify.Signatures() {
		if isWatched(call, level) {
			traps = append(traps, trapFor(call, level))
		}
	}
	return append(traps, restart.Traps(seccomp.KernelListenerFlags())...)
}

// TrapsForHolding is [Traps] for a run that holds changes. It adds the calls that [watcher.followDirectory] and
// [watcher.hideRemoved] need, and with correctsListings those of [watcher.list].
func TrapsForHolding(level policy.Watch, correctsListings bool) []seccomp.Trap {
	traps := Traps(level)
	// If a signal could end the caller's wait, the entries that have been read for it would be lost.
	if correctsListings && seccomp.KernelListenerFlags()&unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0 {
		traps = append(traps, seccomp.Trap{Name: "getdents64"})
	}
	if level != policy.WatchFull {
		return traps
	}
	for i, trap := range traps {
		if notify.SignatureOf(trap.Name).Op == notify.Open {
			traps[i].Bits |= unix.O_PATH
		}
	}
	return append(traps, seccomp.Trap{Name: "chdir"})
}

// isWatched reports whether a level of the watch covers a call. No level covers writing to a file descriptor, since
// opening the file was seen.
func isWatched(call notify.Signature, level policy.Watch) bool {
	switch call.Op {
	case notify.Execute, notify.Connect:
		return level >= policy.WatchLight
	case notify.Open, notify.OpenHow, notify.Create, notify.Truncate,
		notify.MakeDirectory, notify.MakeNode, notify.Link, notify.Rename, notify.Unlink, notify.RemoveDirectory:
		return level >= policy.WatchFull
	case notify.SetMode, notify.SetAttribute:
		// These can make a hook executable, even through a descriptor that was opened only for reading.
		return level >= policy.WatchFull
	case notify.SetOwner, notify.SetTimes, notify.RemoveAttribute:
		return level >= policy.WatchFull && !call.File.IsDescriptorOnly()
	case notify.Inspect:
		// Many programs look for a file first, and give up without opening it.
		return level >= policy.WatchReads
	default:
		return false
	}
}

// trapFor returns the trap for a watched call. Unless reads are watched, it lets the filter pass the frequent uses of
// the call that are of no interest, since each notification costs time.
func trapFor(call notify.Signature, level policy.Watch) seccomp.Trap {
	const executeBits, anyBit = 0o111, 1<<32 - 1
	onlyWith := func(arg notify.Arg, bits uint32) seccomp.Trap {
		return seccomp.Trap{Name: call.Name, Argument: arg.Index(), Bits: bits}
	}
	switch {
	case level >= policy.WatchReads:
		return seccomp.Trap{Name: call.Name}
	case call.Op == notify.Open:
		return onlyWith(call.FlagsArg, writingFlags)
	case call.Name == "fchmod":
		return onlyWith(call.OperandsArg, executeBits)
	case call.Name == "utimensat":
		// With a null path this is futimens, which tar calls for every file.
		return onlyWith(call.File.Path, anyBit)
	default:
		return seccomp.Trap{Name: call.Name}
	}
}
