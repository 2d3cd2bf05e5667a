package mountns

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, fmt.Errorf("cannot list /proc: %w", err)
	}
	defer proc.Close()

	// The kernel lists the processes last, so the listing can stop at the first of them.
	var names []string
	for {
		entries, err := proc.ReadDir(1)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list /proc: %w", err)
		}
		name := entries[0].Name()
		if name[0] >= '0' && name[0] <= '9' {
			break
		}
		if entries[0].Type() != fs.ModeSymlink {
			names = append(names, name)
		}
	}
	if !slices.Contains(names, "sys") {
		return nil, errors.New("cannot tell which parts of /proc to close to root, as this one does not show them")
	}
	return names, nil
}
