//go:build !macsim

package run

import (
	"flag"
	"os"
	"strings"
	"testing"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
)

var update = flag.Bool("update", false, "write the table into docs/tiers.md")

const (
	page    = "../../../docs/tiers.md"
	heading = "| name | guarantee | `full` | `reduced` | `reduced`, no listener | " +
		"`seatbelt`, not yet run on a Mac |\n|---|---|---|---|---|---|\n"
)

// cell says what it takes beyond the tier, by taking away one thing at a time.
func cell(g guarantee.Guarantee, name policy.Tier, hasListener bool) string {
	const newest = 11
	t, _ := Named(name)
	best := t.Conditions()
	best.LandlockABI, best.Watch = newest, policy.WatchFull
	best.HasListener, best.ProxyOnly = hasListener, !hasListener
	if g.Lack(best) != nil {
		return "no"
	}
	var needs []string
	for abi := newest - 1; abi > 0 && needs == nil; abi-- {
		older := best
		older.LandlockABI = abi
		if g.Lack(older) != nil {
			needs = append(needs, strings.TrimSuffix(strings.TrimPrefix(g.Lack(older).Fix, "install "), " or later"))
		}
	}
	for _, c := range []struct {
		need   string
		change func(*guarantee.Conditions)
	}{
		{"not root", func(c *guarantee.Conditions) { c.IsRoot = true }},
		{"the watch", func(c *guarantee.Conditions) { c.Watch = policy.WatchOff }},
		{"the log", func(c *guarantee.Conditions) { c.LogOff = true }},
		{"`pidfd_getfd`", func(c *guarantee.Conditions) { c.ProxyOnly = c.ProxyOnly || c.HasNamespaces }},
		{"a state folder", func(c *guarantee.Conditions) { c.NoSharedSession = true }},
		{"overlays", func(c *guarantee.Conditions) {
			c.CacheWithoutOverlay, c.CacheInMemory = c.HasNamespaces, c.HasNamespaces
		}},
	} {
		less := best
		c.change(&less)
		if g.Lack(less) != nil {
			needs = append(needs, c.need)
		}
	}
	if needs == nil {
		return "yes"
	}
	return strings.Join(needs, ", ")
}

func TestTheDocsHaveTheTable(t *testing.T) {
	want := heading
	for _, g := range guarantee.Table() {
		want += "| " + strings.Join([]string{
			"`" + g.Name + "`", g.Promise,
			cell(g, policy.TierFull, true), cell(g, policy.TierReduced, true),
			cell(g, policy.TierReduced, false), cell(g, policy.TierSeatbelt, false),
		}, " | ") + " |\n"
	}
	text, err := os.ReadFile(page)
	before, rest, found := strings.Cut(string(text), heading)
	if err != nil || !found {
		t.Fatal("cannot find the table: ", err)
	}
	_, after, _ := strings.Cut("\n"+rest, "\n\n")
	if current := before + want + "\n" + after; *update {
		if err := os.WriteFile(page, []byte(current), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if current != string(text) {
		t.Error("docs/tiers.md is out of date; run go test ./internal/supervise/run -update")
	}
}
