package mountns

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/spawn"
)

// ownProc is where the command's /proc waits for the view.
const ownProc = stage + "/processes"

// Proc mounts the /proc of the pid namespace that it runs in, after [Stage] and
// before [View]. The entries in frozen become read-only.
func Proc(frozen []string) []spawn.Step {
	steps := spawn.For("mount /proc", mkdir(ownProc, 0o755),
		mount("proc", ownProc, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
	for _, name := range frozen {
		path := ownProc + "/" + name
		steps = append(steps, spawn.For("make /proc/"+name+" read-only",
			mount(path, path, "", unix.MS_BIND, ""),
			restrict(spawn.Int(unix.AT_FDCWD), spawn.String(path), 0, readOnly))...)
	}
	return steps
}

// KernelEntries lists what in /proc is not a process. Those are shared with the
// host, and root needs no capability to change their settings or their modes.
func KernelEntries() ([]string, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	var names []string
	for {
		entries, err := proc.ReadDir(1)
		if err != nil {
			return nil, fmt.Errorf("cannot list /proc: %w", err)
		}
		// The processes come last.
		if name := entries[0].Name(); name[0] >= '0' && name[0] <= '9' {
			break
		} else if entries[0].Type()&os.ModeSymlink == 0 {
			names = append(names, name)
		}
	}
	if !slices.Contains(names, "sys") {
		return nil, errors.New("cannot tell which parts of /proc to close to root, as this one does not show them")
	}
	return names, nil
}
