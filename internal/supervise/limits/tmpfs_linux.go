//go:build !macsim

package limits

import (
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A tmpfs measures the command's own tmpfs; see [Target.HasTmpfs]. A nil tmpfs is empty.
//
// It is mounted only in the command's mount namespace, so the supervisor opens it through /proc/PID/root.
type tmpfs struct {
	// mu guards fd, which both the memory meter and the disk meter may open.
	mu sync.Mutex
	fd int // -1 until it has been opened
}

func newTmpfs() *tmpfs { return &tmpfs{fd: -1} }

// used returns the bytes of memory that the files take up.
func (t *tmpfs) used(tree proc.Tree) int64 {
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fd < 0 {
		t.fd = openTmpfs(tree)
	}
	var fs unix.Statfs_t
	if t.fd < 0 || unix.Fstatfs(t.fd, &fs) != nil {
		return 0
	}
	const kernelMemoryPerFile = 1 << 10 // tmpfs itself reckons with this much for each inode.
	return int64(fs.Blocks-fs.Bfree)*fs.Bsize + int64(fs.Files-fs.Ffree)*kernelMemoryPerFile
}

// openTmpfs opens /dev of the first process that lets it, or returns -1. No policy can mount anything else there.
func openTmpfs(tree proc.Tree) int {
	for _, process := range tree.Descendants {
		if fd, err := unix.Open(process.Dir+"/root/dev", unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
			return fd
		}
	}
	return -1
}

func (t *tmpfs) close() {
	if t != nil && t.fd >= 0 {
		_ = unix.Close(t.fd)
		t.fd = -1
	}
}
