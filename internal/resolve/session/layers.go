package session

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/store"
)

// cleanMarker is the file that says that a session's layers have survived a reboot whole.
//
// Overlays are mounted with the option "volatile", since unmounting any other kind syncs the whole disk. So after a
// crash a layer may hold half-written files. A run removes the marker before it mounts a layer, and the last run to
// leave writes it again, also without a sync. The kernel writes back the oldest data first, so if the marker has
// its content after a reboot, the files in the layers have theirs.
const cleanMarker = layersDir + "/settled"

// PrepareLayer makes the layer over the host's directory lower ready to be mounted. It returns [Layout.LayerFor].
func (s *Session) PrepareLayer(lower string) (string, error) {
	layer := s.LayerFor(lower)
	if len(s.layers) == 0 {
		if err := unix.Unlink(s.dir + "/" + cleanMarker); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", os.NewSyscallError("unlink", err)
		}
	}
	s.layers = append(s.layers, layer)
	// mount is created last, so a layer that has it is complete.
	if unix.Access(layer+"/mount", unix.F_OK) == nil {
		ForgetVolatile(layer) // The previous run may have been killed before it could do this.
		return layer, nil
	}
	for _, name := range []string{"upper", "work", "mount"} {
		if err := os.MkdirAll(layer+"/"+name, 0o700); err != nil {
			return layer, err
		}
	}
	return layer, nil
}

// TidyLayers calls [ForgetVolatile] for the layers that this run has mounted. Call it while the command starts,
// which saves the next run that time.
func (s *Session) TidyLayers() {
	for _, layer := range s.layers {
		ForgetVolatile(layer)
	}
}

// ForgetVolatile removes the directory work/work/incompat/volatile, which the kernel leaves in a layer that it has
// mounted as volatile, and with which it refuses to mount the layer again. If this fails, so does the next mount.
func ForgetVolatile(layer string) {
	work := layer + "/work/work"
	incompat := work + "/incompat"
	volatile := incompat + "/volatile"
	// The kernel creates these directories with mode 0.
	for _, dir := range []string{work, incompat, volatile} {
		if unix.Chmod(dir, 0o700) != nil {
			return
		}
	}
	_ = unix.Unlink(volatile + "/dirty")
	_ = unix.Rmdir(volatile)
	_ = unix.Rmdir(incompat)
}

// markLayersClean writes the cleanMarker. If that fails, the layers are merely discarded after the next reboot.
func (s *Session) markLayersClean() {
	fd, err := unix.Open(s.dir+"/"+cleanMarker, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return // Usually the marker is still there, or the session has no layers.
	}
	_, _ = unix.Write(fd, []byte(store.VersionText))
	_ = unix.Close(fd)
}

func (s *Session) areLayersClean() bool {
	text, _ := os.ReadFile(s.dir + "/" + cleanMarker) // A marker that cannot be read proves nothing.
	return string(text) == store.VersionText
}
