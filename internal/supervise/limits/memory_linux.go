//go:build !macsim

package limits

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A memoryMeter finds how much memory a process tree holds that the kernel cannot simply drop: anonymous pages,
// shared memory and files in a tmpfs. Each page counts once.
type memoryMeter struct {
	area  *writableArea
	tmpfs *tmpfs
	// relocatedShm is the directory that replaces /dev/shm for a command without mounts, or "". It may lie on a disk,
	// but counts as memory so that the limit means the same in every tier.
	relocatedShm string
	// leastShared is the least shared memory that the machine has had during the run, and sharedGrowth is how much
	// more it has now. That bounds the shared memory of the command's that no process has mapped.
	leastShared, sharedGrowth int64
}

// noteMachineShared takes the amount of shared memory that the whole machine has now.
func (m *memoryMeter) noteMachineShared(now int64) {
	m.leastShared = min(m.leastShared, now)
	m.sharedGrowth = now - m.leastShared
}

// used returns a figure on the right side of ceiling. It measures exactly only if cheap bounds leave that open.
func (m *memoryMeter) used(ctx context.Context, tree proc.Tree, ceiling int64) (int64, error) {
	atLeast, atMost := m.bounds(ctx, tree, ceiling)
	if atLeast > ceiling || atMost <= ceiling {
		return atLeast, nil
	}
	used, err := m.measure(ctx, tree)
	if err != nil || used <= ceiling {
		return used, err
	}
	// When a process ends during a measurement, the others' shares of its pages grow, and the sum is too high.
	// So a second measurement must confirm the first.
	return m.measure(ctx, tree)
}

// bounds brackets the memory in use without having the kernel walk any page tables.
func (m *memoryMeter) bounds(ctx context.Context, tree proc.Tree, ceiling int64) (atLeast, atMost int64) {
	inFiles := m.tmpfs.used(tree)
	if m.relocatedShm != "" {
		files := newScan(m.area)
		files.walk(ctx, m.relocatedShm)
		inFiles += files.totalCreated()
	}
	atLeast = inFiles
	atMost = inFiles + m.sharedGrowth

	// The resident sets are known already, but include the page cache of mapped files.
	var resident int64
	for _, process := range tree.Descendants {
		resident += process.Resident
	}
	if atMost+resident <= ceiling {
		return atLeast, atMost + resident
	}

	for _, process := range tree.Descendants {
		anonymous, shared := process.ResidentMemory()
		atMost += anonymous + shared
		if process.HasExecuted {
			atLeast += anonymous
		}
	}
	return atLeast, atMost
}

// measure returns the exact figure: the files in memory, plus each process's share of the pages outside them.
func (m *memoryMeter) measure(ctx context.Context, tree proc.Tree) (int64, error) {
	shmDevice, err := sharedMemoryDevice()
	if err != nil {
		return 0, err
	}
	files := m.scanFilesInMemory(ctx, tree, shmDevice)
	used := m.tmpfs.used(tree) + files.totalCreated()
	// Not every kernel gives a memfd a birth time. Without one, the scan takes it for an older file.
	for id, size := range files.modified {
		if id.device == shmDevice {
			used += size
			files.counted[id] = true
		}
	}
	for _, process := range tree.Descendants {
		if !process.BorrowsMemory() {
			used += shareOf(&process, shmDevice, files.counted)
		}
	}
	return used, nil
}

// scanFilesInMemory scans the writable paths that lie in a tmpfs, and the open memfds.
func (m *memoryMeter) scanFilesInMemory(ctx context.Context, tree proc.Tree, shmDevice uint64) *scan {
	files := newScan(m.area)
	isInMemory := map[uint64]bool{shmDevice: true}
	for _, root := range m.area.roots {
		dir, err := statAt(unix.AT_FDCWD, root, 0)
		if err == nil && isTmpfs(root) {
			isInMemory[dir.device] = true
		}
		if isInMemory[dir.device] || root == m.relocatedShm {
			files.walk(ctx, root)
		}
	}
	addUnlinked(files, tree, func(device uint64) bool { return isInMemory[device] })
	return files
}

func isTmpfs(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && fs.Type == unix.TMPFS_MAGIC
}

// shareOf returns a process's share of its anonymous pages, and of its mappings of shared memory that are not among
// the files that have been counted.
func shareOf(process *proc.Stat, shmDevice uint64, counted map[fileID]bool) int64 {
	anonymous, shared, err := process.ProportionalMemory()
	if err != nil {
		// The process is undumpable, so it pays in full for the pages that it shares.
		anonymous, shared = process.ResidentMemory()
		return anonymous + shared
	}
	if shared == 0 {
		return anonymous
	}
	mappings, err := process.MappedFrom(shmDevice)
	if err != nil {
		return anonymous + shared
	}
	share := anonymous
	for inode, size := range mappings {
		if !counted[fileID{device: shmDevice, inode: inode}] {
			share += size
		}
	}
	return share
}

// sharedMemoryDevice returns the device of the kernel's internal tmpfs, which holds memfds, anonymous shared mappings
// and System V segments.
var sharedMemoryDevice = sync.OnceValues(func() (uint64, error) {
	var stat unix.Stat_t
	fd, err := unix.MemfdCreate("cordon", unix.MFD_CLOEXEC)
	if err == nil {
		defer unix.Close(fd)
		err = unix.Fstat(fd, &stat)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot find where shared memory is kept: %w", err)
	}
	return stat.Dev, nil
})
