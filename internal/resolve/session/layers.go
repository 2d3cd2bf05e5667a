package session

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Overlays are mounted volatile, since unmounting any other kind syncs the whole
// disk. So after a crash a layer may hold half-written files. The last run to leave
// writes a small file, unsynced like them: the kernel writes the oldest data back
// first, so if that file has its content after a reboot, they have theirs.
const settledFile = layersFolder + "/settled"

// PrepareLayer returns the result of LayerFor, ready to be mounted.
func (s *Session) PrepareLayer(lower string) (string, error) {
	dir := s.LayerFor(lower)
	if len(s.layers) == 0 {
		if err := unix.Unlink(s.dir + "/" + settledFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", os.NewSyscallError("unlink", err)
		}
	}
	s.layers = append(s.layers, dir)
	if unix.Access(dir+"/mount", unix.F_OK) != nil {
		return dir, errors.Join(os.MkdirAll(dir+"/upper", 0o700), os.MkdirAll(dir+"/work", 0o700), os.Mkdir(dir+"/mount", 0o700))
	}
	ForgetVolatile(dir) // if a run was killed before it could
	return dir, nil
}

// TidyLayers readies the mounted layers for the next time, while the command starts.
func (s *Session) TidyLayers() {
	for _, layer := range s.layers {
		ForgetVolatile(layer)
	}
}

// ForgetVolatile removes the mark by which the kernel refuses to mount a layer
// again, and opens the folders above it. If that fails, so does the next mount.
func ForgetVolatile(layer string) {
	folders := []string{layer + "/work/work", layer + "/work/work/incompat", layer + "/work/work/incompat/volatile"}
	for _, folder := range folders {
		if unix.Chmod(folder, 0o700) != nil {
			return
		}
	}
	_, _, _ = unix.Unlink(folders[2]+"/dirty"), unix.Rmdir(folders[2]), unix.Rmdir(folders[1])
}

func (s *Session) settleLayers() {
	// Without layers there is no folder for it, and without the file they are only dropped.
	if fd, err := unix.Open(s.dir+"/"+settledFile, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600); err == nil {
		_, _ = unix.Write(fd, []byte(formatVersion))
		_ = unix.Close(fd)
	}
}

func (s *Session) layersSettled() bool {
	text, _ := os.ReadFile(s.dir + "/" + settledFile)
	return string(text) == formatVersion
}
