package mountns

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// ProcPath is where the command's /proc waits for the view.
const ProcPath = stage + "/processes"

// kernelSecrets are the entries that root may read without a capability.
var kernelSecrets = []string{"keys", "kpageflags", "kpagecount", "kpagecgroup", "slabinfo", "vmallocinfo", "timer_list"}

// Proc mounts the /proc of the pid namespace that it runs in, after [Stage].
func Proc() []spawn.Step {
	return spawn.For("mount /proc", mkdir(ProcPath, 0o755),
		mount("proc", ProcPath, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
}

// FreezeProc makes entries of that /proc read-only, and masks its secrets.
func FreezeProc(frozen []string) []spawn.Step {
	steps := make([]spawn.Step, 0, len(frozen)+3)
	for _, name := range frozen {
		source, target := ProcPath+"/"+name, ProcPath+"/"+name
		if slices.Contains(kernelSecrets, name) {
			source = closedFile
		}
		steps = append(steps, mount(source, target, "", unix.MS_BIND, ""))
	}
	if len(frozen) == 0 {
		// It names the keys in the user's keyrings.
		steps = append(steps, mount(closedFile, ProcPath+"/keys", "", unix.MS_BIND, "").Tolerate(unix.ENOENT))
	}
	here, proc := spawn.Int(unix.AT_FDCWD), spawn.String(ProcPath)
	return spawn.For("close the kernel's part of /proc", append(steps,
		restrict(here, proc, unix.AT_RECURSIVE, readOnly),
		restrict(here, proc, 0, spawn.Ref("rw", unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})))...)
}

// KernelEntries lists what in /proc is not a process. Those are shared with the
// host, and root needs no capability to change their settings or their modes.
func KernelEntries() ([]string, error) {
	proc, err := unix.Open("/proc", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot list /proc: %w", err)
	}
	defer unix.Close(proc)

	// The processes come last, and listing them is slow. Hence the small buffer.
	const lengthAt, typeAt, nameAt = 16, 18, 19 // in struct linux_dirent64
	buffer := make([]byte, 512)
	var names []string
	for reachedProcesses := false; !reachedProcesses; {
		n, err := unix.Getdents(proc, buffer)
		if err != nil {
			return nil, fmt.Errorf("cannot list /proc: %w", err)
		}
		reachedProcesses = n == 0
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			switch name := unix.ByteSliceToString(rest[nameAt:]); {
			case name[0] >= '0' && name[0] <= '9':
				reachedProcesses = true
			case name[0] != '.' && rest[typeAt] != unix.DT_LNK:
				names = append(names, name)
			}
		}
	}
	if !slices.Contains(names, "sys") {
		return nil, errors.New("cannot tell which parts of /proc to close to root, as this one does not show them")
	}
	return names, nil
}
