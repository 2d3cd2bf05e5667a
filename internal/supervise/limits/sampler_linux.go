//go:build !macsim

package limits

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// forkBombThreads is how many new threads on the machine may be the start of a fork bomb.
const forkBombThreads = 200

// A linuxSampler measures the descendants of init through /proc. It reads the machine's totals first, which are cheap
// and bound what the command can be using, and reads each process only if they show that a limit could be near.
type linuxSampler struct {
	view   *policy.View
	init   int
	cgroup *cgroup // nil if the command has none
	tmpfs  *tmpfs  // nil if the command has none
	memory memoryMeter
	cpu    cpuMeter

	threadsAtStart int64
	raisePriority  sync.Once
}

func newSampler(view *policy.View, target Target, area *writableArea) (sampler, error) {
	threads, err := proc.MachineThreads()
	if err != nil {
		return nil, err
	}
	sharedMemory, err := proc.MachineSharedMemory()
	if err != nil {
		return nil, err
	}
	s := &linuxSampler{view: view, threadsAtStart: threads}
	if target.HasTmpfs {
		s.tmpfs = newTmpfs()
	}
	s.memory = memoryMeter{area: area, tmpfs: s.tmpfs, relocatedShm: view.Relocation.Memory, leastShared: sharedMemory}
	return s, nil
}

func (s *linuxSampler) admit(init int) (kernelLimits, error) {
	if _, err := readTree(init, 0); err != nil {
		return kernelLimits{}, err
	}
	group, err := enterCgroup(s.view, init)
	if group == nil {
		return kernelLimits{}, err
	}
	s.cgroup = group
	return kernelLimits{hasCgroup: true, hasQuota: group.hasQuota}, nil
}

func (s *linuxSampler) start(init int) { s.init = init }

func (s *linuxSampler) kernelBreach() (*Breach, error) {
	if s.cgroup == nil {
		return nil, nil
	}
	return s.cgroup.check()
}

func (*linuxSampler) peak() (memory int64, cpu time.Duration) { return 0, 0 }

func (s *linuxSampler) close() error {
	s.tmpfs.close()
	if s.cgroup == nil {
		return nil
	}
	return s.cgroup.remove()
}

func (s *linuxSampler) sampleUsage() (usageSample, error) {
	threads, err := proc.MachineThreads()
	if err != nil {
		return nil, err
	}
	if threads > s.threadsAtStart+forkBombThreads {
		s.raisePriority.Do(takeHighestPriority)
	}
	sharedMemory, err := proc.MachineSharedMemory()
	if err != nil {
		return nil, err
	}
	s.memory.noteMachineShared(sharedMemory)
	return &linuxSample{sampler: s, machineThreads: threads, tree: sync.OnceValues(s.readTree)}, nil
}

func (s *linuxSampler) sampleWrites() (writeSample, error) {
	tree, err := s.readTree()
	if err != nil {
		return writeSample{}, err
	}
	written := tree.Root.BytesWritten()
	for _, process := range tree.Descendants {
		written += process.BytesWritten()
	}
	return writeSample{
		written:     written,
		hasCount:    true,
		inTmpfs:     s.tmpfs.used(tree),
		addUnlinked: func(files *scan, isWanted func(uint64) bool) { addUnlinked(files, tree, isWanted) },
	}, nil
}

func (s *linuxSampler) readTree() (proc.Tree, error) {
	return readTree(s.init, s.surelyTooManyThreads())
}

func readTree(init int, maxThreads int64) (proc.Tree, error) {
	tree, err := proc.ReadTree(init, maxThreads)
	if err != nil {
		return tree, fmt.Errorf("cannot list the command's processes: %w", err)
	}
	return tree, nil
}

// surelyTooManyThreads returns the limit on processes plus a margin, or 0 if there is no limit. The margin is there
// because a tree can hold both a process that ended and one that began after it.
func (s *linuxSampler) surelyTooManyThreads() int64 {
	limit := s.view.Limits[policy.Pids].Amount
	if limit == 0 {
		return 0
	}
	return limit + max(limit/16, 16)
}

// takeHighestPriority keeps a fork bomb from starving the supervisor. It works only for root, and only root needs it:
// RLIMIT_NPROC stops the forks of any other user.
func takeHighestPriority() {
	const highest = -20
	threads, _ := proc.Threads(os.Getpid()) // Without them the polls go on at the usual priority.
	for _, thread := range threads {
		_ = unix.Setpriority(unix.PRIO_PROCESS, thread, highest)
	}
}

// addUnlinked adds to a scan the removed files that a file descriptor still keeps, on the devices that are wanted.
func addUnlinked(files *scan, tree proc.Tree, isWanted func(device uint64) bool) {
	for _, process := range tree.Descendants {
		paths, err := process.OpenFiles()
		if err != nil {
			files.isIncomplete = true
		}
		for _, path := range paths {
			file, err := statAt(unix.AT_FDCWD, path, 0)
			if err == nil && file.links == 0 && file.kind == unix.S_IFREG && isWanted(file.device) {
				files.add(file)
			}
		}
	}
}

// A linuxSample reads the process tree only when a figure needs it.
type linuxSample struct {
	sampler        *linuxSampler
	machineThreads int64
	// tree reads the tree on the first call, and returns the same one after that.
	tree func() (proc.Tree, error)
}

func (s *linuxSample) threads(ceiling int64) (int64, error) {
	if s.machineThreads <= ceiling {
		return s.machineThreads, nil
	}
	tree, err := s.tree()
	isDoubtful := tree.Threads > ceiling && tree.Threads <= s.sampler.surelyTooManyThreads()
	if isDoubtful {
		tree, err = s.sampler.readTree() // A second reading must confirm it.
	}
	return tree.Threads, err
}

func (s *linuxSample) cpuTime() (time.Duration, error) {
	tree, err := s.tree()
	if err != nil {
		return 0, err
	}
	return s.sampler.cpu.used(tree), nil
}

func (s *linuxSample) memory(ctx context.Context, ceiling int64) (int64, error) {
	tree, err := s.tree()
	if err != nil {
		return 0, err
	}
	return s.sampler.memory.used(ctx, tree, ceiling)
}

func (*linuxSample) machineMemory() (free, heldAtMost int64, err error) {
	inUse, available, err := proc.MachineMemory()
	return available, inUse, err
}
