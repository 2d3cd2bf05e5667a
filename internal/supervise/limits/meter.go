package limits

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

const (
	// chosenPause is the time between two polls for a limit that someone chose.
	chosenPause = 10 * time.Millisecond
	// The default limits leave a wide margin, on a disk most of all, so they are polled less often.
	defaultPause     = 50 * time.Millisecond
	defaultDiskPause = 250 * time.Millisecond
	// A costly poll is followed by a pause of pauseFactor times its CPU time, up to longestPause.
	pauseFactor  = 20
	longestPause = 250 * time.Millisecond
)

// A Target tells a [Meter] what it needs to know about the tier that runs the command.
type Target struct {
	// HasTmpfs is set if the command has a tmpfs of its own, which holds /dev, /dev/shm and any private directory
	// that no session keeps.
	HasTmpfs bool
	// List returns the command's processes on macOS, where they need not descend from one process.
	// It must be safe to call from any goroutine.
	List func() ([]proc.Process, error)
}

// A Meter polls what a command uses, and has it killed when it exceeds a limit.
//
// Call its methods in this order: Admit (optional), Start, Poll (optional), Finish, and in any case Close.
type Meter struct {
	view    *policy.View
	sampler sampler
	kernel  kernelLimits
	disk    *diskMeter
	started time.Time

	stopPolling context.CancelFunc
	polling     sync.WaitGroup

	// mu guards the first breach and the first error, which two goroutines may find.
	mu     sync.Mutex
	breach *Breach
	err    error
}

// NewMeter notes the state of the machine and its disks. Call it before the command starts.
func NewMeter(view *policy.View, target Target) (*Meter, error) {
	area, err := newWritableArea(view)
	if err != nil {
		return nil, fmt.Errorf("cannot read the clock: %w", err)
	}
	sampler, err := newSampler(view, target, area)
	if err != nil {
		return nil, err
	}
	disk, err := newDiskMeter(view, area, sampler.sampleWrites)
	if err != nil {
		return nil, err
	}
	return &Meter{view: view, sampler: sampler, disk: disk, stopPolling: func() {}}, nil
}

// Admit checks that the descendants of init can be measured, and moves init into a cgroup if a limit calls for one
// and the user may make one. Call it before init forks the command.
func (m *Meter) Admit(init int) (err error) {
	m.kernel, err = m.sampler.admit(init)
	return err
}

// HasCgroup reports whether the kernel itself enforces the limits on memory, processes and CPU time.
func (m *Meter) HasCgroup() bool { return m.kernel.hasCgroup }

// HasQuota reports whether the kernel enforces a limit of a fraction of a CPU.
func (m *Meter) HasQuota() bool { return m.kernel.hasQuota }

// Start names what is measured: the descendants of init, and beside the writable paths the directories on the host
// that hold the command's private directories.
func (m *Meter) Start(init int, sessionDirs []string) {
	m.started = time.Now()
	m.sampler.start(init)
	for _, dir := range sessionDirs {
		m.disk.area.addSessionDir(dir)
	}
}

// Poll starts polling in the background. It calls end, from another goroutine, if the command must be killed.
func (m *Meter) Poll(end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	m.stopPolling = cancel

	pause := defaultPause
	if IsChosen(m.view) {
		pause = chosenPause
	}
	m.polling.Go(func() { m.poll(ctx, pause, m.checkUsage, end) })

	// The disk has a goroutine of its own, because a scan can take seconds.
	switch {
	case m.disk.limit.Amount != 0:
		m.polling.Go(func() { m.poll(ctx, chosenPause, m.disk.check, end) })
	case m.disk.limit.Auto:
		m.polling.Go(func() { m.poll(ctx, defaultDiskPause, m.disk.check, end) })
	}
}

// A checkFunc measures once, and returns the limit that the command exceeds, if any.
type checkFunc func(context.Context) (*Breach, error)

