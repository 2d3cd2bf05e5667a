package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"cordon/test/kernels/plan"
)

var emulators = map[string]struct{ program, machine, cpu, console string }{
	"amd64": {"qemu-system-x86_64", "q35", "qemu64", "ttyS0"},
	"arm64": {"qemu-system-aarch64", "virt", "cortex-a72", "ttyAMA0"},
}

// boot runs a guest until it powers off, panics or has been silent for too long.
func boot(ctx context.Context, s scenario, image, disk string, silence time.Duration, console io.Writer) error {
	e := emulators[s.kernel.arch]
	// Cloud kernels have NVMe and ext4 built in, so they need no initramfs. With loglevel=1 the kernel prints only when
	// it dies; any other message could land in the middle of a test's line.
	options := []string{
		"root=/dev/nvme0n1 rootwait rw", "init=" + plan.Init, "console=" + e.console,
		"loglevel=1 oops=panic panic=-1",
		// These are slow under emulation, and no test depends on them.
		"mitigations=off init_on_alloc=0 cryptomgr.notests no_timer_check",
	}
	if s.setup.NoLandlock {
		options = append(options, "lsm=yama")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() {
		cancel(fmt.Errorf("the guest hangs: it printed nothing for %v", silence))
	})
	defer watchdog.Stop()

	cmd := exec.CommandContext(ctx, e.program,
		"-machine", e.machine, "-cpu", e.cpu, "-accel", "tcg", "-smp", "2", "-m", "4G",
		"-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-drive", "if=none,id=root,format=raw,cache=unsafe,file="+strings.ReplaceAll(disk, ",", ",,"),
		"-device", "nvme,drive=root,serial=root",
		"-kernel", image, "-append", strings.Join(options, " "))
	cmd.Stdout = activityWriter{console, func() { watchdog.Reset(silence) }}
	var complaints strings.Builder
	cmd.Stderr = &complaints
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); err != nil {
		return errors.Join(context.Cause(ctx), fmt.Errorf("%s: %w %s", e.program, err, complaints.String()))
	}
	return nil
}

// An activityWriter calls alive on each write.
type activityWriter struct {
	io.Writer
	alive func()
}

func (w activityWriter) Write(data []byte) (int, error) {
	w.alive()
	return w.Writer.Write(data)
}
