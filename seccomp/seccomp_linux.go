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

	"cordon/internal/enforce/spawn"
)

// Options adapts the filter to what the other walls leave open.
type Options struct {
	// Host is nil for a process in namespaces of its own.
	Host *Host
	// RefuseGroupKill refuses kill(0, …), which a pid namespace does not contain.
	RefuseGroupKill bool
	// RefuseDebugging refuses the calls that reach into another process.
	RefuseDebugging bool
	// FixAffinity keeps every process on the CPUs that it has.
	FixAffinity bool
	// KillOnRawSocket ends a process that asks for one. A listener hears of the call instead, and must end the run.
	KillOnRawSocket bool
	// Traps are allowed calls that a listener hears of before they go on.
	Traps []Trap
	// ReportRefusals has the listener hear of refused calls too, and refuse them.
	ReportRefusals bool
}

// notifies reports whether the filter sends any call to a listener.
func (o Options) notifies() bool { return o.Host != nil || o.ReportRefusals || len(o.Traps) > 0 }

// A Trap selects calls by their name, and perhaps by their arguments.
type Trap struct {
	Name string
	// First, unless 0, selects only the calls that have it as their first argument.
	First uint32
	// Bits, unless 0, selects only the calls that have one of them set in Argument.
	Bits     uint32
	Argument int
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

// A Filter is the wall, ready to install.
type Filter struct {
	target  architecture
	program code
}

// New makes the filter for this machine's architecture.
func New(options Options) (*Filter, error) {
	target, ok := architectures[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	return &Filter{target, program(target, options)}, nil
}

// Steps installs the filter. The process must have no_new_privs set.
//
// Unless listener is nil, it gets the descriptor for [Filter.Listen]. Where the
// kernel has none to give it gets -1, and the same calls pass or fail unheard, but for those that are mediated.
func (f *Filter) Steps(listener *spawn.Slot) ([]spawn.Step, error) {
	raw, err := bpf.Assemble(f.program)
	if err != nil {
		return nil, fmt.Errorf("cannot assemble the system call filter: %w", err)
	}
	steps := []spawn.Step{install(unheard(raw), 0)}
	if listener != nil {
		steps = install(raw, uintptr(KernelListenerFlags())).Into(listener).Else(steps[0])
	}
	return spawn.For("install the system call filter", steps...), nil
}

func install(raw []bpf.RawInstruction, flags uintptr) spawn.Step {
	// A raw instruction is laid out as struct sock_filter.
	return spawn.Call("seccomp", unix.SYS_SECCOMP, spawn.Int(unix.SECCOMP_SET_MODE_FILTER), spawn.Flags(flags),
		spawn.Words(spawn.Int(len(raw)), spawn.Ref("instructions", raw...)))
}

// unheard returns the program with each notification replaced by its answer.
func unheard(raw []bpf.RawInstruction) []bpf.RawInstruction {
	raw = slices.Clone(raw)
	for i := range raw {
		if in := &raw[i]; in.Op == unix.BPF_RET|unix.BPF_K {
			in.K = answer(in.K)
		}
	}
	return raw
}

// The filter is built at every start, so what follows takes care to allocate little.

func program(target architecture, options Options) code {
	const usualLength = 400
	native := slices.Concat(loadWord(offsetArch), branch(bpf.JumpNotEqual, target.audit, kill), loadWord(offsetNumber))
	return search(append(make(code, 0, usualLength), native...), spans(target, options))
}

// A span is a run of call numbers with one verdict. It ends where the next
// begins; the last takes in every unknown number, those of x32 among them.
type span struct {
	first   uint32
	verdict code
}

func spans(target architecture, options Options) []span {
	const usualCount = 128
	byArguments, isAllowed := checked(options), make(map[string]bool, len(allowed))
	for _, name := range allowed {
		isAllowed[name] = true
	}
	refused, lacking := refuse, noSuch
	if options.ReportRefusals {
		refused, lacking = reported(refuse), reported(noSuch)
	}
	var onHost, screens map[string]code
	if options.Host != nil {
		onHost, screens = options.Host.decided(options), options.Host.screened()
	}
	merged := make([]span, 0, usualCount)
	number := uint32(0)
	for name := range strings.FieldsSeq(target.names + " -") {
		verdict, isChecked := byArguments[name]
		switch {
		case onHost[name] != nil:
			verdict = onHost[name]
		case isChecked && options.ReportRefusals && name != "seccomp":
			verdict = reported(verdict)
		case isChecked:
		case isAllowed[name]:
			verdict = allow
			if i := slices.IndexFunc(options.Traps, func(t Trap) bool { return t.Name == name }); i >= 0 {
				verdict = options.Traps[i].code()
			}
		case name == "-" || name == "clone3": // the C library tries that for every thread
			verdict = noSuch
		case slices.Contains(absent, name):
			verdict = lacking
		default:
			verdict = refused
		}
		if screen := screens[name]; screen != nil {
			verdict = slices.Concat(screen, verdict)
		}
		if number == 0 || !slices.Equal(verdict, merged[len(merged)-1].verdict) {
			merged = append(merged, span{number, verdict})
		}
		number++
	}
	return merged
}

// search appends the code that finds, by bisection, the span of the call number in the accumulator.
func search(out code, spans []span) code {
	if len(spans) == 1 {
		return append(out, spans[0].verdict...)
	}
	low, high := spans[:len(spans)/2], spans[len(spans)/2:]
	start := len(out)
	out = search(out, high)
	return search(slices.Insert(out, start, guard(bpf.JumpGreaterOrEqual, high[0].first, len(out)-start)...), low)
}
