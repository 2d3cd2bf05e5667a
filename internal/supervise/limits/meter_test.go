package limits

import (
	"context"
	"errors"
	"testing"
	"time"

	"cordon/internal/base/policy"
)

const mebibyte = 1 << 20

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fakeSampler reports fixed figures. It is its own sample.
type fakeSampler struct {
	used     map[policy.Resource]int64
	free     int64
	kernel   kernelLimits
	inCgroup *Breach
	err      error
}

func (f *fakeSampler) admit(int) (kernelLimits, error)    { return f.kernel, nil }
func (f *fakeSampler) start(int)                          {}
func (f *fakeSampler) kernelBreach() (*Breach, error)     { return f.inCgroup, nil }
func (f *fakeSampler) sampleUsage() (usageSample, error)  { return f, f.err }
func (f *fakeSampler) sampleWrites() (writeSample, error) { return writeSample{}, nil }
func (f *fakeSampler) peak() (int64, time.Duration)       { return 0, 0 }
func (f *fakeSampler) close() error                       { return nil }

func (f *fakeSampler) threads(int64) (int64, error) { return f.used[policy.Pids], nil }

func (f *fakeSampler) cpuTime() (time.Duration, error) {
	return time.Duration(f.used[policy.CPUTime]), nil
}

func (f *fakeSampler) memory(context.Context, int64) (int64, error) {
	return f.used[policy.Memory], nil
}

func (f *fakeSampler) machineMemory() (free, heldAtMost int64, err error) {
	return f.free, f.used[policy.Memory], nil
}

// startMeter starts a meter with one limit, whose command uses this much of the resource.
func startMeter(t *testing.T, resource policy.Resource, limit policy.Limit, used int64, fake *fakeSampler) *Meter {
	t.Helper()
	view := &policy.View{}
	view.Limits = map[policy.Resource]policy.Limit{resource: limit}
	fake.used = map[policy.Resource]int64{resource: used}
	m := &Meter{view: view, sampler: fake, disk: &diskMeter{}, stopPolling: func() {}}
	must(t, m.Admit(0))
	m.Start(0, nil)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func checkBreach(t *testing.T, when string, got, want *Breach) {
	t.Helper()
	if (got == nil) != (want == nil) || (got != nil && *got != *want) {
		t.Errorf("%s: the breach is %+v, want %+v", when, got, want)
	}
}

func TestEachLimitTripsOnlyAboveItsAmount(t *testing.T) {
	const amount = 1000
	for name, resource := range map[string]policy.Resource{
		"memory": policy.Memory, "processes": policy.Pids, "CPU time": policy.CPUTime,
	} {
		check := func(when string, limit, used int64, kernel kernelLimits, want *Breach) {
			m := startMeter(t, resource, policy.Limit{Amount: limit}, used, &fakeSampler{kernel: kernel})
			got, err := m.checkUsage(t.Context())
			must(t, err)
			checkBreach(t, name+" "+when, got, want)
		}
		check("at the limit", amount, amount, kernelLimits{}, nil)
		check("above the limit", amount, amount+1, kernelLimits{}, &Breach{Resource: resource, Used: amount + 1})
		check("without a limit", 0, 1<<50, kernelLimits{}, nil)
		check("left to a cgroup", amount, amount+1, kernelLimits{hasCgroup: true}, nil)
	}
}

func TestTheAutoLimitOnMemory(t *testing.T) {
	auto := func(used int64) *Breach { return &Breach{Resource: policy.Memory, Used: used, Auto: true} }
	const nineTenths = 900 * mebibyte
	for name, c := range map[string]struct {
		amount, free, used int64
		hasCgroup          bool
		want               *Breach
	}{
		"nine tenths":          {free: 100 * mebibyte, used: nineTenths},
		"more":                 {free: 100 * mebibyte, used: nineTenths + 1, want: auto(nineTenths + 1)},
		"little, with no room": {used: 64 * mebibyte},
		"in a cgroup":          {amount: 1 << 40, used: nineTenths, hasCgroup: true, want: auto(nineTenths)},
		"a lower fixed amount": {amount: 1, used: nineTenths, want: &Breach{Resource: policy.Memory, Used: nineTenths}},
		"endless room":         {free: unlimited, used: 1 << 50},
	} {
		fake := &fakeSampler{free: c.free, kernel: kernelLimits{hasCgroup: c.hasCgroup}}
		m := startMeter(t, policy.Memory, policy.Limit{Amount: c.amount, Auto: true}, c.used, fake)
		got, err := m.checkUsage(t.Context())
		must(t, err)
		checkBreach(t, name, got, c.want)
	}
}

// pollUntilEnd returns the meter's result once it has asked for the command to be killed.
func pollUntilEnd(t *testing.T, m *Meter) (*Breach, error) {
	t.Helper()
	ended := make(chan struct{})
	m.Poll(func() { close(ended) })
	select {
	case <-ended:
	case <-time.After(10 * time.Second):
		t.Fatal("the command has not been ended")
	}
	return m.Finish()
}

func TestPollingEndsACommandAboveItsLimit(t *testing.T) {
	got, err := pollUntilEnd(t, startMeter(t, policy.Pids, policy.Limit{Amount: 5}, 6, &fakeSampler{}))
	must(t, err)
	checkBreach(t, "polling", got, &Breach{Resource: policy.Pids, Used: 6})
}

func TestAFailedPollEndsTheCommandOnlyUnderAChosenLimit(t *testing.T) {
	failure := errors.New("no figures")
	m := startMeter(t, policy.Pids, policy.Limit{Amount: 5}, 0, &fakeSampler{err: failure})
	if breach, err := pollUntilEnd(t, m); breach != nil || !errors.Is(err, failure) {
		t.Errorf("under a chosen limit, got %+v and %v", breach, err)
	}

	m = startMeter(t, policy.Memory, policy.Limit{Auto: true}, 0, &fakeSampler{})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	polls := 0
	failTwice := func(context.Context) (*Breach, error) {
		polls++
		if polls == 2 {
			stop()
		}
		return nil, failure
	}
	m.poll(ctx, time.Millisecond, failTwice, func() { t.Error("the default limit has ended the command") })
	if _, err := m.Finish(); !errors.Is(err, failure) {
		t.Errorf("under the default limit, got %v", err)
	}
}

func TestFinishAsksTheCgroup(t *testing.T) {
	killed := &Breach{Resource: policy.Memory}
	got, err := startMeter(t, policy.Memory, policy.Limit{Amount: 5}, 0, &fakeSampler{inCgroup: killed}).Finish()
	must(t, err)
	checkBreach(t, "without a poll", got, killed)
}
