package notify

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A watched is a system call, and what to make of it.
type watched struct {
	name   string
	level  policy.Watch
	onlyIf condition
	// handle returns an error if it cannot tell what the call is about.
	handle func(*process) error
}

// A condition holds if an argument has one of bits set. The zero one always does.
type condition struct {
	argument int
	bits     uint32
}

// A name says which arguments of a call hold a path and the folder that it starts at.
type name struct{ dir, path int }

const workingDirectory = -1

var (
	first, second = name{workingDirectory, 0}, name{workingDirectory, 1}
	at0, at1, at2 = name{0, 1}, name{1, 2}, name{2, 3}
)

// A following says whether a call follows a symlink at the end of its path.
type following func(args *[6]uint64) bool

func always(*[6]uint64) bool { return true }
func never(*[6]uint64) bool  { return false }

func unlessFlagIn(argument int) following {
	return func(args *[6]uint64) bool { return args[argument]&unix.AT_SYMLINK_NOFOLLOW == 0 }
}

const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// executeBits are those of a mode that switch a hook on.
const executeBits = 0o111

// calls lists both architectures' names. Writing to a descriptor is left out, as opening it was seen.
var calls = []watched{
	{name: "execve", level: policy.WatchLight, handle: func(p *process) error { return p.execute(first, 1) }},
	{name: "execveat", level: policy.WatchLight, handle: func(p *process) error { return p.execute(at0, 2) }},
	{name: "connect", level: policy.WatchLight, handle: (*process).connect},

	opens("open", first), opens("openat", at0),
	onFiles("openat2", (*process).openHow),
	changes("creat", event.Create, first, always),
	changes("truncate", event.Write, first, always),

	onFiles("mkdir", func(p *process) error { return p.makeFolder(first) }),
	onFiles("mkdirat", func(p *process) error { return p.makeFolder(at0) }),
	changes("mknod", event.Make, first, never), changes("mknodat", event.Make, at0, never),
	changes("symlink", event.Make, second, never), changes("symlinkat", event.Make, at1, never),
	onFiles("link", func(p *process) error { return p.link(first, second, 0) }),
	onFiles("linkat", func(p *process) error { return p.link(at0, at2, p.Args[4]) }),
	removes("unlink", first), removes("unlinkat", at0), removes("rmdir", first),
	onFiles("rename", func(p *process) error { return p.rename(first, second, 0) }),
	onFiles("renameat", func(p *process) error { return p.rename(at0, at2, 0) }),
	onFiles("renameat2", func(p *process) error { return p.rename(at0, at2, p.Args[4]) }),

	adjusts("chmod", first, always, modeIn(1)), adjusts("fchmodat", at0, always, modeIn(2)),
	adjusts("fchmodat2", at0, unlessFlagIn(3), modeIn(2)),
	adjusts("chown", first, always, anyMetadata), adjusts("lchown", first, never, anyMetadata),
	adjusts("fchownat", at0, unlessFlagIn(4), anyMetadata),
	adjusts("utime", first, always, anyMetadata), adjusts("utimes", first, always, anyMetadata),
	adjusts("futimesat", at0, always, anyMetadata),
	// Without a path it is futimens, which tar calls for every file.
	adjusts("utimensat", at0, unlessFlagIn(3), anyMetadata).when(1, 1<<32-1),
	adjusts("setxattr", first, always, attribute), adjusts("lsetxattr", first, never, attribute),
	adjusts("setxattrat", at0, unlessFlagIn(2), attribute),
	adjusts("removexattr", first, always, anyMetadata), adjusts("lremovexattr", first, never, anyMetadata),
	adjusts("removexattrat", at0, unlessFlagIn(2), anyMetadata),
	// These two can make a hook executable through a descriptor that was opened only for reading.
	onFiles("fchmod", onDescriptor(modeIn(1))).when(1, executeBits),
	onFiles("fsetxattr", onDescriptor(attribute)),

	// Many programs look first, and give up without opening.
	looks("stat", first, always), looks("lstat", first, never), looks("newfstatat", at0, unlessFlagIn(3)),
	looks("fstatat", at0, unlessFlagIn(3)), looks("statx", at0, unlessFlagIn(2)), looks("chdir", first, always),
	looks("access", first, always), looks("faccessat", at0, always), looks("faccessat2", at0, unlessFlagIn(3)),
}

// when limits the watch to the calls that have one of bits set in an argument.
func (w watched) when(argument int, bits uint32) watched {
	w.onlyIf = condition{argument, bits}
	return w
}

// onFiles describes a call that changes files.
func onFiles(call string, handle func(*process) error) watched {
	return watched{name: call, level: policy.WatchFull, handle: handle}
}

// opens describes a call whose flags follow its path.
func opens(call string, path name) watched {
	flags := path.path + 1
	return onFiles(call, func(p *process) error { return p.open(path, p.Args[flags], false) }).when(flags, writingFlags)
}

func changes(call string, change event.Change, path name, follows following) watched {
	return onFiles(call, func(p *process) error {
		at, err := p.place(path, follows(&p.Args))
		if err == nil {
			p.change(change, at)
		}
		return err
	})
}

func removes(call string, path name) watched {
	return onFiles(call, func(p *process) error { return p.remove(path) })
}

func adjusts(call string, path name, follows following, check metadataCheck) watched {
	return onFiles(call, func(p *process) error { return p.adjust(path, follows(&p.Args), check) })
}

func looks(call string, path name, follows following) watched {
	return watched{name: call, level: policy.WatchReads, handle: func(p *process) error {
		at, err := p.place(path, follows(&p.Args))
		if err == nil {
			p.ledger.Read(p, at, false)
		}
		return err
	}}
}
