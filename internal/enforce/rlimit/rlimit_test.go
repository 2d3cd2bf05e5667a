package rlimit

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

func limited(resource policy.Resource, limit policy.Limit) *policy.Spec {
	return &policy.Spec{Limits: map[policy.Resource]policy.Limit{resource: limit}}
}

func TestBounds(t *testing.T) {
	type rlimits = map[int]int64
	others := func() (int64, error) { return 300, nil }
	for _, c := range []struct {
		name        string
		spec        *policy.Spec
		countOthers func() (int64, error)
		want        rlimits
	}{
		{"no limit", &policy.Spec{}, others, rlimits{}},
		{"memory is the supervisor's job", limited(policy.Memory, policy.Limit{Amount: 1 << 20}), nil, rlimits{}},
		{"open files come later", limited(policy.OpenFiles, policy.Limit{Amount: 10}), nil, rlimits{}},
		{"a small disk", limited(policy.Disk, policy.Limit{Amount: 1 << 20}), nil, rlimits{unix.RLIMIT_FSIZE: 4 << 40}},
		{"an automatic disk", limited(policy.Disk, policy.Limit{Auto: true}), nil, rlimits{unix.RLIMIT_FSIZE: 4 << 40}},
		{
			"a huge disk", limited(policy.Disk, policy.Limit{Amount: 5 << 40}), nil,
			rlimits{unix.RLIMIT_FSIZE: 10 << 40},
		},
		{
			"CPU time has a margin", limited(policy.CPUTime, policy.Limit{Amount: int64(3500 * time.Millisecond)}), nil,
			rlimits{unix.RLIMIT_CPU: 5},
		},
		{"processes alone", limited(policy.Pids, policy.Limit{Amount: 80}), nil, rlimits{unix.RLIMIT_NPROC: 92}},
		{
			"processes beside the user's others", limited(policy.Pids, policy.Limit{Amount: 80}), others,
			rlimits{unix.RLIMIT_NPROC: 92 + 300 + 1024},
		},
	} {
		bounds, err := Bounds(c.spec, c.countOthers)
		got := rlimits{}
		for _, bound := range bounds {
			got[bound.Resource] = bound.Most
		}
		c.want[unix.RLIMIT_CORE] = 0 // No command may write a core file.
		if err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
}

func TestAFailureToCountProcessesIsNotDropped(t *testing.T) {
	_, err := Bounds(limited(policy.Pids, policy.Limit{Amount: 1}), func() (int64, error) { return 0, unix.EIO })
	if !errors.Is(err, unix.EIO) {
		t.Errorf("got %v", err)
	}
}

func TestOpenFiles(t *testing.T) {
	if got := OpenFiles(&policy.Spec{}); got != nil {
		t.Errorf("without a limit got %v", got)
	}
	got := OpenFiles(limited(policy.OpenFiles, policy.Limit{Amount: 10}))
	if !slices.Equal(got, []Bound{{"open files", unix.RLIMIT_NOFILE, 10}}) {
		t.Errorf("got %v", got)
	}
}

func TestTheBackstopLetsTheSupervisorSeeABreach(t *testing.T) {
	for _, limit := range []int64{1, 7, 8, 4096} {
		// init counts too, and one more process must fit for the limit to be passed.
		if got := Backstop(limit); got < limit+2 {
			t.Errorf("with a limit of %d fork fails at %d", limit, got)
		}
	}
}
