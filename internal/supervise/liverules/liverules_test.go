package liverules

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func network(t *testing.T, allow, deny string) *policy.Network {
	t.Helper()
	parse := func(entry string) []policy.HostRule {
		if entry == "" {
			return nil
		}
		rule, err := policy.ParseHostRule(entry, policy.Origin{})
		if err != nil {
			t.Fatal(err)
		}
		return []policy.HostRule{rule}
	}
	return &policy.Network{Allow: parse(allow), Deny: parse(deny)}
}

func destination(t *testing.T, text string) policy.Destination {
	t.Helper()
	to, err := policy.ParseDestination(text, policy.PortHTTPS)
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// An absentPerson can be asked about anything, and lets the time of each question run out.
type absentPerson struct{ asked atomic.Int32 }

const patience = 30 * time.Second

func (*absentPerson) CanWait(policy.Host) bool { return true }

func (p *absentPerson) Wait(ctx context.Context, _ event.Refusal) {
	p.asked.Add(1)
	select {
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

// A fixture is rules that follow stored. Its tests run on synctest's clock, and so take no time.
type fixture struct {
	*Rules
	stored  atomic.Pointer[policy.Network]
	adopted atomic.Int32
	person  absentPerson
}

func follow(t *testing.T, initial *policy.Network) *fixture {
	t.Helper()
	f := new(fixture)
	f.stored.Store(initial)
	f.Rules = New(initial, Source{Current: f.stored.Load, Asker: &f.person})
	f.Follow(func(*policy.Network) { f.adopted.Add(1) })
	t.Cleanup(f.Stop)
	return f
}

func TestAChangeIsAdoptedOnceAndWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, network(t, "a.test", ""))
		var ended, endedAfterRelease atomic.Int32
		f.While((*policy.Network).IsOpen, func() { ended.Add(1) })
		release := f.While((*policy.Network).IsOpen, func() { endedAfterRelease.Add(1) })
		release()
		time.Sleep(time.Minute)
		if f.adopted.Load() != 0 || ended.Load() != 0 {
			t.Fatal("something has happened without a change")
		}
		for range 2 {
			f.stored.Store(network(t, "", ""))
			time.Sleep(time.Second)
		}
		if f.adopted.Load() != 2 || ended.Load() != 1 || endedAfterRelease.Load() != 0 {
			t.Errorf("adopted %d, ended %d and %d", f.adopted.Load(), ended.Load(), endedAfterRelease.Load())
		}

		f.While((*policy.Network).IsOpen, func() { ended.Add(1) })
		if ended.Load() != 2 {
			t.Error("what the rules had ceased to allow already was not ended")
		}
		f.Stop()
		f.stored.Store(network(t, "a.test", ""))
		time.Sleep(time.Second)
		if f.Current().IsOpen() || f.adopted.Load() != 2 {
			t.Error("the rules have changed after Stop")
		}
	})
}

func TestOnlyAnUnlistedDestinationWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, network(t, "a.test", "denied.test"))
		for to, want := range map[string]time.Duration{
			"b.test": patience, "a.test:22": patience, "192.0.2.1": patience,
			"a.test": 0, "denied.test": 0, "169.254.7.7": 0, "nowhere.invalid": 0,
		} {
			began := time.Now()
			f.Await(t.Context(), nil, destination(t, to))
			if got := time.Since(began); got != want {
				t.Errorf("%s has waited %v, want %v", to, got, want)
			}
		}
	})
}

func TestAnyGrantEndsTheWaitAndOnlySoManyWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, network(t, "", ""))
		to := destination(t, "a.example.test")
		var allowed atomic.Int32
		var connections sync.WaitGroup
		for range maxWaiting + 10 {
			connections.Go(func() {
				if f.Await(t.Context(), nil, to).Decide(to).Allowed() {
					allowed.Add(1)
				}
			})
		}
		synctest.Wait()
		began := time.Now()
		f.stored.Store(network(t, "*.example.test", ""))
		connections.Wait()
		if allowed.Load() != maxWaiting || f.person.asked.Load() != maxWaiting || time.Since(began) > time.Second {
			t.Errorf("%d of %d went on after %v", allowed.Load(), f.person.asked.Load(), time.Since(began))
		}
	})
}
