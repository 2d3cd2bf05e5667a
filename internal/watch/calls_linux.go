package watch

import (
	"encoding/binary"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
)

// A watched is a system call, and what to make of it.
type watched struct {
	name   string
	level  policy.Watch
	onlyIf condition
	handle func(*process)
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

// calls lists both architectures' names. Calls on a descriptor are left out: opening it was seen.
var calls = []watched{
	{name: "execve", level: policy.WatchLight, handle: func(p *process) { p.execute(first, 1) }},
	{name: "execveat", level: policy.WatchLight, handle: func(p *process) { p.execute(at0, 2) }},
	{name: "connect", level: policy.WatchLight, handle: (*process).connect},

	{"open", policy.WatchFull, condition{1, writingFlags}, func(p *process) { p.open(first, p.Args[1]) }},
	{"openat", policy.WatchFull, condition{2, writingFlags}, func(p *process) { p.open(at0, p.Args[2]) }},
	{name: "openat2", level: policy.WatchFull, handle: (*process).openHow},
	changes("creat", ledger.Create, first, always),
	changes("truncate", ledger.Write, first, always),

	changes("mkdir", ledger.MakeFolder, first, never), changes("mkdirat", ledger.MakeFolder, at0, never),
	changes("mknod", ledger.Make, first, never), changes("mknodat", ledger.Make, at0, never),
	changes("symlink", ledger.Make, second, never), changes("symlinkat", ledger.Make, at1, never),
	links("link", first, second), links("linkat", at0, at2),
	changes("unlink", ledger.Remove, first, never), changes("unlinkat", ledger.Remove, at0, never),
	changes("rmdir", ledger.Remove, first, never),
	renames("rename", first, second), renames("renameat", at0, at2), renames("renameat2", at0, at2),

	chmods("chmod", first), chmods("fchmodat", at0),
	changes("fchmodat2", ledger.Adjust, at0, unlessFlagIn(3)),
	changes("chown", ledger.Adjust, first, always), changes("lchown", ledger.Adjust, first, never),
	changes("fchownat", ledger.Adjust, at0, unlessFlagIn(4)),
	changes("utime", ledger.Adjust, first, always), changes("utimes", ledger.Adjust, first, always),
	changes("futimesat", ledger.Adjust, at0, always),
	// Without a path it is futimens, which tar calls for every file.
	{"utimensat", policy.WatchFull, condition{1, 1<<32 - 1}, (*process).setTimes},
	changes("setxattr", ledger.Adjust, first, always), changes("lsetxattr", ledger.Adjust, first, never),
	changes("setxattrat", ledger.Adjust, at0, unlessFlagIn(2)),
	changes("removexattr", ledger.Adjust, first, always), changes("lremovexattr", ledger.Adjust, first, never),
	changes("removexattrat", ledger.Adjust, at0, unlessFlagIn(2)),

	// Many programs look first, and give up without opening.
	looks("stat", first, always), looks("lstat", first, never), looks("newfstatat", at0, unlessFlagIn(3)),
	looks("fstatat", at0, unlessFlagIn(3)), looks("statx", at0, unlessFlagIn(2)), looks("chdir", first, always),
	looks("access", first, always), looks("faccessat", at0, always), looks("faccessat2", at0, unlessFlagIn(3)),
}

func changes(call string, change ledger.Change, path name, follows following) watched {
	return watched{name: call, level: policy.WatchFull, handle: func(p *process) {
		if at, ok := p.place(path, follows(&p.Args)); ok {
			p.change(change, at)
		}
	}}
}

func renames(call string, source, target name) watched {
	return watched{name: call, level: policy.WatchFull, handle: func(p *process) {
		from, fromOK := p.place(source, false)
		// mv first tries whether its target is free, and then moves into the folder.
		keepsTarget := call == "renameat2" && p.Args[4]&unix.RENAME_NOREPLACE != 0
		if to, ok := p.place(target, false); ok && fromOK && (!keepsTarget || !to.Exists) {
			p.rename(from, to, call == "renameat2" && p.Args[4]&unix.RENAME_EXCHANGE != 0)
		}
	}}
}

func chmods(call string, path name) watched {
	return watched{name: call, level: policy.WatchFull, handle: func(p *process) {
		if at, ok := p.place(path, true); ok && p.obey(p.guard.Chmod(at, uint32(p.Args[path.path+1])), ledger.Adjust) {
			p.ledger.Changed(p, ledger.Adjust, at)
		}
	}}
}

func links(call string, source, target name) watched {
	return watched{name: call, level: policy.WatchFull, handle: func(p *process) {
		from, fromOK := p.linkSource(source, call == "linkat")
		if to, ok := p.place(target, false); ok && (!fromOK || p.obey(p.guard.Link(from, to), ledger.Write)) {
			p.change(ledger.Make, to)
		}
	}}
}

func (p *process) linkSource(source name, hasFlags bool) (ledger.Place, bool) {
	if !hasFlags || p.Args[4]&unix.AT_EMPTY_PATH == 0 || string(p.read(p.Args[source.path], 1)) != "\x00" {
		return p.place(source, hasFlags && p.Args[4]&unix.AT_SYMLINK_FOLLOW != 0)
	}
	path, ok := p.absolute(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(int32(p.Args[source.dir]))))
	if !ok {
		return ledger.Place{}, false
	}
	return p.find(path, true), true
}

func looks(call string, path name, follows following) watched {
	return watched{name: call, level: policy.WatchReads, handle: func(p *process) {
		if at, ok := p.place(path, follows(&p.Args)); ok {
			p.ledger.Read(p, at, false)
		}
	}}
}

func (p *process) open(n name, flags uint64) {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	reads := flags&writingFlags == 0 || flags&unix.O_PATH != 0
	if p.changes = !reads; reads && p.level < policy.WatchReads || flags&unix.O_TMPFILE == unix.O_TMPFILE {
		return
	}
	dir, path := p.spelled(n)
	if strings.HasSuffix(path, "/") {
		flags &^= exclusive // no file can be made by such a name
	}
	if path != "" && !reads && flags&exclusive == exclusive && p.mediator == nil {
		p.create(dir, path)
		return
	}
	path, ok := p.absolute(dir, path)
	if !ok {
		return
	}
	isNew := flags&exclusive == exclusive
	switch at := p.find(path, flags&unix.O_NOFOLLOW == 0 && !isNew); {
	case reads:
		p.ledger.Read(p, at, flags&(unix.O_PATH|unix.O_DIRECTORY) == 0)
	case isNew && at.Exists:
	case flags&unix.O_CREAT != 0:
		p.change(ledger.Create, at)
	default:
		p.change(ledger.Write, at)
	}
}

// openHow is openat2, whose flags begin a struct open_how.
func (p *process) openHow() {
	if how := p.read(p.Args[2], 8); len(how) == 8 {
		p.open(at0, binary.NativeEndian.Uint64(how))
	}
}

func (p *process) execute(program name, argv int) {
	if p.guard.Executing() != nil {
		p.Skip(unix.EACCES)
		return
	}
	path, ok := p.absolute(p.spelled(program))
	if !ok || !p.ledger.Finds(p, path) {
		return
	}
	// From here on the process is the program that it is about to become.
	dir := p.folder(unix.AT_FDCWD)
	if p.argv = p.strings(p.Args[argv]); !p.ledger.MayRun(p, path) {
		p.Skip(unix.EACCES)
		return
	}
	if p.ledger.Ran(filepath.Clean(path)); len(p.argv) > 1 && dir != "" && p.Waiting() {
		p.ledger.Passed(p, dir)
	}
}
