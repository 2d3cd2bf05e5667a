// Package seccomp is the system call wall: an allow list for amd64 and arm64.
//
// A refused call fails with an errno, because toolchains probe and must survive
// the answer. Only a call for another architecture, which no answer could
// serve, ends the process.
package seccomp

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/internal/spawn"
)

// Options adapts the filter to what the other walls leave open.
type Options struct {
	// RefuseGroupKill refuses kill(0, …), which a pid namespace does not contain.
	RefuseGroupKill bool
}

var architectures = map[string]*arch.Info{"amd64": arch.X86_64, "arm64": arch.AARCH64}

// Steps installs the filter. The process must have no_new_privs set.
func Steps(options Options) ([]spawn.Step, error) {
	target, ok := architectures[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	raw, err := bpf.Assemble(program(target, options))
	if err != nil {
		return nil, fmt.Errorf("cannot assemble the system call filter: %w", err)
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		filter[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	loaded := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return spawn.For("install the system call filter",
		spawn.Call("seccomp", unix.SYS_SECCOMP, spawn.Int(unix.SECCOMP_SET_MODE_FILTER), spawn.Flags(0),
			spawn.Ref(loaded, fmt.Sprintf("%d instructions", len(filter))))), nil
}

func program(target *arch.Info, options Options) code {
	native := slices.Concat(loadWord(offsetNumber), search(spans(target, options)))
	return slices.Concat(loadWord(offsetArch), ifOneOf(native, uint32(target.ID)), kill)
}

// A span is a run of call numbers with one verdict. It ends where the next
// begins; the last takes in every unknown number, those of x32 among them.
type span struct {
	first   uint32
	verdict code
}

func spans(target *arch.Info, options Options) []span {
	highest := 0
	for number := range target.SyscallNumbers {
		highest = max(highest, number)
	}
	verdicts := slices.Repeat([]code{noSuch}, highest+2)
	for number := range target.SyscallNumbers {
		verdicts[number] = refuse
	}
	set := func(name string, verdict code) {
		if number, ok := target.SyscallNames[name]; ok {
			verdicts[number] = verdict
		}
	}
	for _, name := range allowed {
		set(name, allow)
	}
	for _, name := range absent {
		set(name, noSuch)
	}
	for name, verdict := range checked(options) {
		set(name, verdict)
	}

	var merged []span
	for number, verdict := range verdicts {
		if number == 0 || !slices.Equal(verdict, verdicts[number-1]) {
			merged = append(merged, span{uint32(number), verdict})
		}
	}
	return merged
}

// search finds the span of the call number in the accumulator by bisection.
func search(spans []span) code {
	if len(spans) == 1 {
		return spans[0].verdict
	}
	low, high := spans[:len(spans)/2], spans[len(spans)/2:]
	return slices.Concat(branch(bpf.JumpGreaterOrEqual, high[0].first, search(high)), search(low))
}
