//go:build !macsim

package limits

import (
	"time"

	"cordon/internal/base/proc"
)

// A cpuMeter adds up the CPU time of a process tree.
//
// The kernel adds a child's time to the parent that waits for it, but drops the time of a child whose parent ignores
// SIGCHLD. So the meter also adds up what it has itself seen of each process, and takes the larger sum.
type cpuMeter struct {
	// last has the time of each living process when it was last seen.
	last map[proc.Identity]time.Duration
	seen time.Duration
}

func (m *cpuMeter) used(tree proc.Tree) time.Duration {
	byKernel := tree.Root.ReapedCPU
	now := make(map[proc.Identity]time.Duration, len(tree.Descendants))
	for _, process := range tree.Descendants {
		byKernel += process.CPU + process.ReapedCPU
		m.seen += process.CPU - m.last[process.Identity]
		now[process.Identity] = process.CPU
	}
	// A tree can miss a process that is changing parents. Its time must not count again when it reappears.
	for id, cpu := range m.last {
		if _, isListed := now[id]; isListed {
			continue
		}
		if process, err := proc.ReadStat(id.PID); err == nil && process.Identity == id {
			now[id] = cpu
		}
	}
	m.last = now
	return max(byKernel, m.seen)
}
