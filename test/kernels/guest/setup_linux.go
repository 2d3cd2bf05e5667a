package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"cordon/test/kernels/plan"
)

func setUp(setup plan.Setup) error {
	steps := []func() error{mountAll, linkDescriptors, raiseLoopback, setSysctlsAndLimits}
	if setup.DelegatedCgroup {
		steps = append(steps, delegateCgroup)
	}
	if setup.NoUserNamespaces {
		steps = append(steps, func() error { return write("/proc/sys/user/max_user_namespaces", "0") })
	}
	if setup.DockerFilter {
		steps = append(steps, filterLikeDocker)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// mountAll mounts what systemd would. /tmp stays on the disk.
func mountAll() error {
	const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	for _, m := range []struct {
		kind, path string
		flags      uintptr
		options    string
	}{
		{"proc", "/proc", inert, ""},
		{"sysfs", "/sys", inert, ""},
		{"cgroup2", cgroupRoot, inert, "nsdelegate,memory_recursiveprot"},
		{"devtmpfs", "/dev", unix.MS_NOSUID, "mode=755"},
		{"devpts", "/dev/pts", unix.MS_NOSUID | unix.MS_NOEXEC, "gid=5,mode=620"},
		{"tmpfs", "/dev/shm", unix.MS_NOSUID | unix.MS_NODEV, ""},
		{"tmpfs", "/run", inert, "mode=755"},
		{"tmpfs", "/run/lock", inert, ""},
	} {
		if err := os.MkdirAll(m.path, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.kind, m.path, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mount %s: %w", m.path, err)
		}
	}
	return os.NewSyscallError("share the mounts", unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""))
}

func linkDescriptors() error {
	return errors.Join(
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("/proc/self/fd/0", "/dev/stdin"),
		os.Symlink("/proc/self/fd/1", "/dev/stdout"),
		os.Symlink("/proc/self/fd/2", "/dev/stderr"))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("raise the loopback", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// setSysctlsAndLimits sets what Ubuntu and systemd set, where the kernel's default differs.
func setSysctlsAndLimits() error {
	return errors.Join(
		write("/proc/sys/kernel/hostname", "localhost"),
		write("/proc/sys/kernel/yama/ptrace_scope", "1"),
		write("/proc/sys/kernel/pid_max", "4194304"),
		unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 1024, Max: 524288}))
}

func write(path, value string) error { return os.WriteFile(path, []byte(value), 0o644) }
