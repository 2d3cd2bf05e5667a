package limits

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// A memoryMeter finds how much memory a tree holds that the kernel cannot simply drop: its
// own pages, shared memory and files in memory, each once.
type memoryMeter struct {
	limit policy.Limit
	*territory
	stage *stage
	// movedShm is the reduced tier's /dev/shm, or empty. It may lie on a disk, and counts as in the full tier all the same.
	movedShm string
	// leastShared is the least shared memory that the machine has had during the run.
	leastShared int64
}

// check goes from the cheapest bound on the use to the exact figure, and stops at the first that is low enough.
func (m *memoryMeter) check(ctx context.Context, now machine, count func() (census, error)) (*Breach, error) {
	m.leastShared = min(m.leastShared, now.sharedMemory)
	most, isAuto := cmp.Or(m.limit.Amount, math.MaxInt64), false
	if m.limit.Auto {
		inUse, available, err := readMemory()
		if err != nil {
			return nil, err
		}
		if ceiling := autoCeiling(available); ceiling < min(most, inUse) {
			most, isAuto = ceiling, true
		}
	}
	if most == math.MaxInt64 {
		return nil, nil
	}
	tree, err := count()
	if err != nil {
		return nil, err
	}
	switch least, bound := m.estimate(ctx, now, tree, most); {
	case least > most:
		return &Breach{Resource: policy.Memory, Used: least, Auto: isAuto}, nil
	case bound <= most:
		return nil, nil
	}
	// A page's share grows when a process ends between two readings, so one sum can be too high.
	var used int64
	for range 2 {
		if used, err = m.measure(ctx, tree); err != nil || used <= most {
			return nil, err
		}
	}
	return &Breach{Resource: policy.Memory, Used: used, Auto: isAuto}, nil
}

// estimate brackets the use without walking any process's pages. It takes more care only above most.
func (m *memoryMeter) estimate(ctx context.Context, now machine, tree census, most int64) (least, bound int64) {
	least = m.stage.used(tree)
	if m.movedShm != "" {
		files := m.newSurvey()
		files.walk(ctx, m.movedShm)
		for _, size := range files.made {
			least += size
		}
	}
	bound = least + now.sharedMemory - m.leastShared
	var resident int64
	for _, p := range tree.processes {
		resident += p.resident
	}
	if bound+resident <= most {
		return least, bound + resident
	}
	for _, p := range tree.processes {
		own, shared := p.residentPages()
		if bound += own + shared; p.hasExecuted {
			least += own
		}
	}
	return least, bound
}

// residentPages counts in full what the process shares. Both are 0 if it is gone.
func (p *process) residentPages() (anonymous, shared int64) {
	status, _ := readFile(p.folder + "/status")
	return field(status, "RssAnon:") << 10, field(status, "RssShmem:") << 10
}

func (m *memoryMeter) measure(ctx context.Context, tree census) (int64, error) {
	shared, err := sharedDevice()
	if err != nil {
		return 0, err
	}
	files, inMemory := m.newSurvey(), map[uint64]bool{shared: true}
	for _, root := range m.roots {
		var fs unix.Statfs_t
		stat, err := examine(unix.AT_FDCWD, root, 0)
		if err == nil && unix.Statfs(root, &fs) == nil && fs.Type == unix.TMPFS_MAGIC {
			inMemory[deviceOf(&stat)] = true
		}
		if inMemory[deviceOf(&stat)] || root == m.movedShm {
			files.walk(ctx, root)
		}
	}
	files.countUnlinked(tree, func(device uint64) bool { return inMemory[device] })

	used := m.stage.used(tree)
	for _, size := range files.made {
		used += size
	}
	for id, size := range files.older {
		if id.device == shared { // not every kernel says when these were made
			used, files.counted[id] = used+size, true
		}
	}
	for _, p := range tree.processes {
		if !p.borrowsMemory() {
			used += p.memory(shared, files.counted)
		}
	}
	return used, nil
}

// sharedDevice is that of memfds, anonymous shared mappings and System V segments.
var sharedDevice = sync.OnceValues(func() (uint64, error) {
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

// borrowsMemory recognises the child of a vfork, which shows all of its parent's.
func (p *process) borrowsMemory() bool {
	const kcmpVM = 1
	differs, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(p.pid), uintptr(p.parent), kcmpVM, 0, 0, 0)
	// Two whose first threads have ended also compare as equal.
	return errno == 0 && differs == 0 && !strings.Contains(p.folder, "/task/")
}

// memory returns the process's share of its own pages, and of those on the shared device that are not counted yet.
func (p *process) memory(shared uint64, counted map[fileID]bool) int64 {
	sums, err := readFile(p.folder + "/smaps_rollup")
	if err != nil {
		anonymous, mapped := p.residentPages() // it is undumpable
		return anonymous + mapped
	}
	kibibytes := field(sums, "Pss_Anon:")
	if field(sums, "Pss_Shmem:") == 0 {
		return kibibytes << 10
	}
	mappings, err := readFile(p.folder + "/smaps")
	if err != nil {
		return (kibibytes + field(sums, "Pss_Shmem:")) << 10
	}
	device, counts := fmt.Sprintf("%02x:%02x", unix.Major(shared), unix.Minor(shared)), false
	for line := range strings.Lines(mappings) {
		if line[0] < 'A' || line[0] > 'Z' { // addresses, rights, offset, device, inode
			if fields := strings.Fields(line); len(fields) > 4 {
				inode, _ := strconv.ParseUint(fields[4], 10, 64)
				counts = fields[3] == device && !counted[fileID{shared, inode}]
			}
		} else if counts {
			kibibytes += field(line, "Pss:")
		}
	}
	return kibibytes << 10
}
