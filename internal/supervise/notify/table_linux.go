package notify

import (
	"iter"
	"slices"
)

// An Op is what a system call does. Calls that differ only in how they take their arguments have the same Op.
type Op uint8

// These are the operations. Each comment lists the operands, which are the arguments that [Call.Operand] returns.
const (
	// Unknown is the Op of a call that is not in the table. Only a refused call can have it.
	Unknown Op = iota

	// Execute starts a program. Its operand is the argv.
	Execute
	// Open opens a file. Its operand is the mode of a new file.
	Open
	// OpenHow opens a file by a struct open_how, which is its operand.
	OpenHow
	// Create creates a file or empties it. Its operand is the mode of a new file.
	Create
	// Truncate sets the length of a file, which is its operand.
	Truncate
	// MakeDirectory creates a directory. Its operand is the mode.
	MakeDirectory
	// MakeNode creates a symlink or a special file. Its operand is the target of the one, or the mode of the other.
	MakeNode
	// Link creates a hard link.
	Link
	// Rename moves a file, or exchanges two.
	Rename
	// Unlink removes a file, or with AT_REMOVEDIR a directory.
	Unlink
	// RemoveDirectory removes a directory.
	RemoveDirectory
	// Inspect looks a file up without opening it.
	Inspect
	// List reads a directory. Its operands are the buffer and its size.
	List

	// SetMode sets a file's mode, which is its operand.
	SetMode
	// SetOwner sets a file's user and group, which are its operands.
	SetOwner
	// SetTimes sets a file's times, which [Call.Times] reads.
	SetTimes
	// SetAttribute sets an extended attribute. Its operands are the name, the value, its size and flags.
	SetAttribute
	// RemoveAttribute removes an extended attribute. Its operand is the name.
	RemoveAttribute

	// Socket creates a socket. Its operands are the family, the type and the protocol.
	Socket
	// Bind gives a socket an address, which [Call.SocketAddress] reads.
	Bind
	// ListenOn makes a socket accept connections. Its operand is the backlog.
	ListenOn
	// Connect connects a socket to an address, which [Call.SocketAddress] reads.
	Connect

	// Kill signals its target, which is a process or a process group. Its operand is the signal.
	Kill
	// AffectProcess signals its target, which is one process or thread, or changes its scheduling or its limits.
	AffectProcess
	// SetSignalOwner makes its target the process that is sent SIGIO for a file descriptor.
	SetSignalOwner
	// SetSignalAction installs a signal handler. Its operand is the struct sigaction.
	SetSignalAction

	// GetIPC finds or creates the System V object whose key is its target.
	GetIPC
	// ControlIPC applies a command, which is its operand, to the System V object whose id is its target.
	ControlIPC
	// UseIPC uses the System V object whose id is its target.
	UseIPC
)

// An IPCKind is a kind of System V object.
type IPCKind uint8

// These are the kinds of System V object.
const (
	SharedMemory IPCKind = iota + 1
	Semaphores
	MessageQueue
)

// An Arg is the position of an argument in a call. Its zero value means that the call has no such argument.
type Arg uint8

const (
	none Arg = iota
	arg0
	arg1
	arg2
	arg3
	arg4
)

// Index returns the argument's index in [Call.Args].
func (a Arg) Index() int { return int(a - arg0) }

// FileArgs says which arguments of a call name a file.
type FileArgs struct {
	// FD is the file descriptor of the directory at which a relative Path starts. If the call has no FD, that is the
	// working directory. If it has no Path, FD is the file itself.
	FD   Arg
	Path Arg
}

// IsDescriptorOnly reports whether the file is named by a file descriptor and never by a path, as for fchmod.
func (f FileArgs) IsDescriptorOnly() bool { return f.FD != none && f.Path == none }

// These are the ways in which calls name files. The digit is the index of the first argument that is involved.
var (
	path0 = FileArgs{Path: arg0}
	path1 = FileArgs{Path: arg1}
	at0   = FileArgs{FD: arg0, Path: arg1}
	at1   = FileArgs{FD: arg1, Path: arg2}
	at2   = FileArgs{FD: arg2, Path: arg3}
	fd0   = FileArgs{FD: arg0}
)

// A followRule says whether a call follows a symlink at the end of its path.
type followRule uint8

const (
	never followRule = iota
	always
	unlessFlag // The call follows it unless its flags have AT_SYMLINK_NOFOLLOW.
	ifFlag     // The call follows it if its flags have AT_SYMLINK_FOLLOW.
)

// A timeFormat is the C type in which a call takes a file's two times.
type timeFormat uint8

const (
	utimbuf  timeFormat = iota + 1 // It has seconds.
	timeval                        // It has seconds and microseconds.
	timespec                       // It has seconds and nanoseconds.
)

