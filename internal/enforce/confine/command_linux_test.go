package confine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/landlock"
	"cordon/seccomp"
)

// planOnly returns a sandbox that only writes its steps down. It has no terminal, and its Handover is 9.
func planOnly(spec policy.Spec, abi int) *Sandbox {
	return &Sandbox{
		LandlockABI: abi, Handover: 9, plan: tier.Plan{View: policy.NewView(&spec)},
		streams: [3]stream{{from: 0}, {from: 1}, {from: 2}},
	}
}

func commandSteps(t *testing.T, s *Sandbox, walls CommandWalls) []spawn.Step {
	t.Helper()
	var err error
	if walls.Filter, err = s.NewFilter(nil, walls.WantsListener); err != nil {
		t.Fatal(err)
	}
	if err := s.ConfineCommand(walls); err != nil {
		t.Fatal(err)
	}
	return s.Plan().Children[0].Steps
}

// wantCalls requires exactly one step for each text, which starts with that text.
func wantCalls(t *testing.T, steps []spawn.Step, starts ...string) {
	t.Helper()
	startsWith := func(step spawn.Step, start string) bool { return strings.HasPrefix(step.String(), start) }
	if !slices.EqualFunc(steps, starts, startsWith) {
		t.Errorf("got %v, want %q", steps, starts)
	}
}

func TestTheOrderOfTheCommandsLastSteps(t *testing.T) {
	limits := map[policy.Resource]policy.Limit{policy.Pids: {Amount: 8}, policy.OpenFiles: {Amount: 5}}
	s := planOnly(policy.Spec{Limits: limits}, guarantee.ABIScopes)
	s.streams[0].access = landlock.Read
	s.streams[1].from = 12
	steps := commandSteps(t, s, CommandWalls{
		First:               []spawn.Step{spawn.Chdir("/work")},
		Files:               []landlock.Rule{{Path: "/usr", IsDir: true, Access: landlock.Read}},
		CloseTCP:            true,
		WantsListener:       true,
		HasOwnUserNamespace: true,
	})
	// How Landlock's paths are opened depends on the machine, and is tested in that package.
	steps = slices.DeleteFunc(steps, func(step spawn.Step) bool {
		return strings.Contains(step.String(), " = openat") || strings.HasPrefix(step.String(), "close(")
	})
	wantCalls(t, steps,
		`chdir("/work")`,
		"dup3(12, 1)",
		fmt.Sprintf("prlimit64(0, %d, {0, 0})", unix.RLIMIT_CORE),
		fmt.Sprintf("prlimit64(0, %d, {11, 11})", unix.RLIMIT_NPROC),
		"ruleset = landlock_create_ruleset({0xffff, 0x2, 0x3}",
		"landlock_add_rule(ruleset, 1, {0xd, path})",
		"path = dup(0)",
		"landlock_add_rule(ruleset, 1, {0x5, path})",
		"landlock_restrict_self(ruleset)",
		fmt.Sprintf("close_range(3, 0xffffffff, %#x)", unix.CLOSE_RANGE_CLOEXEC),
		"listener = seccomp(",
		"seccomp(",
		"sendmsg(9, ",
		"shutdown(9, ",
		fmt.Sprintf("prlimit64(0, %d, {5, 5})", unix.RLIMIT_NOFILE),
		"read(9, ")
}

func TestNoWallMayFailToStand(t *testing.T) {
	steps := commandSteps(t, planOnly(policy.Spec{}, guarantee.ABIScopes), CommandWalls{})
	wantCalls(t, steps, "prlimit64(", "ruleset = landlock_create_ruleset(", "landlock_restrict_self(", "close(ruleset)",
		"close_range(", "seccomp(", "shutdown(", "read(")
	steps = slices.Concat(steps, ConcealInit(), NoNewPrivileges(), EmptyBoundingSet(), DropCapabilities())
	for _, step := range steps {
		if strings.Contains(step.String(), ") or ") {
			t.Errorf("the set-up goes on if this fails: %v", step)
		}
	}
}

