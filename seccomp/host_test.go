//go:build linux

package seccomp

import (
	"testing"

	"golang.org/x/sys/unix"
)

// Whatever Landlock closes, a host's filter lets no call reach the kernel that the plain one refuses.
func TestAHostsFilterOnlyNarrows(t *testing.T) {
	for name, table := range tables {
		plain := simulate(t, compile(table, Options{}))
		calls := everyCall(table)
		for _, c := range argumentCases() {
			calls = append(calls, named(table, c.name, c.args))
		}
		for _, host := range []Host{{}, {ClosesTruncation: true}, {true, true, true, false}, {true, true, true, true}} {
			run := simulate(t, compile(table, Options{Host: &host}))
			for _, c := range calls {
				got := run(c)
				mayPass := fallbackFor(got) == retAllow || got&mediatedBit != 0
				if mayPass && plain(c) != retAllow {
					t.Errorf("%s with %+v: call %d%#x gives %#x", name, host, c.number, c.args, got)
				}
			}
		}
	}
}

func TestAHostsArguments(t *testing.T) {
	const heard = unix.SECCOMP_RET_USER_NOTIF | mediatedBit
	fails := func(errno unix.Errno) uint32 { return retErrno | uint32(errno) }
	for name, table := range tables {
		options := Options{Host: &Host{}, RefuseDebugging: true, FixAffinity: true, KillOnRawSocket: true}
		run := simulate(t, compile(table, options))
		for _, c := range []struct {
			name string
			args [6]uint64
			want uint32
		}{
			{"socket", [6]uint64{unix.AF_INET, unix.SOCK_STREAM}, heard | uint32(unix.EACCES)},
			{"socket", [6]uint64{unix.AF_NETLINK, unix.SOCK_RAW}, heard | uint32(unix.EACCES)},
			{"socket", [6]uint64{unix.AF_UNIX, unix.SOCK_SEQPACKET | unix.SOCK_CLOEXEC}, heard | uint32(unix.EACCES)},
			{"socket", [6]uint64{unix.AF_UNIX, unix.SOCK_DGRAM}, fails(unix.EACCES)},
			{"socket", [6]uint64{unix.AF_INET6, unix.SOCK_RAW}, unix.SECCOMP_RET_KILL_PROCESS},
			{"socket", [6]uint64{unix.AF_PACKET, unix.SOCK_DGRAM}, unix.SECCOMP_RET_KILL_PROCESS},
			// The kernel takes SOCK_RAW for SOCK_DGRAM here.
			{"socketpair", [6]uint64{unix.AF_UNIX, unix.SOCK_RAW}, fails(unix.EACCES)},
			{"socketpair", [6]uint64{unix.AF_UNIX, unix.SOCK_STREAM}, retAllow},
			{"sendto", [6]uint64{3: unix.MSG_FASTOPEN}, fails(unix.EOPNOTSUPP)},
			{"sendmsg", [6]uint64{2: unix.MSG_FASTOPEN}, fails(unix.EOPNOTSUPP)},
			{"sendmmsg", [6]uint64{3: unix.MSG_FASTOPEN}, fails(unix.EOPNOTSUPP)},
			{"setsockopt", [6]uint64{0, unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT}, fails(unix.ENOPROTOOPT)},
			{"setsockopt", [6]uint64{0, unix.IPPROTO_TCP, unix.TCP_NODELAY}, retAllow},
			{"openat", [6]uint64{2: unix.O_ACCMODE}, fails(unix.EACCES)},
			{"openat", [6]uint64{2: unix.O_TRUNC}, fails(unix.EACCES)},
			{"openat", [6]uint64{2: unix.O_TRUNC | unix.O_WRONLY}, retAllow},
			{"ioctl", [6]uint64{1: unix.FS_IOC_SETFLAGS}, fails(unix.EPERM)},
			{"ioctl", [6]uint64{1: 0x40086604}, fails(unix.EPERM)}, // With this, ext4 sets a file's version.
			{"ioctl", [6]uint64{1: unix.FS_IOC_GETFLAGS}, retAllow},
			{"ioctl", [6]uint64{1: unix.FICLONE}, retAllow},
			{"ioctl", [6]uint64{1: ioctlSetOwner}, fails(unix.EPERM)},
			{"fcntl", [6]uint64{1: unix.F_SETOWN_EX}, fails(unix.EPERM)},
			{"kill", [6]uint64{1<<64 - 1}, heard | uint32(unix.EPERM)},
			{"prlimit64", [6]uint64{0}, retAllow},
			{"prlimit64", [6]uint64{7}, heard | uint32(unix.EPERM)},
			{"setpriority", [6]uint64{unix.PRIO_USER}, fails(unix.EPERM)},
			{"sched_setaffinity", [6]uint64{}, fails(unix.EPERM)},
			{"ptrace", [6]uint64{}, fails(unix.EPERM)},
		} {
			for _, high := range []uint64{0, 0xdead << 32} {
				for i := range c.args {
					c.args[i] |= high
				}
				if got := run(named(table, c.name, c.args)); got != c.want {
					t.Errorf("%s %s%#x: got %#x, want %#x", name, c.name, c.args, got, c.want)
				}
			}
		}
	}
}
