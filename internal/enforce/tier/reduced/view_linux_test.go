package reduced

import (
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

var (
	builtin = policy.BuiltinFileOrigin(policy.DefaultPolicyFile)
	byFlag  = policy.FlagOrigin("hide", "")
)

// viewOf returns a view with these rules, a private home, and a writable /made-up/work.
func viewOf(rules ...policy.Rule) *policy.View {
	rules = append(rules,
		policy.Rule{Path: "/", IsDir: true},
		policy.Rule{Path: "/made-up/home", Access: policy.Private, IsDir: true},
		policy.Rule{Path: "/made-up/work", Access: policy.Writable, IsDir: true})
	slices.SortFunc(rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return policy.NewView(&policy.Spec{Home: "/made-up/home", Dir: "/made-up/work", Rules: rules})
}

func relocation() *policy.Relocation {
	return &policy.Relocation{Mirror: "/s/mirror", Temporary: "/s/tmp", TemporaryName: "/s/tmp", Memory: "/s/shm"}
}

func TestWhatBecomesOfEachRule(t *testing.T) {
	for _, c := range []struct {
		rule policy.Rule
		want policy.Access
	}{
		{policy.Rule{Path: "/made-up/tmp", Access: policy.Private, Lifetime: policy.UntilReboot}, policy.Hidden},
		{policy.Rule{Path: "/made-up/pts", Access: policy.Terminals}, policy.Hidden},
		{policy.Rule{Path: "/made-up/proc", Access: policy.Processes}, policy.ReadOnly},
		{policy.Rule{Path: "/made-up/null", Access: policy.Device}, policy.Device},
		{policy.Rule{Path: "/made-up/agent", Access: policy.Socket}, policy.Socket},
		{policy.Rule{Path: "/made-up/hosts", Access: policy.Replaced, Content: "a", Public: true}, policy.ReadOnly},
		{policy.Rule{Path: "/made-up/home/.npmrc", Access: policy.Replaced, Content: "a"}, policy.Hidden},
		{policy.Rule{Path: "/made-up/home/.ssh", Secret: true}, policy.Hidden},
		{policy.Rule{Path: "/made-up/home/.cache", Access: policy.Cached, Origin: builtin}, policy.Hidden},
		{policy.Rule{Path: "/made-up/go", Access: policy.Cached, Origin: builtin, Downloads: true}, policy.ReadOnly},
		{policy.Rule{Path: "/made-up/work/.git/hooks", Access: policy.ReadOnly}, policy.ReadOnly},
		{policy.Rule{Path: "/made-up/work/.env", Found: true, Content: "a notice"}, policy.ReadOnly},
		{policy.Rule{Path: "/made-up/home/.env", Found: true, Content: "a notice"}, policy.Hidden},
	} {
		view := viewOf(c.rule)
		if err := adapt(view, relocation()); err != nil {
			t.Fatal(err)
		}
		if got := view.Decide(c.rule.Path); got.Access != c.want || got.Content != "" {
			t.Errorf("%s becomes %+v, want %v", c.rule.Path, got, c.want)
		}
		if view.HasMounts || view.Decide(view.Home).Access != policy.Hidden {
			t.Errorf("beside %s, the real home is not hidden", c.rule.Path)
		}
	}
}

func TestARuleThatLandlockCannotKeepIsRefused(t *testing.T) {
	for _, access := range []policy.Access{policy.Hidden, policy.Private, policy.Replaced} {
		err := adapt(viewOf(policy.Rule{Path: "/made-up/work/key", Access: access, Origin: byFlag}), relocation())
		if err == nil || !strings.Contains(err.Error(), "cannot hide /made-up/work/key inside /made-up/work") {
			t.Errorf("%v: got %v", access, err)
		}
	}
}

func TestARuleThatNeedsTheSupervisorIsRefusedWithoutIt(t *testing.T) {
	protected := func(origin policy.Origin) policy.Rule {
		return policy.Rule{Path: "/made-up/work/x", Access: policy.ReadOnly, Origin: origin}
	}
	absent, publishing := viewOf(), viewOf()
	absent.Absent = []policy.Rule{protected(byFlag)}
	publishing.Network.Publish = []policy.PortRule{{Port: 3000}}
	for _, c := range []struct {
		name                      string
		view                      *policy.View
		needsListener, needsWatch bool
	}{
		{"a built-in protected path", viewOf(protected(builtin)), false, false},
		{"the user's protected path", viewOf(protected(byFlag)), true, true},
		{"the user's protected path that is absent", absent, true, true},
		{"a published port", publishing, true, false},
	} {
		isRefused := func(watch policy.Watch, hasListener bool) bool {
			c.view.Watch = watch
			return checkWithoutSupervisor(c.view, hasListener) != nil
		}
		if isRefused(policy.WatchFull, true) {
			t.Errorf("%s is always refused", c.name)
		}
		if got := isRefused(policy.WatchFull, false); got != c.needsListener {
			t.Errorf("%s is refused without a listener: %t", c.name, got)
		}
		if got := isRefused(policy.WatchOff, true); got != c.needsWatch {
			t.Errorf("%s is refused without the watch: %t", c.name, got)
		}
	}
}