// poll calls check again and again, until ctx is done or the command must be killed.
// It pauses before the first call, so that a short command is never polled.
func (m *Meter) poll(ctx context.Context, pause time.Duration, check checkFunc, end func()) {
	timer := time.NewTimer(pause - time.Since(m.started))
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		var breach *Breach
		var err error
		cost := cpuTimeOf(func() { breach, err = check(ctx) })
		m.record(breach, err)

		cannotEnforce := err != nil && IsChosen(m.view)
		if breach != nil || cannotEnforce {
			end()
			return
		}
		timer.Reset(min(max(pauseFactor*cost, pause), longestPause))
	}
}

// cpuTimeOf returns the CPU time that work takes. Wall time would be the wrong measure of a poll's cost: a runaway
// command makes the poll wait for a CPU, and would so lengthen the pause just when it should be short.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // Every supported system has this clock.
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}

// checkUsage compares one sample with the limits on processes, CPU time and memory. Memory comes last, because it
// is the slowest to measure, above all during a fork bomb.
func (m *Meter) checkUsage(ctx context.Context) (*Breach, error) {
	if breach, err := m.sampler.kernelBreach(); breach != nil || err != nil {
		return breach, err
	}
	sample, err := m.sampler.sampleUsage()
	if err != nil {
		return nil, err
	}
	if breach, err := m.checkThreads(sample); breach != nil || err != nil {
		return breach, err
	}
	if breach, err := m.checkCPUTime(sample); breach != nil || err != nil {
		return breach, err
	}
	return m.checkMemory(ctx, sample)
}

func (m *Meter) checkThreads(sample usageSample) (*Breach, error) {
	ceiling := m.polledCeiling(policy.Pids)
	if ceiling.amount == unlimited {
		return nil, nil
	}
	threads, err := sample.threads(ceiling.amount)
	return ceiling.judge(threads), err
}

func (m *Meter) checkCPUTime(sample usageSample) (*Breach, error) {
	ceiling := m.polledCeiling(policy.CPUTime)
	if ceiling.amount == unlimited {
		return nil, nil
	}
	used, err := sample.cpuTime()
	return ceiling.judge(int64(used)), err
}

func (m *Meter) checkMemory(ctx context.Context, sample usageSample) (*Breach, error) {
	ceiling := m.polledCeiling(policy.Memory)
	if m.view.Limits[policy.Memory].Auto {
		free, heldAtMost, err := sample.machineMemory()
		if err != nil {
			return nil, err
		}
		// The auto limit matters only if it is the lower one, and if the command could have reached it.
		if auto := autoCeiling(policy.Memory, free); auto.amount < min(ceiling.amount, heldAtMost) {
			ceiling = auto
		}
	}
	if ceiling.amount == unlimited {
		return nil, nil
	}
	used, err := sample.memory(ctx, ceiling.amount)
	return ceiling.judge(used), err
}

// polledCeiling returns the fixed ceiling on processes, CPU time or memory, unless a cgroup sees to it.
func (m *Meter) polledCeiling(resource policy.Resource) ceiling {
	if m.kernel.hasCgroup {
		return ceiling{resource: resource, amount: unlimited}
	}
	return fixedCeiling(resource, m.view.Limits[resource])
}

// record keeps the first breach and the first error.
func (m *Meter) record(breach *Breach, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.breach == nil {
		m.breach = breach
	}
	if m.err == nil {
		m.err = err
	}
}

// Finish stops polling and takes a last look, since a limit can be exceeded after the last poll. Call it once the
// command's processes are gone, and before init is reaped.
//
// It returns the first limit that was exceeded. An error means that at some time the command went unmeasured.
func (m *Meter) Finish() (*Breach, error) {
	m.stopPolling()
	m.polling.Wait()
	m.record(m.sampler.kernelBreach())
	if m.breach == nil && m.disk.limit.Amount != 0 {
		m.record(m.disk.checkAtEnd())
	}
	return m.breach, m.err
}

// Peak returns the memory of the largest process, and the CPU time of all, as far as the polls saw them. Call it
// after Finish. Both are zero on Linux, where init reaps every process and its rusage has better figures.
func (m *Meter) Peak() (memory int64, cpu time.Duration) { return m.sampler.peak() }

// Close stops polling and removes the cgroup. Call it once init has been reaped.
func (m *Meter) Close() error {
	m.stopPolling()
	m.polling.Wait()
	return m.sampler.close()
}