// A Signature is one row of the table: a system call, what it does, and which of its arguments is which.
type Signature struct {
	Name string
	Op   Op
	// File is the file or the socket that the call acts on.
	File FileArgs
	// NewFile is the name that a link or a rename creates. A symlink there is never followed.
	NewFile  FileArgs
	FlagsArg Arg
	// OperandsArg is the first operand. Any others come right after it.
	OperandsArg Arg
	// TargetArg is the process or the System V object that the call acts on.
	TargetArg Arg
	IPC       IPCKind

	follow followRule
	times  timeFormat
}

// table describes every call that a filter of cordon's traps or mediates. It has the names of both amd64 and arm64,
// on which calls of the same name take the same arguments.
//
// Package watch derives its traps from this table. The mediated calls are also named in seccomp/host_linux.go.
var table = []Signature{
	{Name: "execve", Op: Execute, File: path0, follow: always, OperandsArg: arg1},
	{Name: "execveat", Op: Execute, File: at0, follow: always, OperandsArg: arg2},

	// Whether these three follow a symlink depends on the flags that [Call.OpenFlags] returns.
	{Name: "open", Op: Open, File: path0, FlagsArg: arg1, OperandsArg: arg2},
	{Name: "openat", Op: Open, File: at0, FlagsArg: arg2, OperandsArg: arg3},
	{Name: "openat2", Op: OpenHow, File: at0, OperandsArg: arg2},

	{Name: "creat", Op: Create, File: path0, follow: always, OperandsArg: arg1},
	{Name: "truncate", Op: Truncate, File: path0, follow: always, OperandsArg: arg1},

	{Name: "mkdir", Op: MakeDirectory, File: path0, OperandsArg: arg1},
	{Name: "mkdirat", Op: MakeDirectory, File: at0, OperandsArg: arg2},
	{Name: "mknod", Op: MakeNode, File: path0, OperandsArg: arg1},
	{Name: "mknodat", Op: MakeNode, File: at0, OperandsArg: arg2},
	{Name: "symlink", Op: MakeNode, File: path1, OperandsArg: arg0},
	{Name: "symlinkat", Op: MakeNode, File: at1, OperandsArg: arg0},
	{Name: "link", Op: Link, File: path0, NewFile: path1},
	{Name: "linkat", Op: Link, File: at0, NewFile: at2, follow: ifFlag, FlagsArg: arg4},
	{Name: "unlink", Op: Unlink, File: path0},
	{Name: "unlinkat", Op: Unlink, File: at0, FlagsArg: arg2},
	{Name: "rmdir", Op: RemoveDirectory, File: path0},
	{Name: "rename", Op: Rename, File: path0, NewFile: path1},
	{Name: "renameat", Op: Rename, File: at0, NewFile: at2},
	{Name: "renameat2", Op: Rename, File: at0, NewFile: at2, FlagsArg: arg4},

	{Name: "chmod", Op: SetMode, File: path0, follow: always, OperandsArg: arg1},
	{Name: "fchmod", Op: SetMode, File: fd0, OperandsArg: arg1},
	{Name: "fchmodat", Op: SetMode, File: at0, follow: always, OperandsArg: arg2},
	{Name: "fchmodat2", Op: SetMode, File: at0, follow: unlessFlag, OperandsArg: arg2, FlagsArg: arg3},

	{Name: "chown", Op: SetOwner, File: path0, follow: always, OperandsArg: arg1},
	{Name: "lchown", Op: SetOwner, File: path0, OperandsArg: arg1},
	{Name: "fchown", Op: SetOwner, File: fd0, OperandsArg: arg1},
	{Name: "fchownat", Op: SetOwner, File: at0, follow: unlessFlag, OperandsArg: arg2, FlagsArg: arg4},

	{Name: "utime", Op: SetTimes, File: path0, follow: always, OperandsArg: arg1, times: utimbuf},
	{Name: "utimes", Op: SetTimes, File: path0, follow: always, OperandsArg: arg1, times: timeval},
	{Name: "futimesat", Op: SetTimes, File: at0, follow: always, OperandsArg: arg2, times: timeval},
	{
		Name: "utimensat", Op: SetTimes, File: at0, follow: unlessFlag, OperandsArg: arg2, FlagsArg: arg3,
		times: timespec,
	},

	// setxattrat has its operands in a struct. Nothing reads them, since it is never emulated.
	{Name: "setxattr", Op: SetAttribute, File: path0, follow: always, OperandsArg: arg1},
	{Name: "lsetxattr", Op: SetAttribute, File: path0, OperandsArg: arg1},
	{Name: "fsetxattr", Op: SetAttribute, File: fd0, OperandsArg: arg1},
	{Name: "setxattrat", Op: SetAttribute, File: at0, follow: unlessFlag, FlagsArg: arg2},
	{Name: "removexattr", Op: RemoveAttribute, File: path0, follow: always, OperandsArg: arg1},
	{Name: "lremovexattr", Op: RemoveAttribute, File: path0, OperandsArg: arg1},
	{Name: "fremovexattr", Op: RemoveAttribute, File: fd0, OperandsArg: arg1},
	{Name: "removexattrat", Op: RemoveAttribute, File: at0, follow: unlessFlag, FlagsArg: arg2, OperandsArg: arg3},

	{Name: "stat", Op: Inspect, File: path0, follow: always},
	{Name: "lstat", Op: Inspect, File: path0},
	{Name: "newfstatat", Op: Inspect, File: at0, follow: unlessFlag, FlagsArg: arg3},
	{Name: "fstatat", Op: Inspect, File: at0, follow: unlessFlag, FlagsArg: arg3},
	{Name: "statx", Op: Inspect, File: at0, follow: unlessFlag, FlagsArg: arg2},
	{Name: "access", Op: Inspect, File: path0, follow: always},
	{Name: "faccessat", Op: Inspect, File: at0, follow: always},
	{Name: "faccessat2", Op: Inspect, File: at0, follow: unlessFlag, FlagsArg: arg3},
	{Name: "chdir", Op: Inspect, File: path0, follow: always},

	{Name: "getdents64", Op: List, File: fd0, OperandsArg: arg1},

	{Name: "socket", Op: Socket, OperandsArg: arg0},
	{Name: "bind", Op: Bind, File: fd0, OperandsArg: arg1},
	{Name: "listen", Op: ListenOn, File: fd0, OperandsArg: arg1},
	{Name: "connect", Op: Connect, File: fd0, OperandsArg: arg1},

	{Name: "kill", Op: Kill, TargetArg: arg0, OperandsArg: arg1},
	{Name: "tkill", Op: AffectProcess, TargetArg: arg0},
	{Name: "tgkill", Op: AffectProcess, TargetArg: arg0},
	{Name: "rt_sigqueueinfo", Op: AffectProcess, TargetArg: arg0},
	{Name: "rt_tgsigqueueinfo", Op: AffectProcess, TargetArg: arg0},
	{Name: "prlimit64", Op: AffectProcess, TargetArg: arg0},
	{Name: "sched_setaffinity", Op: AffectProcess, TargetArg: arg0},
	{Name: "sched_setattr", Op: AffectProcess, TargetArg: arg0},
	{Name: "sched_setparam", Op: AffectProcess, TargetArg: arg0},
	{Name: "sched_setscheduler", Op: AffectProcess, TargetArg: arg0},
	// The filter mediates these two only for a single process, and fcntl only for F_SETOWN.
	{Name: "setpriority", Op: AffectProcess, TargetArg: arg1},
	{Name: "ioprio_set", Op: AffectProcess, TargetArg: arg1},
	{Name: "fcntl", Op: SetSignalOwner, TargetArg: arg2},
	{Name: "rt_sigaction", Op: SetSignalAction, OperandsArg: arg1},

	{Name: "shmget", Op: GetIPC, IPC: SharedMemory, TargetArg: arg0, FlagsArg: arg2},
	{Name: "shmctl", Op: ControlIPC, IPC: SharedMemory, TargetArg: arg0, OperandsArg: arg1},
	{Name: "shmat", Op: UseIPC, IPC: SharedMemory, TargetArg: arg0},
	{Name: "semget", Op: GetIPC, IPC: Semaphores, TargetArg: arg0, FlagsArg: arg2},
	{Name: "semctl", Op: ControlIPC, IPC: Semaphores, TargetArg: arg0, OperandsArg: arg2},
	{Name: "semop", Op: UseIPC, IPC: Semaphores, TargetArg: arg0},
	{Name: "semtimedop", Op: UseIPC, IPC: Semaphores, TargetArg: arg0},
	{Name: "msgget", Op: GetIPC, IPC: MessageQueue, TargetArg: arg0, FlagsArg: arg1},
	{Name: "msgctl", Op: ControlIPC, IPC: MessageQueue, TargetArg: arg0, OperandsArg: arg1},
	{Name: "msgsnd", Op: UseIPC, IPC: MessageQueue, TargetArg: arg0},
	{Name: "msgrcv", Op: UseIPC, IPC: MessageQueue, TargetArg: arg0},
}

// Signatures returns the rows of the table.
func Signatures() iter.Seq[Signature] { return slices.Values(table) }

// SignatureOf returns the table's row for a call. For a call that has none, only the name is set.
func SignatureOf(name string) Signature {
	for _, signature := range table {
		if signature.Name == name {
			return signature
		}
	}
	return Signature{Name: name}
}
