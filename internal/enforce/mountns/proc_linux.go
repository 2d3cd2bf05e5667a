package mountns

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// ProcPath is where the command's /proc is mounted at first. It is later moved into the view.
const ProcPath = stage + "/processes"

// kernelSecrets are the entries of /proc that root may read without a capability.
var kernelSecrets = []string{"keys", "kpageflags", "kpagecount", "kpagecgroup", "slabinfo", "vmallocinfo", "timer_list"}

// Proc mounts the /proc of the pid namespace that it runs in, after [Stage].
func Proc() []spawn.Step {
	return spawn.For("mount /proc", mkdir(ProcPath, 0o755),
		mount("proc", ProcPath, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
}

// ProbeAttributes changes nothing, as the /proc of [Proc] has these attributes already. It fails where mount_setattr
// is refused, which [FreezeProc] and the view need.
func ProbeAttributes() []spawn.Step {
	return spawn.For("close the kernel's part of /proc",
		setAttributes(spawn.Int(unix.AT_FDCWD), spawn.String(ProcPath), 0, writable))
}

// FreezeProc makes the named entries of that /proc read-only, and masks those that hold secrets.
// Each entry gets a mount of its own. All mounts are then made read-only, and /proc itself writable again.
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
		// Even an ordinary user can read this entry, which names the keys in that user's keyrings.
		steps = append(steps, mount(closedFile, ProcPath+"/keys", "", unix.MS_BIND, "").Tolerate(unix.ENOENT))
	}
	here, proc := spawn.Int(unix.AT_FDCWD), spawn.String(ProcPath)
	return spawn.For("close the kernel's part of /proc", append(steps,
		setAttributes(here, proc, unix.AT_RECURSIVE, readOnly),
		setAttributes(here, proc, 0, spawn.Ref("rw", unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})))...)
}

// KernelEntries lists the entries of /proc that are neither a process nor a symlink, such as sys. They are shared with
// the host, and root needs no capability to change the settings in them, or their modes.
func KernelEntries() ([]string, error) {
	names, err := entriesBeforeProcesses()
	if err != nil {
		return nil, fmt.Errorf("cannot list /proc: %w", err)
	}
	if !slices.Contains(names, "sys") {
		return nil, errors.New("cannot tell which parts of /proc to close to root, as this one does not show them")
	}
	return names, nil
}

// entriesBeforeProcesses reads /proc up to the first process, as the kernel lists those last, and leaves out symlinks.
// The kernel makes an inode for each process that fits in the buffer, so os.ReadDir's large one would be slow.
func entriesBeforeProcesses() (names []string, err error) {
	proc, err := unix.Open("/proc", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(proc)

	// These are offsets in struct linux_dirent64.
	const lengthAt, typeAt, nameAt = 16, 18, 19
	buffer := make([]byte, 512)
	for {
		n, err := unix.Getdents(proc, buffer)
		if err != nil || n == 0 {
			return names, err
		}
		for entry := buffer[:n]; len(entry) > 0; entry = entry[binary.NativeEndian.Uint16(entry[lengthAt:]):] {
			name := unix.ByteSliceToString(entry[nameAt:])
			if name[0] >= '0' && name[0] <= '9' {
				return names, nil
			}
			if entry[typeAt] != unix.DT_LNK && name != "." && name != ".." {
				names = append(names, name)
			}
		}
	}
}
