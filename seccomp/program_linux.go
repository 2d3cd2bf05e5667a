package seccomp

import (
	"slices"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// compile returns the whole program. It checks the architecture, finds the call's number by binary search, and runs
// the rule for that call.
//
// The filter is built at every start, so this file takes care to allocate little.
func compile(target *arch.Info, options Options) code {
	const usualLength = 400
	program := make(code, 0, usualLength)
	program = append(program, loadWord(offsetArch)...)
	program = append(program, branch(bpf.JumpNotEqual, uint32(target.ID), kill)...)
	program = append(program, loadWord(offsetNumber)...)
	return appendSearch(program, spansOf(target, newRules(options)))
}

// rules holds what is needed to find the rule for any call. A rule is a piece of code that always returns.
type rules struct {
	options   Options
	isAllowed map[string]bool
	// byArguments has the rules that look at a call's arguments.
	byArguments map[string]code
	// hostRules replace a call's usual rule, and hostChecks come before it. Both are empty if there is no Host.
	hostRules, hostChecks map[string]code
	// refused is the rule for a call that is in no list, and absent the rule for one that is in absentCalls.
	refused, absent code
}

func newRules(options Options) *rules {
	r := &rules{
		options:     options,
		isAllowed:   make(map[string]bool, len(allowedCalls)),
		byArguments: argumentRules(options),
		refused:     refuse,
		absent:      notImplemented,
	}
	for _, name := range allowedCalls {
		r.isAllowed[name] = true
	}
	if options.ReportRefusals {
		r.refused, r.absent = reported(refuse), reported(notImplemented)
	}
	if options.Host != nil {
		r.hostRules, r.hostChecks = options.Host.rules(options), options.Host.checks()
	}
	return r
}

// forCall returns the rule for the call with this name. A number that no call has comes with an empty name.
func (r *rules) forCall(name string) code {
	rule, isReplaced := r.hostRules[name]
	if !isReplaced {
		rule = r.usualRule(name)
	}
	if check, hasCheck := r.hostChecks[name]; hasCheck {
		return slices.Concat(check, rule)
	}
	return rule
}

func (r *rules) usualRule(name string) code {
	if rule, checksArguments := r.byArguments[name]; checksArguments {
		// The refusal of a second listener must hold, with its own errno, even once the first one is closed.
		if r.options.ReportRefusals && name != "seccomp" {
			return reported(rule)
		}
		return rule
	}
	switch {
	case r.isAllowed[name]:
		return r.allowOrTrap(name)
	case name == "":
		return notImplemented
	case name == "clone3":
		// The C library tries it for every thread, so reporting it would only slow the command down.
		return notImplemented
	case slices.Contains(absentCalls, name):
		return r.absent
	default:
		return r.refused
	}
}

func (r *rules) allowOrTrap(name string) code {
	for _, trap := range r.options.Traps {
		if trap.Name == name {
			return trap.rule()
		}
	}
	return allow
}

// A span is a range of call numbers that share one rule. It ends where the next span begins. The last one has no
// end, and so takes in every number above the known ones, among them those of the x32 ABI.
type span struct {
	first uint32
	rule  code
}

func spansOf(target *arch.Info, rules *rules) []span {
	highest := 0
	for number := range target.SyscallNumbers {
		highest = max(highest, number)
	}
	const usualCount = 128
	spans := make([]span, 0, usualCount)
	for number := 0; number <= highest+1; number++ {
		rule := rules.forCall(target.SyscallNumbers[number])
		if number == 0 || !slices.Equal(rule, spans[len(spans)-1].rule) {
			spans = append(spans, span{first: uint32(number), rule: rule})
		}
	}
	return spans
}

// appendSearch appends a binary search for the span that holds the call number in the accumulator. Each level is a
// comparison, then the search among the higher spans, then the search among the lower ones.
func appendSearch(program code, spans []span) code {
	if len(spans) == 1 {
		return append(program, spans[0].rule...)
	}
	lower, higher := spans[:len(spans)/2], spans[len(spans)/2:]

	// The comparison needs the length of what it skips, so it is inserted afterwards.
	start := len(program)
	program = appendSearch(program, higher)
	comparison := skipUnless(bpf.JumpGreaterOrEqual, higher[0].first, len(program)-start)
	program = slices.Insert(program, start, comparison...)
	return appendSearch(program, lower)
}
