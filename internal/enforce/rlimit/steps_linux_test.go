package rlimit

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

func TestStepsNeverRaiseTheCallersLimit(t *testing.T) {
	var current unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &current); err != nil {
		t.Fatal(err)
	}
	for most, want := range map[int64]unix.Rlimit{5: {Cur: 5, Max: 5}, math.MaxInt64: current} {
		steps, err := Steps([]Bound{{"open files", unix.RLIMIT_NOFILE, most}})
		call := fmt.Sprintf("[prlimit64(0, %d, {%d, %d})]", unix.RLIMIT_NOFILE, want.Cur, want.Max)
		if got := fmt.Sprint(steps); err != nil || got != call {
			t.Errorf("got %s, %v; want %s", got, err, call)
		}
	}
}

func TestALimitThatCannotBeReadIsAnError(t *testing.T) {
	const unknown = 999
	if steps, err := Steps([]Bound{{"nothing", unknown, 1}}); err == nil {
		t.Errorf("got %v", steps)
	}
}

func TestAffinityRoundsUpToWholeAllowedCPUs(t *testing.T) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	all := int64(allowed.Count()) * policy.WholeCPU
	for amount, count := range map[int64]int{0: 0, 1: 1, policy.WholeCPU: 1, policy.WholeCPU + 1: 2, all - 1: 0} {
		if count >= allowed.Count() {
			count = 0 // A command that may have every CPU needs no step.
		}
		steps, err := Affinity(limited(policy.CPUs, policy.Limit{Amount: amount}))
		if err != nil {
			t.Fatal(err)
		}
		_, list, _ := strings.Cut(fmt.Sprint(steps), "{CPUs [")
		list, _, _ = strings.Cut(list, "]")
		var chosen unix.CPUSet
		for number := range strings.FieldsSeq(list) {
			if cpu, err := strconv.Atoi(number); err == nil && allowed.IsSet(cpu) {
				chosen.Set(cpu)
			}
		}
		if chosen.Count() != count || count == 0 && len(steps) > 0 {
			t.Errorf("%d thousandths of a CPU: got %v, want %d allowed CPUs", amount, steps, count)
		}
	}
}
