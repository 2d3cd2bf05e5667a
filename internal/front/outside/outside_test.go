package outside

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/run"
)

func TestTheModelIsToldWhenARetryCanWork(t *testing.T) {
	view := &policy.View{}
	host := event.Denial{
		Kind: event.KindConnect, Target: "a.test", Reason: event.ReasonClosed,
		Grant: policy.Grant{Key: policy.GrantNet, Value: "a.test"}, Fix: "--net a.test",
	}
	file := event.Denial{
		Kind: event.KindRead, Target: "/data", Reason: event.ReasonHidden,
		Grant: policy.Grant{Key: policy.GrantRead, Value: "/data"}, Fix: "--read /data",
	}
	secret := event.Denial{Kind: event.KindRead, Target: "/key", Reason: event.ReasonSecret}
	for _, c := range []struct {
		denial         event.Denial
		takesGrants    bool
		retry, restart bool
	}{{host, true, true, false}, {file, true, false, true}, {secret, true, false, false}, {host, false, false, false}} {
		view.TakesGrants = c.takesGrants
		note := strings.Join(Notes(c.denial, view), "\n")
		if strings.Contains(note, "retry once") != c.retry || strings.Contains(note, "agent again") != c.restart {
			t.Errorf("got %q", note)
		}
	}
}

type slowAsker struct {
	run.Asker
	takes time.Duration
}

func (a slowAsker) Wait(context.Context, event.Refusal) { time.Sleep(a.takes) }

func TestOnlyAConnectionThatReallyWaitsRingsAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rings := make(chan string, 10)
		bell := &Bell{Show: func(_, body string) { rings <- body }}
		wait := func(name string, takes time.Duration) {
			host, _ := policy.ParseHost(name)
			bell.Wrap(slowAsker{takes: takes}).Wait(t.Context(), event.Refusal{To: policy.Destination{Host: host}})
		}
		wait("declined.test", 0)
		wait("asked.test", time.Minute)
		wait("asked.test", time.Minute)
		if len(rings) != 1 || !strings.Contains(<-rings, "asked.test") {
			t.Errorf("%d more rings", len(rings))
		}
	})
}
