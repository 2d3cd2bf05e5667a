package record

import (
	"slices"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/supervise/run"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onlyRun(t *testing.T, spec *policy.Spec) *audit.Run {
	t.Helper()
	runs, _, err := audit.Read(audit.Folder(spec), func(*audit.Start) bool { return true })
	if err != nil || len(runs) != 1 {
		t.Fatalf("got %d runs, and %v", len(runs), err)
	}
	return runs[0]
}

func TestADenialBeforeTheFirstEntryIsNotLost(t *testing.T) {
	spec := &policy.Spec{StateDir: t.TempDir(), Log: true}
	r := New(spec, []string{"cat"}, nil)
	stored := make(chan event.Denial)
	r.AfterDenial = func(d event.Denial) { stored <- d }
	r.Denied(event.Denial{Kind: event.KindRead, Target: "/a"})
	must(t, r.Begin(""))
	if d := <-stored; !slices.Equal(onlyRun(t, spec).Refused(), []event.Denial{d}) {
		t.Errorf("got %+v", onlyRun(t, spec))
	}
	must(t, r.Finish(run.Result{}, nil))
}

func TestEachGrantIsNamedOnceAndNoVariablesValue(t *testing.T) {
	origin := func(key policy.GrantKey) policy.Origin {
		return policy.Origin{Kind: policy.FromGrant, Source: "cordon allow", Key: string(key)}
	}
	spec := &policy.Spec{StateDir: t.TempDir(), Log: true, Grants: []policy.AppliedGrant{
		{Grant: policy.Grant{Key: policy.GrantSetEnv, Value: "MODE=private"}, Origin: origin(policy.GrantSetEnv)},
		{Grant: policy.Grant{Key: policy.GrantPublish, Value: "80"}, Origin: origin(policy.GrantPublish)},
	}}
	spec.Network.Publish = []policy.PortRule{{Port: 80, Origin: origin(policy.GrantPublish)}}
	port := policy.PortRule{Port: 5432, Origin: origin(policy.GrantHostPort)}
	wider := spec.Network
	wider.HostPorts = []policy.PortRule{port}
	wider.Allow = []policy.HostRule{port.HostRule(policy.Loopbacks()[0])}

	r := New(spec, []string{"true"}, nil)
	must(t, r.Begin(""))
	var inForce *policy.Network
	current := r.Watching(func() *policy.Network { return inForce })
	for _, inForce = range []*policy.Network{&spec.Network, &wider, &spec.Network, &wider} {
		if current() != inForce {
			t.Error("the rules are not passed on")
		}
	}
	must(t, r.Finish(run.Result{}, nil))

	var got []string
	for _, g := range onlyRun(t, spec).Grants {
		got = append(got, string(g.Key)+" "+g.Value)
	}
	if want := []string{"env.set MODE", "net.publish 80", "net.host_ports 5432"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
