package run

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// A fakeTier fails Check and Start with err, and notes that it has been started.
type fakeTier struct {
	tier.Tier
	name    policy.Tier
	err     error
	started *[]policy.Tier
}

func (f fakeTier) Name() policy.Tier { return f.name }
func (f fakeTier) Check() error      { return f.err }

func (f fakeTier) Start(*policy.Spec, tier.Options) (tier.Sandbox, error) {
	*f.started = append(*f.started, f.name)
	return nil, f.err
}

func TestAWeakerTierIsTakenOnlyIfTheStrongerIsUnavailableAndUnnamed(t *testing.T) {
	all, automatic := allTiers, automaticTiers
	t.Cleanup(func() { allTiers, automaticTiers = all, automatic })
	unavailable := &tier.Unavailable{Err: unix.EPERM}
	for _, c := range []struct {
		asked              policy.Tier
		strongErr, weakErr error
		started            []policy.Tier
		chosen             policy.Tier
		err                error
	}{
		{policy.TierAuto, nil, nil, []policy.Tier{"strong"}, "strong", nil},
		{policy.TierAuto, unavailable, nil, []policy.Tier{"strong", "weak"}, "weak", nil},
		{policy.TierAuto, unix.ENOMEM, nil, []policy.Tier{"strong"}, "strong", unix.ENOMEM},
		{policy.TierAuto, unavailable, unavailable, []policy.Tier{"strong", "weak"}, "strong", unavailable},
		{"strong", unavailable, nil, []policy.Tier{"strong"}, "strong", unavailable},
		{"weak", nil, nil, []policy.Tier{"weak"}, "weak", nil},
	} {
		var started []policy.Tier
		allTiers = []tier.Tier{
			fakeTier{name: "strong", err: c.strongErr, started: &started},
			fakeTier{name: "weak", err: c.weakErr, started: &started},
		}
		automaticTiers = allTiers
		spec := &policy.Spec{Tier: c.asked}
		taken, _, err := startBestTier(spec, tier.Options{})
		if !errors.Is(err, c.err) || !slices.Equal(started, c.started) || err == nil && taken.Name() != c.chosen {
			t.Errorf("%+v: started %v, with the error %v", c, started, err)
		}
		if got := Choose(spec).Name(); got != c.chosen {
			t.Errorf("%+v: Choose says %s", c, got)
		}
	}
}

func TestATierOfAnotherSystemIsRefused(t *testing.T) {
	for _, traits := range policy.Tiers {
		if traits.System == policy.ThisSystem {
			continue
		}
		_, _, err := startBestTier(&policy.Spec{Tier: traits.Name}, tier.Options{})
		if err == nil || !strings.Contains(err.Error(), "exists only on "+string(traits.System)) {
			t.Errorf("%s: got %v", traits.Name, err)
		}
	}
}

// specToAdapt has a rule or a variable for each thing that some tier must change in its view.
// Its slices have room to spare, so that an append or an insertion would write into them.
func specToAdapt(home string) *policy.Spec {
	work := home + "/work"
	builtin := policy.BuiltinFileOrigin(policy.DefaultPolicyFile)
	return &policy.Spec{
		Home: home, Dir: home, Workspace: work, StateDir: home + "/state",
		Session: policy.Session{Project: work, Name: policy.DefaultSession},
		Rules: slices.Grow([]policy.Rule{
			{Path: "/", IsDir: true},
			{Path: home, Access: policy.Private, IsDir: true},
			{Path: home + "/bundle", Access: policy.Replaced, Content: "roots\n", Bundle: true},
			{Path: home + "/cache", Access: policy.Cached, IsDir: true, Origin: builtin},
			{Path: home + "/downloads", Access: policy.Cached, IsDir: true, Origin: builtin, Downloads: true},
			{Path: home + "/hosts", Access: policy.Replaced, Content: "names\n", Public: true},
			{Path: work, Access: policy.Writable, IsDir: true},
			{Path: work + "/.env", Found: true, Content: "a notice\n"},
		}, 16),
		Env: slices.Grow([]policy.Variable{
			{Name: "CACHE", Value: home + "/cache"},
			{Name: "HOME", Value: home},
			{Name: "PATH", Value: home + "/bin:" + work},
		}, 16),
		Dropped:   slices.Grow([]policy.Variable{{Name: "TOKEN", Value: "dummy"}}, 16),
		Links:     slices.Grow([]hostfs.Link{{Path: home + "/link", Target: "work"}}, 16),
		Unmovable: slices.Grow([]string{work + "/z", work + "/.git"}, 16),
		Absent:    slices.Grow([]policy.Rule{{Path: work + "/.mcp.json", Access: policy.ReadOnly}}, 16),
		Limits:    map[policy.Resource]policy.Limit{policy.Pids: {Amount: 100}},
		Network:   policy.Network{Publish: []policy.PortRule{{Port: 9000}, {Port: 3000}}},
		Watch:     policy.WatchFull,
	}
}

// withSpareRoom returns a copy of spec whose slices also show what lies past their ends.
func withSpareRoom(spec policy.Spec) policy.Spec {
	for _, field := range reflect.ValueOf(&spec).Elem().Fields() {
		if field.Kind() == reflect.Slice {
			field.SetLen(field.Cap())
		}
	}
	return spec
}

func TestNoTierChangesTheSpecOrWritesAFileForAPlan(t *testing.T) {
	options := tier.Options{Streams: tier.OwnStreams(), Certificate: func() (string, error) { return "broker\n", nil }}
	for _, each := range allTiers {
		t.Run(string(each.Name()), func(t *testing.T) {
			home := hostfs.RealPath(t.TempDir())
			spec := specToAdapt(home)
			view, err := each.View(spec)
			if err != nil {
				t.Fatal(err)
			}
			plan, err := each.Plan(spec, options)
			if err != nil {
				t.Fatal(err)
			}
			if reflect.DeepEqual(plan.View.Rules, specToAdapt(home).Rules) {
				t.Error("the tier had nothing to adapt, so this test proves nothing")
			}
			if got, want := withSpareRoom(*spec), withSpareRoom(*specToAdapt(home)); !reflect.DeepEqual(got, want) {
				t.Errorf("the Spec has become\n%+v\nfrom\n%+v", got, want)
			}
			if want := each.Name().Traits().HasMounts; view.HasMounts != want || plan.View.HasMounts != want {
				t.Errorf("the view and the tier's traits disagree on whether there are mounts")
			}
			if entries, err := os.ReadDir(home); len(entries) > 0 || err != nil {
				t.Errorf("the home holds %v (%v)", entries, err)
			}
		})
	}
}
