package limits

import (
	"sync"

	"golang.org/x/sys/unix"
)

// A stage is the full tier's tmpfs, which holds /dev/shm and whatever no session keeps. A nil one is empty.
type stage struct {
	mu sync.Mutex
	fd int // -1 until a process has led to it
}

func (s *stage) used(tree census) int64 {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; s.fd < 0 && i < len(tree.processes); i++ {
		// No policy can put anything else at /dev. Another process will do if this one has ended.
		if fd, err := unix.Open(tree.processes[i].folder+"/root/dev", unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
			s.fd = fd
		}
	}
	var fs unix.Statfs_t
	if s.fd < 0 || unix.Fstatfs(s.fd, &fs) != nil {
		return 0
	}
	const perFile = 1 << 10 // of the kernel's memory, as tmpfs itself reckons
	return int64(fs.Blocks-fs.Bfree)*fs.Bsize + int64(fs.Files-fs.Ffree)*perFile
}

func (s *stage) close() {
	if s != nil && s.fd >= 0 {
		_ = unix.Close(s.fd)
		s.fd = -1
	}
}
