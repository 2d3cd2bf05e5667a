//go:build darwin || macsim

package limits

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// A macSampler adds up what macOS tells of each process. macOS has no cgroups, and tells nothing of a process's writes.
type macSampler struct {
	list func() ([]proc.Process, error)
	// lastCPU has the CPU time of each process in the last sample, and totalCPU adds up all that any sample saw.
	lastCPU  map[proc.Identity]time.Duration
	totalCPU time.Duration
	// peakMemory is that of the largest process in any sample.
	peakMemory int64
}

func newSampler(_ *policy.View, target Target, _ *writableArea) (sampler, error) {
	if target.List == nil {
		return nil, errors.New("cannot list the command's processes")
	}
	return &macSampler{list: target.List}, nil
}

func (*macSampler) admit(int) (kernelLimits, error)    { return kernelLimits{}, nil }
func (*macSampler) start(int)                          {}
func (*macSampler) kernelBreach() (*Breach, error)     { return nil, nil }
func (*macSampler) sampleWrites() (writeSample, error) { return writeSample{}, nil }
func (*macSampler) close() error                       { return nil }

func (s *macSampler) peak() (memory int64, cpu time.Duration) { return s.peakMemory, s.totalCPU }

func (s *macSampler) sampleUsage() (usageSample, error) {
	processes, err := s.list()
	if err != nil {
		return nil, err
	}
	usages := make(map[proc.Identity]proc.Usage, len(processes))
	for _, process := range processes {
		usage, err := proc.UsageOf(process.PID)
		if errors.Is(err, unix.ESRCH) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot tell what %s uses: %w", process.Name, err)
		}
		usages[process.Identity] = usage
	}
	return s.addUp(usages), nil
}

// addUp makes a sample of the living processes. Its CPU time includes what earlier samples saw of those that ended.
func (s *macSampler) addUp(usages map[proc.Identity]proc.Usage) macSample {
	var total proc.Usage
	cpu := make(map[proc.Identity]time.Duration, len(usages))
	for id, usage := range usages {
		total.Memory += usage.Memory
		total.Threads += usage.Threads
		s.peakMemory = max(s.peakMemory, usage.Memory)
		s.totalCPU += max(usage.CPU-s.lastCPU[id], 0)
		cpu[id] = usage.CPU
	}
	s.lastCPU = cpu
	total.CPU = s.totalCPU
	return macSample{total}
}

// A macSample has exact figures, so it ignores the ceilings.
type macSample struct{ total proc.Usage }

func (s macSample) threads(int64) (int64, error)                 { return s.total.Threads, nil }
func (s macSample) cpuTime() (time.Duration, error)              { return s.total.CPU, nil }
func (s macSample) memory(context.Context, int64) (int64, error) { return s.total.Memory, nil }

func (s macSample) machineMemory() (free, heldAtMost int64, err error) {
	free, err = proc.FreeMemory()
	return free, s.total.Memory, err
}
