package seccomp

// allowedCalls lists the calls that pass with any arguments. A name that an architecture lacks is skipped there.
// A call that is in no list, and has no rule in arguments_linux.go, fails with EPERM.
var allowedCalls = []string{
	// These work on file descriptors that the process has open already.
	"read", "write", "readv", "writev", "pread64", "pwrite64", "preadv", "pwritev", "preadv2", "pwritev2",
	"lseek", "close", "close_range", "dup", "dup2", "dup3", "fcntl", "flock", "pipe", "pipe2",
	"sendfile", "splice", "tee", "vmsplice", "copy_file_range", "fadvise64", "readahead", "cachestat",
	"fsync", "fdatasync", "sync", "syncfs", "sync_file_range", "fallocate", "ftruncate",
	"io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents", "io_pgetevents",

	// These reach files by their paths, which the mounts and Landlock restrict.
	"open", "openat", "openat2", "creat", "truncate", "getdents", "getdents64", "getcwd", "chdir", "fchdir",
	"stat", "lstat", "fstat", "newfstatat", "fstatat", "statx", "statfs", "fstatfs",
	"access", "faccessat", "faccessat2", "readlink", "readlinkat", "umask",
	"mkdir", "mkdirat", "rmdir", "unlink", "unlinkat", "rename", "renameat", "renameat2",
	"link", "linkat", "symlink", "symlinkat", "mknod", "mknodat",
	"chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchown", "fchownat",
	"utime", "utimes", "futimesat", "utimensat",
	"getxattr", "lgetxattr", "fgetxattr", "getxattrat", "listxattr", "llistxattr", "flistxattr", "listxattrat",
	"setxattr", "lsetxattr", "fsetxattr", "setxattrat",
	"removexattr", "lremovexattr", "fremovexattr", "removexattrat",

	// These wait for events.
	"poll", "ppoll", "select", "pselect6", "eventfd", "eventfd2", "signalfd", "signalfd4",
	"epoll_create", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "epoll_pwait2",
	"inotify_init", "inotify_init1", "inotify_add_watch", "inotify_rm_watch",
	"futex", "futex_wait", "futex_wake", "futex_waitv", "futex_requeue",

	// These manage the process's own memory.
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "msync", "mincore", "mseal", "remap_file_pages",
	"mlock", "mlock2", "munlock", "mlockall", "munlockall", "membarrier", "memfd_create", "map_shadow_stack",
	"pkey_alloc", "pkey_free", "pkey_mprotect",
	"mbind", "get_mempolicy", "set_mempolicy", "set_mempolicy_home_node",

	// These start, end and schedule processes and threads.
	"fork", "vfork", "execve", "execveat", "exit", "exit_group", "wait4", "waitid",
	"getpid", "getppid", "gettid", "getpgid", "getpgrp", "setpgid", "getsid", "setsid",
	"set_tid_address", "set_robust_list", "get_robust_list", "rseq", "arch_prctl", "prctl",
	"getrlimit", "setrlimit", "prlimit64", "getrusage", "times", "getpriority", "ioprio_get", "getcpu",
	"sched_yield", "sched_getaffinity", "sched_setaffinity", "sched_getattr", "sched_setattr",
	"sched_getparam", "sched_setparam", "sched_getscheduler", "sched_setscheduler",
	"sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval",

	// Without capabilities, a process can set its user and groups only to what they are already.
	"getuid", "geteuid", "getresuid", "getgid", "getegid", "getresgid", "getgroups", "capget", "capset",
	"setuid", "setreuid", "setresuid", "setfsuid", "setgid", "setregid", "setresgid", "setfsgid", "setgroups",

	// Signals stay inside the sandbox, as only the command's own processes have a pid in its namespace.
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "rt_sigpending", "rt_sigsuspend", "rt_sigtimedwait",
	"rt_sigqueueinfo", "rt_tgsigqueueinfo", "sigaltstack", "tkill", "tgkill", "pause", "restart_syscall",
	"pidfd_open", "pidfd_send_signal",

	// Debuggers and sanitizers need these. Landlock keeps them from processes outside the sandbox.
	"ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "kcmp", "uretprobe",

	// These read clocks, set timers and ask about the machine.
	"time", "gettimeofday", "clock_gettime", "clock_getres", "nanosleep", "clock_nanosleep",
	"alarm", "getitimer", "setitimer", "timerfd_create", "timerfd_gettime", "timerfd_settime",
	"timer_create", "timer_delete", "timer_gettime", "timer_settime", "timer_getoverrun",
	"uname", "sysinfo", "getrandom",

	// These work on sockets, of which the process can create only some kinds.
	"bind", "listen", "accept", "accept4", "connect", "shutdown", "getsockname", "getpeername",
	"getsockopt", "setsockopt", "sendto", "sendmsg", "sendmmsg", "recvfrom", "recvmsg", "recvmmsg",

	// System V objects and POSIX message queues are private to the IPC namespace.
	"shmget", "shmat", "shmdt", "shmctl", "semget", "semop", "semtimedop", "semctl",
	"msgget", "msgsnd", "msgrcv", "msgctl",
	"mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive", "mq_notify", "mq_getsetattr",

	// A command may confine itself further.
	"landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",
}

// absentCalls lists the refused calls that fail with ENOSYS, as unknown ones do, because their users then fall back
// to something that is allowed.
var absentCalls = []string{
	// The flags of clone3 are in memory, where a filter cannot look.
	"clone3",
	// The operations that are submitted to an io_uring bypass the filter.
	"io_uring_setup", "io_uring_enter", "io_uring_register",
	// No namespace separates the kernel's keyrings from the host's.
	"keyctl", "add_key", "request_key",
	"statmount", "listmount", "name_to_handle_at", "memfd_secret",
}
