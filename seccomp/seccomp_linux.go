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
	"strings"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/internal/spawn"
)

// Options adapts the filter to what the other walls leave open.
type Options struct {
	// RefuseGroupKill refuses kill(0, …), which a pid namespace does not contain.
	RefuseGroupKill bool
}

type architecture struct {
	audit uint32
	names string
}

// The names are go-seccomp-bpf's, copied at build time: linking its tables in
// would add half a millisecond to every start.
//
//go:generate go test -run TestNamesAreCurrent -update
var architectures = map[string]architecture{
	"amd64": {unix.AUDIT_ARCH_X86_64, amd64Names},
	"arm64": {unix.AUDIT_ARCH_AARCH64, arm64Names},
}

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
	// A raw instruction is laid out as struct sock_filter.
	return spawn.For("install the system call filter",
		spawn.Call("seccomp", unix.SYS_SECCOMP, spawn.Int(unix.SECCOMP_SET_MODE_FILTER), spawn.Flags(0),
			spawn.Words(spawn.Int(len(raw)), spawn.Ref("instructions", raw...)))), nil
}

func program(target architecture, options Options) code {
	native := slices.Concat(loadWord(offsetNumber), search(spans(target, options)))
	return slices.Concat(loadWord(offsetArch), ifOneOf(native, target.audit), kill)
}

// A span is a run of call numbers with one verdict. It ends where the next
// begins; the last takes in every unknown number, those of x32 among them.
type span struct {
	first   uint32
	verdict code
}

func spans(target architecture, options Options) []span {
	isAllowed := make(map[string]bool, len(allowed))
	for _, name := range allowed {
		isAllowed[name] = true
	}
	byArguments := checked(options)

	var merged []span
	number := uint32(0)
	for name := range strings.FieldsSeq(target.names + " -") {
		verdict, isChecked := byArguments[name]
		switch {
		case isChecked:
		case isAllowed[name]:
			verdict = allow
		case name == "-" || slices.Contains(absent, name):
			verdict = noSuch
		default:
			verdict = refuse
		}
		if number == 0 || !slices.Equal(verdict, merged[len(merged)-1].verdict) {
			merged = append(merged, span{number, verdict})
		}
		number++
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
