package limits

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

const (
	// A costly poll is followed by a pause this many times as long, up to longestPause.
	restFactor, longestPause = 20, 250 * time.Millisecond
	// crowd is how many new threads on the machine may be the start of a storm.
	crowd = 200
)

// A Monitor polls what a tree uses. Its life is perhaps Admit, then Start, perhaps Poll, Finish, and always Close.
type Monitor struct {
	spec   *policy.View
	init   int
	cgroup *cgroup // may be nil
	stage  *stage

	memory memoryMeter
	disk   diskMeter
	cpu    cpuMeter

	started        time.Time
	threadsAtStart int64
	hurry          sync.Once

	cancel  context.CancelFunc
	polling sync.WaitGroup
	// mu guards the first breach and the first error.
	mu     sync.Mutex
	breach *Breach
	err    error
}

// NewMonitor notes how things stand before the command starts.
func NewMonitor(spec *policy.View, tier policy.Tier) (*Monitor, error) {
	m := &Monitor{spec: spec, cancel: func() {}}
	if tier == policy.TierFull {
		m.stage = &stage{fd: -1}
	}
	writable, err := newTerritory(spec)
	if err != nil {
		return nil, fmt.Errorf("cannot read the clock: %w", err)
	}
	now, err := readMachine()
	if err != nil {
		return nil, err
	}
	m.threadsAtStart = now.threads
	m.memory = memoryMeter{limit: spec.Limits[policy.Memory], territory: writable, stage: m.stage, leastShared: now.sharedMemory}
	if !spec.HasMounts {
		m.memory.movedShm = spec.Relocation.Memory
	}
	m.disk = diskMeter{
		limit: spec.Limits[policy.Disk], territory: writable, stage: m.stage,
		volumes: map[uint64]*volume{}, firstSeen: map[fileID]int64{}, due: time.Now().Add(surveyEvery),
	}
	// The session's folder is named only once the command can write to it, and is most likely here.
	_ = m.disk.addVolumes(spec.StateDir)
	return m, m.disk.addVolumes(writable.roots...)
}

// Admit comes before init forks the command. It makes sure that the tree can be
// polled, and moves it into a cgroup if one is of use and to be had.
func (m *Monitor) Admit(init int) (err error) {
	if _, err := takeCensus(init, 0); err != nil {
		return err
	}
	if m.cgroup, err = enterCgroup(m.spec, init); m.cgroup != nil {
		m.memory.limit.Amount = 0 // the kernel sees to that
	}
	return err
}

// HasCgroup reports whether the kernel itself holds the tree to its chosen limits.
func (m *Monitor) HasCgroup() bool { return m.cgroup != nil }

// Start names the tree: the descendants of init. sessions are the host's folders that keep the command's private ones.
func (m *Monitor) Start(init int, sessions []string) {
	m.init, m.started = init, time.Now()
	for _, folder := range sessions {
		m.disk.addSession(folder)
	}
}

// Poll looks at the tree from now on, and calls end if it must be killed.
func (m *Monitor) Poll(end func()) {
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(context.Background())
	pause, diskPause := defaultPause, defaultDiskPause
	if IsChosen(m.spec) {
		pause = chosenPause
	}
	if m.disk.limit.Amount != 0 {
		diskPause = chosenPause
	}
	m.polling.Go(func() { m.poll(ctx, pause, m.checkProcesses, end) })
	// By itself, as a survey can take seconds.
	if m.disk.limit.Auto || m.disk.limit.Amount != 0 {
		m.polling.Go(func() { m.poll(ctx, diskPause, m.checkDisk, end) })
	}
}

// poll waits first, so that a short command costs nothing.
func (m *Monitor) poll(ctx context.Context, least time.Duration, check func(context.Context) (*Breach, error), end func()) {
	timer := time.NewTimer(least - time.Since(m.started))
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
		if m.record(breach, err); breach != nil || err != nil && IsChosen(m.spec) {
			end()
			return
		}
		timer.Reset(min(max(restFactor*cost, least), longestPause))
	}
}

// cpuTimeOf leaves out the waiting, of which a runaway causes much just when haste is needed.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	// This clock is always there.
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before)
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}

// outrankCommand keeps a storm from starving the supervisor. Only root may do
// that, and only root needs to, as no rlimit stops its forks.
func outrankCommand() {
	const highest = -20
	threads, _ := namesIn("/proc/self/task")
	for _, thread := range threads {
		_ = unix.Setpriority(unix.PRIO_PROCESS, int(number(thread)), highest)
	}
}

// counter takes one census, and only if it is asked for.
func (m *Monitor) counter() func() (census, error) {
	return sync.OnceValues(func() (census, error) { return takeCensus(m.init, m.surelyTooMany()) })
}

// surelyTooMany leaves a margin, as a process that ended and one that began after it can both be in a census.
func (m *Monitor) surelyTooMany() int64 {
	pids := m.spec.Limits[policy.Pids].Amount
	if pids == 0 {
		return 0
	}
	return pids + max(pids/16, 16)
}

func (m *Monitor) checkProcesses(ctx context.Context) (*Breach, error) {
	if breach, err := m.cgroup.check(); breach != nil || err != nil {
		return breach, err
	}
	now, err := readMachine()
	if err != nil {
		return nil, err
	}
	if now.threads > m.threadsAtStart+crowd {
		m.hurry.Do(outrankCommand)
	}
	count, pids, cpuTime := m.counter(), m.spec.Limits[policy.Pids].Amount, m.spec.Limits[policy.CPUTime].Amount
	if m.cgroup == nil && (pids != 0 && now.threads > pids || cpuTime != 0) {
		tree, err := count()
		if err == nil && pids != 0 && tree.threads > pids && tree.threads <= m.surelyTooMany() {
			tree, err = m.counter()()
		}
		if err != nil {
			return nil, err
		}
		if pids != 0 && tree.threads > pids {
			return &Breach{Resource: policy.Pids, Used: tree.threads}, nil
		}
		if used := int64(m.cpu.used(tree)); cpuTime != 0 && used > cpuTime {
			return &Breach{Resource: policy.CPUTime, Used: used}, nil
		}
	}
	return m.memory.check(ctx, now, count)
}

func (m *Monitor) checkDisk(ctx context.Context) (*Breach, error) {
	if err := m.disk.addVolumes(m.disk.sessions...); err != nil {
		return nil, err
	}
	return m.disk.check(ctx, m.counter(), false)
}

func (m *Monitor) record(breach *Breach, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.breach, m.err = cmp.Or(m.breach, breach), cmp.Or(m.err, err)
}

// Finish comes once the tree is gone and before init is reaped. It returns the first limit that
// was passed, if only after the last poll. An error says that at some time the tree went unwatched.
func (m *Monitor) Finish() (*Breach, error) {
	m.cancel()
	m.polling.Wait()
	m.record(m.cgroup.check())
	if m.breach == nil && m.disk.limit.Amount != 0 {
		m.record(m.disk.check(context.Background(), m.counter(), true))
	}
	return m.breach, m.err
}

// Close comes once init has been reaped.
func (m *Monitor) Close() error {
	m.cancel()
	m.polling.Wait()
	m.stage.close()
	return m.cgroup.remove()
}
