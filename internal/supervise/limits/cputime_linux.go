package limits

import "time"

// A cpuMeter adds up a tree's CPU time.
//
// The kernel hands a child's time to the parent that waits for it, and drops that of one
// whose parent ignores SIGCHLD. So the meter also keeps what it last saw of each process.
type cpuMeter struct {
	living map[identity]time.Duration
	seen   time.Duration
}

func (m *cpuMeter) used(tree census) time.Duration {
	total, before := tree.init.reaped, m.living
	m.living = make(map[identity]time.Duration, len(tree.processes))
	for _, p := range tree.processes {
		total += p.cpu + p.reaped
		m.seen += p.cpu - before[p.identity]
		m.living[p.identity] = p.cpu
	}
	// A census can miss a process that changes parents, which must not then count twice.
	for id, cpu := range before {
		if _, listed := m.living[id]; listed {
			continue
		}
		if p, err := readProcess(id.pid); err == nil && p.identity == id {
			m.living[id] = cpu
		}
	}
	return max(total, m.seen)
}
