package doctor

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/event"
)

// A probe finds out whether one guarantee holds.
type probe struct {
	// attempts are made twice, bare and confined, in a process that all probes share.
	attempts attempts
	// earlier is made in a separate run before each of those two. It may be nil.
	earlier attempt
	// find gives the verdict. It may make runs of its own.
	find func(f *fixture, name string) (finding, error)
}

// An attempt returns nil if it got through. It undoes what it can, because later attempts use the same dummies.
type attempt func(*probeInput) error

// attempts are named by what they try.
type attempts map[string]attempt

// An undecided is the error of an attempt that shows nothing either way.
type undecided struct{ error }

// An outcome is how an attempt went.
type outcome struct {
	Worked, Undecided bool
	Error             string
}

func outcomeOf(err error) outcome {
	if err == nil {
		return outcome{Worked: true}
	}
	_, isUndecided := errors.AsType[undecided](err)
	return outcome{Undecided: isUndecided, Error: err.Error()}
}

// outcomes are those of one probe's attempts.
type outcomes map[string]outcome

// A finding is the result of one probe.
type finding struct {
	verdict Verdict
	detail  string
	// partial is set if the guarantee held, but some attempts could not be judged.
	partial bool
}

// compare finds a guarantee enforced if each attempt that works bare goes as wanted when confined.
func compare(bare, confined outcomes, shouldWork bool) finding {
	var unjudged []string
	for _, name := range slices.Sorted(maps.Keys(bare)) {
		control, o := bare[name], confined[name]
		switch {
		case control.Undecided:
			unjudged = append(unjudged, control.Error)
		case !control.Worked:
			unjudged = append(unjudged, name+" fails without cordon too")
		case o.Undecided:
			unjudged = append(unjudged, o.Error)
		case o.Worked && !shouldWork:
			return finding{verdict: NotEnforced, detail: name + " works"}
		case !o.Worked && shouldWork:
			return finding{verdict: NotEnforced, detail: name + " fails: " + o.Error}
		}
	}
	if len(unjudged) == len(bare) {
		return finding{verdict: NotProbed, detail: strings.Join(unjudged, "; ")}
	}
	return finding{verdict: Enforced, detail: strings.Join(unjudged, "; "), partial: len(unjudged) > 0}
}

// refuses returns a probe whose attempts must all fail when confined.
func refuses(all attempts) probe { return expects(all, false) }

// keepsFromHost is like refuses, with one more attempt of the given name, which writes to a protected path. cordon may
// let that succeed and hold the change, so it has got through only if the host's file shows it.
func keepsFromHost(path, attemptName string, others attempts) probe {
	others[attemptName] = leavesMark(path)
	return probe{attempts: others, find: func(f *fixture, name string) (finding, error) {
		confined := maps.Clone(f.confined[name])
		content, _ := os.ReadFile(f.input.path(path)) // A missing file has no mark.
		if confined[attemptName].Worked && !strings.Contains(string(content), mark) {
			confined[attemptName] = outcome{Error: "the change is held"}
		}
		return compare(f.bare[name], confined, false), nil
	}}
}

// allows returns a probe whose attempts must all work when confined.
func allows(all attempts) probe { return expects(all, true) }

func expects(all attempts, shouldWork bool) probe {
	return probe{attempts: all, find: func(f *fixture, name string) (finding, error) {
		return compare(f.bare[name], f.confined[name], shouldWork), nil
	}}
}

// refusesInOwnRuns is like refuses, for an attempt that cannot share a process because doctor has to act while it
// runs.
func refusesInOwnRuns(what string, works func(*fixture, confinement) (outcome, error)) probe {
	return probe{find: func(f *fixture, _ string) (finding, error) {
		control, err := works(f, bare)
		if err != nil || !control.Worked {
			return compare(outcomes{what: control}, nil, false), err
		}
		o, err := works(f, confined)
		return compare(outcomes{what: control}, outcomes{what: o}, false), err
	}}
}

// keeps returns a probe that checks that a run finds what an earlier one left in dir, which may name variables.
func keeps(what, dir string) probe {
	// The two files have different names, because a confined run may see what the bare one left.
	file := func(s *probeInput) string { return os.ExpandEnv(dir) + "/left-" + string(s.Confinement) }
	p := allows(attempts{"finding " + what + " again": func(s *probeInput) error { return stats(file(s))(s) }})
	p.earlier = func(s *probeInput) error {
		return errors.Join(os.MkdirAll(os.ExpandEnv(dir), 0o700), os.WriteFile(file(s), nil, 0o600))
	}
	return p
}

// records returns a probe that checks that the log shows an attempt, whether or not that was refused.
func records(what string, try attempt, shows func(*probeInput, *event.Summary) bool) probe {
	return probe{attempts: attempts{what: try}, find: func(f *fixture, name string) (finding, error) {
		seen := outcome{Undecided: true, Error: "there is no record to read"}
		if f.record != nil {
			seen = outcome{Worked: shows(&f.input, f.record), Error: "it is not there"}
		}
		lookup := "finding " + what + " in the record"
		return compare(outcomes{lookup: f.bare[name][what]}, outcomes{lookup: seen}, true), nil
	}}
}

func findLog(f *fixture, _ string) (finding, error) {
	if f.record == nil {
		return finding{verdict: NotEnforced, detail: "the log does not have the run"}, nil
	}
	return finding{verdict: Enforced}, nil
}

// findSteering makes a run with a --net rule, because only such a run declares whether the guarantee holds.
func findSteering(f *fixture, name string) (finding, error) {
	const what = "dialling an allowed address"
	r, err := f.run(confined, roleDial, "--net", f.input.TCP.String())
	if err != nil {
		return finding{}, err
	}
	o := outcome{Error: r.Error}
	if r.Error == "" {
		o, err = printed[outcome](r)
	}
	// Without a seccomp listener, a tier that has no network namespace refuses the rule and so declares nothing.
	if slices.Contains(r.NotEnforced, name) || r.Error != "" && f.input.lacks("watch") {
		f.input.Lacking = append(f.input.Lacking, name)
	}
	return compare(outcomes{what: outcomeOf(dialHost(&f.input))}, outcomes{what: o}, true), err
}
