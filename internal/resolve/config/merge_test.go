package config

import (
	"fmt"
	"testing"

	"cordon/internal/base/policy"
)

func TestAnUntrustedFileOnlyNarrows(t *testing.T) {
	results := map[string]func(*Merged) string{
		keyTimeout:       func(m *Merged) string { return m.Timeout.String() },
		keyTier:          func(m *Merged) string { return string(m.Tier) },
		"record.watch":   func(m *Merged) string { return m.Watch.String() },
		"record.log":     func(m *Merged) string { return fmt.Sprint(m.Log) },
		"session.review": func(m *Merged) string { return fmt.Sprint(m.Review) },
		KeySession:       func(m *Merged) string { return m.SessionName },
	}
	for _, c := range []struct {
		key, users, projects, want string
		ignored                    bool
	}{
		{keyTimeout, "30s", "10s", "10s", false},
		{keyTimeout, "30s", "30s", "30s", false},
		{keyTimeout, "30s", "1m", "30s", true},
		{keyTimeout, "30s", "none", "30s", true},
		{keyTimeout, "none", "10s", "10s", false},
		{keyTier, "reduced", "full", "full", false},
		{keyTier, "auto", "reduced", "auto", true},
		{keyTier, "full", "auto", "full", true},
		{"record.watch", "full", "off", "full", true},
		{"record.watch", "light", "light", "light", false},
		{"record.log", "true", "false", "true", true},
		{"session.review", "false", "true", "true", false},
		{"session.review", "true", "false", "true", true},
		{KeySession, "mine", "other", "mine", true},
	} {
		project := layerOf(t, c.key+" = '"+c.projects+"'", true)
		got := results[c.key](merge(t, layerOf(t, c.key+" = '"+c.users+"'", false), project))
		if ignored := len(project.ignoredKeys()) > 0; got != c.want || ignored != c.ignored {
			t.Errorf("%+v: got %s, and ignored is %t", c, got, ignored)
		}
	}
}

func TestNarrowingALimit(t *testing.T) {
	for _, c := range []struct {
		users, projects string
		amount          int64
		auto, ignored   bool
	}{
		{"2g", "1g", 1 << 30, false, false},
		{"2g", "3g", 2 << 30, false, true},
		{"2g", "none", 2 << 30, false, true},
		{"2g", "auto", 2 << 30, true, true},
		{"auto", "999g", 999 << 30, true, false},
		{"auto", "none", 0, true, true},
		{"none", "1g", 1 << 30, false, false},
	} {
		project := layerOf(t, "limits.memory = '"+c.projects+"'", true)
		got := merge(t, layerOf(t, "limits.memory = '"+c.users+"'", false), project).Limits[policy.Memory]
		ignored := len(project.ignoredKeys()) > 0
		if got.Amount != c.amount || got.Auto != c.auto || ignored != c.ignored {
			t.Errorf("%+v: got %+v, and ignored is %t", c, got, ignored)
		}
	}
}

func TestAHigherLayerReplacesAValueAndAddsToAList(t *testing.T) {
	m := merge(t,
		layerOf(t, "limits.timeout = 1\nnet.host_ports = [80, 81]\nsession.ephemeral = true", false),
		layerOf(t, "limits.timeout = 60\nnet.host_ports = [81, 82]\nsession.name = 'a'", false))
	if m.Timeout.Minutes() != 1 || len(m.Network.HostPorts) != 3 || m.Ephemeral || m.SessionName != "a" {
		t.Errorf("got %+v with %+v", m, m.Spec)
	}
}

func TestOneLayerCannotNameAnEphemeralSession(t *testing.T) {
	named, ephemeral := "session.name = 'a'\n", "session.ephemeral = true\n"
	check(t, CheckSession([]*Layer{layerOf(t, named, false), layerOf(t, ephemeral, false)}))
	if CheckSession([]*Layer{layerOf(t, named+ephemeral, false)}) == nil {
		t.Error("it was accepted")
	}
}
