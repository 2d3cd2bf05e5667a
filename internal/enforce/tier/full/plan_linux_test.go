package full

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/internal/resolve/session"
)

func specWithCaches() *policy.Spec {
	return &policy.Spec{Home: "/home", Dir: "/", Session: policy.Session{Ephemeral: true}, Rules: []policy.Rule{
		{Path: "/", IsDir: true},
		{Path: "/home/.cache", Access: policy.Cached, IsDir: true},
		{Path: "/home/.npm", Access: policy.Cached, IsDir: true, Downloads: true},
		{Path: "/opt/cache", Access: policy.Cached, IsDir: true},
		{Path: "/proc", Access: policy.Processes, IsDir: true},
	}}
}

func planOptions() tier.Options {
	return tier.Options{Streams: tier.OwnStreams(), Certificate: func() (string, error) { return "", nil }}
}

// wantInOrder requires steps that start with these texts. Other steps may lie between them.
func wantInOrder(t *testing.T, steps []spawn.Step, starts ...string) {
	t.Helper()
	for _, start := range starts {
		at := slices.IndexFunc(steps, func(step spawn.Step) bool { return strings.HasPrefix(step.String(), start) })
		if at < 0 {
			t.Fatalf("%s is missing or out of order", start)
		}
		steps = steps[at+1:]
	}
}

func TestInitBuildsTheViewAndDropsItsPrivilegesBeforeTheCommand(t *testing.T) {
	plan, err := Tier{}.Plan(specWithCaches(), planOptions())
	check(t, err)
	init, command := plan.Children[0].Steps, plan.Children[1].Steps
	wantInOrder(t, init,
		`write(file, "deny"`,
		fmt.Sprintf("unshare(%#x)", unix.CLONE_NEWNET),
		`mount("cordon", "/proc", "tmpfs"`,
		fmt.Sprintf("unshare(%#x)", unix.CLONE_NEWIPC|unix.CLONE_NEWUTS),
		fmt.Sprintf("prctl(%d, 0)", unix.PR_SET_DUMPABLE),
		fmt.Sprintf("prctl(%d, 1)", unix.PR_SET_NO_NEW_PRIVS),
		`mount("proc"`,
		`mount("cordon", "/proc/layer1/mount", "overlay"`,
		fmt.Sprintf("prctl(%d, 0)", unix.PR_CAPBSET_DROP),
		"pivot_root(")
	wantInOrder(t, init[len(init)-1:], "capset(")
	wantInOrder(t, command, "landlock_restrict_self(", "close_range(", "seccomp(", "read(")
}

func TestAJoiningRunSharesTheNetworkOnlyIfItIsOffered(t *testing.T) {
	for network, want := range map[int]string{
		6:  fmt.Sprintf("setns(6, %#x)", unix.CLONE_NEWNET),
		-1: fmt.Sprintf("unshare(%#x)", unix.CLONE_NEWNET),
	} {
		s := planned(t)
		s.joined = &session.Namespaces{User: 4, Mount: 5, Net: network}
		wantInOrder(t, s.joinNamespaces(),
			fmt.Sprintf("setns(4, %#x)", unix.CLONE_NEWUSER),
			want,
			fmt.Sprintf("unshare(%#x)", unix.CLONE_NEWNS),
			fmt.Sprintf("unshare(%#x)", unix.CLONE_NEWIPC|unix.CLONE_NEWUTS|unix.CLONE_NEWPID))
	}
}

// planned returns a sandbox that only writes its steps down, and that has the first of them.
func planned(t *testing.T) *sandbox {
	t.Helper()
	s, err := open(specWithCaches(), planOptions())
	check(t, err)
	t.Cleanup(func() {
		_, err := s.Close()
		check(t, err)
	})
	check(t, s.forkInit())
	return s
}

func TestCachesFallBackToSmallerLayersAndThenToMemory(t *testing.T) {
	s := planned(t)
	var asked []string
	s.layerFor = func(lower string) (string, error) {
		asked = append(asked, lower)
		if lower == "/home/.npm" {
			return "/layer", nil
		}
		return "", unix.ENOSPC
	}
	_, err := s.mountCaches()
	check(t, err)
	if want := []string{"/home", "/home/.cache", "/home/.npm", "/opt/cache"}; !slices.Equal(asked, want) {
		t.Errorf("layers were asked for %q, want %q", asked, want)
	}
	if !slices.Equal(s.caches.inMemory, []string{"/home/.cache", "/opt/cache"}) || len(s.caches.withoutOverlay) > 0 {
		t.Errorf("got %+v", s.caches)
	}
}

func TestACacheWithoutAnOverlayIsNeverWritableOnTheHost(t *testing.T) {
	view := policy.NewView(specWithCaches())
	doWithoutOverlay(view, []string{"/home/.cache", "/home/.npm"})
	for path, want := range map[string]policy.Access{
		"/home/.cache": policy.Private, "/home/.npm": policy.ReadOnly, "/opt/cache": policy.Cached,
	} {
		if got := view.Decide(path).Access; got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}

func TestReviewNeedsASession(t *testing.T) {
	spec := specWithCaches()
	spec.Review = true
	_, err := Tier{}.Plan(spec, planOptions())
	if err == nil || !strings.Contains(err.Error(), "cannot keep changes for review") {
		t.Errorf("got %v", err)
	}
}

// An unavailable tier lets a run take a weaker one, so a passing shortage must not count.
func TestOnlyARefusalMakesTheTierUnavailable(t *testing.T) {
	s := planned(t)
	for errno, want := range map[unix.Errno]bool{
		unix.EPERM: true, unix.EACCES: true, unix.ENOSYS: true,
		unix.ENOMEM: false, unix.EAGAIN: false, unix.EMFILE: false,
	} {
		failure := &spawn.StepError{Step: spawn.Unshare(unix.CLONE_NEWNS), Errno: errno}
		if err := s.explainFailure(failure); tier.IsUnavailable(err) != want || !errors.Is(err, failure) {
			t.Errorf("%v: got %v", errno, err)
		}
	}
	if tier.IsUnavailable(s.explainFailure(unix.EPERM)) {
		t.Error("an error that is not a step's makes the tier unavailable")
	}
}
