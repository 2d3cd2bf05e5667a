package rootfs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

// Go cannot run code between fork and execve. So a [Root] starts the test binary again, with a setup in this variable.
// That child mounts the root, enters it, and executes its own arguments.
const setupVariable = "CORDON_TEST_ROOTFS"

// A setup tells the child what to mount.
type setup struct {
	Root  string
	Binds []bind
}

// A bind is a bind mount. Source is a path of the host, and Target one inside the root.
type bind struct{ Source, Target string }

// Main is [world.Main] for a suite that uses this package.
func Main(m *testing.M) int {
	encoded := os.Getenv(setupVariable)
	if encoded == "" {
		return world.Main(m)
	}
	err := execInRoot(encoded, os.Args[1:])
	fmt.Fprintln(os.Stderr, "cannot run in the made-up root:", err)
	// As with cordon, this status says that the command never started.
	return 125
}

// execInRoot returns only on failure.
func execInRoot(encoded string, argv []string) error {
	// Capabilities belong to a thread, so the thread that drops them must be the one that calls execve.
	runtime.LockOSThread()
	var s setup
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	if err := s.enter(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("drop the ambient capabilities: %w", err)
	}
	if err := os.Unsetenv(setupVariable); err != nil {
		return err
	}
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	return unix.Exec(program, argv, os.Environ())
}

// enter switches to the root. chroot would not do, because a chrooted process may not create a user namespace.
func (s setup) enter() error {
	// pivot_root requires the new root to be a mount.
	if err := unix.Mount(s.Root, s.Root, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount the root: %w", err)
	}
	for _, b := range s.Binds {
		if err := unix.Mount(b.Source, filepath.Join(s.Root, b.Target), "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return fmt.Errorf("mount %s: %w", b.Target, err)
		}
	}
	if err := os.Chdir(s.Root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detach the old root: %w", err)
	}
	return os.Chdir(Project)
}
