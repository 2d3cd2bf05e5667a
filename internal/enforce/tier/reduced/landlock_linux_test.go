package reduced

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/landlock"
)

func TestAReadableDirectoryIsGrantedAroundItsSecrets(t *testing.T) {
	home := t.TempDir()
	err := errors.Join(
		os.MkdirAll(home+"/.config/gh", 0o700),
		os.Mkdir(home+"/.config/nvim", 0o700),
		os.Mkdir(home+"/.ssh", 0o700),
		os.WriteFile(home+"/.ssh2", nil, 0o600),
		os.Symlink(".ssh", home+"/keys"),
		unix.Mkfifo(home+"/pipe", 0o600))
	if err != nil {
		t.Fatal(err)
	}
	readable := policy.Rule{Path: home, Access: policy.ReadOnly, IsDir: true}
	wantRules(t, []policy.Rule{readable, {Path: home + "/.config/gh"}, {Path: home + "/.ssh"}},
		landlock.Rule{Path: home, IsDir: true, Access: landlock.List},
		landlock.Rule{Path: home + "/.config", IsDir: true, Access: landlock.List},
		landlock.Rule{Path: home + "/.config/nvim", IsDir: true, Access: landlock.Read, Optional: true},
		landlock.Rule{Path: home + "/.ssh2", Access: landlock.Read, Optional: true})

	// A secret that does not exist costs no rules.
	wantRules(t, []policy.Rule{readable, {Path: home + "/.netrc"}},
		landlock.Rule{Path: home, IsDir: true, Access: landlock.Read})
}

func TestOnlyWhatTheViewShowsGetsARule(t *testing.T) {
	const change = landlock.Read | landlock.Write | landlock.Arrange
	wantRules(t,
		[]policy.Rule{
			{Path: "/", IsDir: true},
			{Path: "/home", IsDir: true},
			{Path: "/home/work", Access: policy.Writable, IsDir: true},
			{Path: "/home/work/hooks", Access: policy.ReadOnly, IsDir: true},
			{Path: "/session", Access: policy.Private, IsDir: true},
		},
		landlock.Rule{Path: "/home/work", IsDir: true, Access: change},
		landlock.Rule{Path: "/session", IsDir: true, Access: change | landlock.Connect})
}

func wantRules(t *testing.T, rules []policy.Rule, want ...landlock.Rule) {
	t.Helper()
	got, err := landlockRules(policy.NewView(&policy.Spec{Rules: rules}))
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestTheOrderOfTheWalls(t *testing.T) {
	spec := &viewOf().Spec
	spec.StateDir = t.TempDir()
	options := tier.Options{Streams: tier.OwnStreams(), Certificate: func() (string, error) { return "", nil }}
	plan, err := Tier{}.Plan(spec, options)
	if err != nil {
		t.Fatal(err)
	}
	steps := slices.Concat(plan.Children[0].Steps, plan.Children[1].Steps)
	for _, start := range []string{
		fmt.Sprintf("prctl(%d, 1)", unix.PR_SET_CHILD_SUBREAPER),
		fmt.Sprintf("prctl(%d, 0)", unix.PR_SET_DUMPABLE),
		fmt.Sprintf("prctl(%d, 1)", unix.PR_SET_NO_NEW_PRIVS),
		"capset(",
		`chdir("/made-up/work")`,
		fmt.Sprintf("prctl(%d, %d)", unix.PR_SET_PDEATHSIG, unix.SIGKILL),
		"landlock_restrict_self(",
		"listener = seccomp(", // The tier needs a listener even with the watch off.
		"read(",
	} {
		at := slices.IndexFunc(steps, func(step spawn.Step) bool { return strings.HasPrefix(step.String(), start) })
		if at < 0 {
			t.Fatalf("%s is missing or out of order", start)
		}
		steps = steps[at+1:]
	}
}
