package guarantee

import (
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

func best() Conditions {
	return Conditions{
		HasNamespaces: true, LandlockABI: ABIUnixSockets, HasCgroup: true, HasListener: true, Watch: policy.WatchFull,
	}
}

func TestWhatEachConditionCosts(t *testing.T) {
	const (
		fullWatch  = "new_protected_paths unsaved_work watch_files watch_system_calls"
		wholeWatch = fullWatch + " watch watch_programs watch_connections"
		reduced    = "hidden_in_workspace file_names protected_paths_race private_loopback process_list " +
			"ends_with_cordon private_paths own_datagrams cache_overlay"
		reducedUnwatched = reduced + " " + wholeWatch + " outside_metadata protected_paths own_sockets own_devices"
	)
	for _, c := range []struct {
		change func(*Conditions)
		lost   string
	}{
		{func(*Conditions) {}, ""},
		{func(c *Conditions) { c.HasCgroup = false }, ""},
		{func(c *Conditions) { c.IsRoot = true }, "root_only_files"},
		{func(c *Conditions) { c.IsRoot, c.HasCgroup = true, false }, "root_only_files process_limit"},
		{func(c *Conditions) { c.NoProcessLimit = true }, "process_limit"},
		{func(c *Conditions) { c.LandlockABI = ABIScopes }, "sockets_in_granted_folders"},
		{func(c *Conditions) { c.LandlockABI = 1 }, "sockets_in_granted_folders signals_through_terminal " +
			"moves_across_folders"},
		{func(c *Conditions) { c.Watch = policy.WatchLight }, fullWatch},
		{func(c *Conditions) { c.Watch = policy.WatchOff }, wholeWatch},
		{func(c *Conditions) { c.HasListener = false }, wholeWatch},
		{func(c *Conditions) { c.LogOff = true }, "log"},
		{func(c *Conditions) { c.ProxyOnly = true }, "net_steering"},
		{func(c *Conditions) { c.NoSharedSession = true }, "session"},
		{func(c *Conditions) { c.CacheInMemory = true }, "cache_kept"},
		{func(c *Conditions) { c.CacheWithoutOverlay = true }, "cache_overlay"},
		{func(c *Conditions) { c.HasNamespaces = false }, reduced},
		{func(c *Conditions) { c.HasNamespaces, c.HasListener = false, false }, reducedUnwatched},
		{
			func(c *Conditions) { c.HasNamespaces, c.HasListener, c.LandlockABI = false, false, ABIScopes-1 },
			reducedUnwatched + " host_signals signals_through_terminal",
		},
	} {
		conditions := best()
		c.change(&conditions)
		got, want := NotEnforced(conditions), strings.Fields(c.lost)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%+v loses %q, want %q", conditions, got, want)
		}
	}
}

func TestEachNameIsUsedOnceAndEachLackIsExplained(t *testing.T) {
	worst := Conditions{IsRoot: true, LogOff: true, ProxyOnly: true, NoSharedSession: true, CacheInMemory: true}
	seen := map[string]bool{}
	for _, g := range Table() {
		if seen[g.Name] {
			t.Errorf("%s is listed twice", g.Name)
		}
		seen[g.Name] = true
		if lack := g.Lack(worst); lack != nil && !lack.IsNamespaces && (lack.Why == "" || lack.Fix == "") {
			t.Errorf("%s has no reason or no fix: %+v", g.Name, lack)
		}
	}
}

func TestATiersExceptionsReplaceTheTable(t *testing.T) {
	c := best()
	c.LogOff = true
	c.Exceptions = map[string]Need{"log": Always, "file_names": Never("not here")}
	if got := NotEnforced(c); !slices.Equal(got, []string{"file_names"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheProxyIsBlamedOnTheWatchFirst(t *testing.T) {
	c := best()
	c.ProxyOnly = true
	if got := directConnections(c).Why; got != "pidfd_getfd is refused" {
		t.Errorf("with the watch: %s", got)
	}
	c.Watch = policy.WatchOff
	if got := directConnections(c).Why; got != "the policy turns the watch down" {
		t.Errorf("without it: %s", got)
	}
}

func TestMissingNamespacesAreBlamedOnTheRunsTier(t *testing.T) {
	if got := namespaces(Conditions{Tier: "other"}).Why; got != "the other tier has no namespaces" {
		t.Errorf("got %q", got)
	}
}