// kill(0, …) must not reach the caller's processes. Landlock, a new process group or the filter has to see to that.
func TestTheCallersProcessGroupIsAlwaysOutOfReach(t *testing.T) {
	const old, scoped = guarantee.ABIScopes - 1, guarantee.ABIScopes
	for _, c := range []struct {
		name        string
		abi         int
		terminal    *terminal
		steps       []string
		refusesKill bool
	}{
		{"no terminal", scoped, nil, nil, false},
		{"no terminal, old Landlock", old, nil, []string{"setpgid(0, 0)"}, false},
		{"a pipeline", scoped, &terminal{isOurs: true}, nil, false},
		{"a pipeline, old Landlock", old, &terminal{isOurs: true}, nil, true},
		{"a background job", old, &terminal{isWholeJob: true}, []string{"setpgid(0, 0)"}, false},
		{
			"a foreground job", scoped, &terminal{isWholeJob: true, isOurs: true},
			[]string{"setpgid(0, 0)", "pid = getpid()", fmt.Sprintf("ioctl(0, %#x, {pid})", unix.TIOCSPGRP)}, false,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := planOnly(policy.Spec{}, c.abi)
			s.terminal = c.terminal
			wantCalls(t, s.processGroupSteps(), c.steps...)
			wantFilter(t, s, false, seccomp.Options{RefuseGroupKill: c.refusesKill})
		})
	}
}

func wantFilter(t *testing.T, s *Sandbox, wantsListener bool, options seccomp.Options) {
	t.Helper()
	want, err := seccomp.New(options)
	if err != nil {
		t.Fatal(err)
	}
	got, err := s.NewFilter(nil, wantsListener)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the filter is not that of %+v (%v)", options, err)
	}
}

func TestTheFilterFollowsThePolicy(t *testing.T) {
	oneCPU := map[policy.Resource]policy.Limit{policy.CPUs: {Amount: policy.WholeCPU}}
	for _, c := range []struct {
		spec policy.Spec
		want seccomp.Options
	}{
		{policy.Spec{NoPtrace: true}, seccomp.Options{RefuseDebugging: true}},
		{policy.Spec{Tripwires: true}, seccomp.Options{KillOnRawSocket: true}},
		{policy.Spec{Limits: oneCPU}, seccomp.Options{FixAffinity: true}},
		{policy.Spec{Watch: policy.WatchFull}, seccomp.Options{ReportRefusals: true}},
	} {
		wantFilter(t, planOnly(c.spec, guarantee.ABIScopes), true, c.want)
	}

	s := planOnly(policy.Spec{}, guarantee.ABIScopes)
	s.options.Traps = tier.Traps{{Name: "execve"}}
	wantFilter(t, s, true, seccomp.Options{Traps: s.options.Traps})
	wantFilter(t, s, false, seccomp.Options{})
}

func TestInitGivesUpEveryPrivilege(t *testing.T) {
	wantCalls(t, NoNewPrivileges(), fmt.Sprintf("prctl(%d, 1)", unix.PR_SET_NO_NEW_PRIVS))
	wantCalls(t, ConcealInit()[:1], fmt.Sprintf("prctl(%d, 0)", unix.PR_SET_DUMPABLE))
	var drops []string
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_READ, capability, 0, 0, 0) == nil; capability++ {
		drops = append(drops, fmt.Sprintf("prctl(%d, %d)", unix.PR_CAPBSET_DROP, capability))
	}
	wantCalls(t, EmptyBoundingSet(), drops...)
}

func TestAPlanThatIsOnlyPrintedStartsNothing(t *testing.T) {
	s := planOnly(policy.Spec{}, 1)
	start := func([]spawn.Step) (*spawn.Tree, error) { return nil, unix.EPERM }
	if err := s.Fork("init", start, []spawn.Step{spawn.Chdir("/a")}); err != nil {
		t.Fatal(err)
	}
	if err := s.Add([]spawn.Step{spawn.Chdir("/b")}); err != nil {
		t.Fatal(err)
	}
	if failure, err := s.Try([]spawn.Step{spawn.Chdir("/c")}); failure != nil || err != nil {
		t.Fatal(failure, err)
	}
	wantCalls(t, s.Plan().Children[0].Steps, `chdir("/a")`, `chdir("/b")`, `chdir("/c")`)
}
