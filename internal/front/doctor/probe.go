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
	// attempts are made by one process, first bare and then confined. earlier is made in a run before each.
	attempts attempts
	earlier  attempt
	// find gives the verdict. It may make runs of its own.
	find func(l *lab, name string) (finding, error)
}

// An attempt returns nil if it got through. It undoes what it can, as the next finds the same dummies.
type attempt func(*scene) error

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
		switch control, o := bare[name], confined[name]; {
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
	return finding{Enforced, strings.Join(unjudged, "; "), len(unjudged) > 0}
}

func refuses(all attempts) probe { return expects(all, false) }
func allows(all attempts) probe  { return expects(all, true) }

func expects(all attempts, shouldWork bool) probe {
	return probe{attempts: all, find: func(l *lab, name string) (finding, error) {
		return compare(l.bare[name], l.confined[name], shouldWork), nil
	}}
}

// refusesInOwnRuns is for an attempt that doctor has a hand in.
func refusesInOwnRuns(what string, works func(*lab, confinement) (outcome, error)) probe {
	return probe{find: func(l *lab, _ string) (finding, error) {
		control, err := works(l, bare)
		if err != nil || !control.Worked {
			return compare(outcomes{what: control}, nil, false), err
		}
		o, err := works(l, confined)
		return compare(outcomes{what: control}, outcomes{what: o}, false), err
	}}
}

// keeps is for a folder in which a run must find what an earlier one left.
func keeps(what, folder string) probe {
	// A confined run may see what the bare one left.
	file := func(s *scene) string { return os.ExpandEnv(folder) + "/left-" + string(s.Confinement) }
	p := allows(attempts{"finding " + what + " again": func(s *scene) error { return stats(file(s))(s) }})
	p.earlier = func(s *scene) error {
		return errors.Join(os.MkdirAll(os.ExpandEnv(folder), 0o700), os.WriteFile(file(s), nil, 0o600))
	}
	return p
}

// records is for an attempt that the run's record must show, whatever became of it.
func records(what string, try attempt, shows func(*scene, *event.Summary) bool) probe {
	return probe{attempts: attempts{what: try}, find: func(l *lab, name string) (finding, error) {
		seen := outcome{Undecided: true, Error: "there is no record to read"}
		if l.record != nil {
			seen = outcome{Worked: shows(&l.scene, l.record), Error: "it is not there"}
		}
		finding := "finding " + what + " in the record"
		return compare(outcomes{finding: l.bare[name][what]}, outcomes{finding: seen}, true), nil
	}}
}

func findLog(l *lab, _ string) (finding, error) {
	if l.record == nil {
		return finding{verdict: NotEnforced, detail: "cordon log does not show the run"}, nil
	}
	return finding{verdict: Enforced}, nil
}

// findSteering needs a run with a rule for the network, and only such a run declares it.
func findSteering(l *lab, name string) (finding, error) {
	const what = "dialling an allowed address"
	r, err := l.run(confined, roleDial, "--net", l.scene.TCP.String())
	if err != nil {
		return finding{}, err
	}
	o := outcome{Error: r.Error}
	if r.Error == "" {
		o, err = printed[outcome](r)
	}
	// Without a listener the reduced tier refuses the rule, and so declares nothing.
	if slices.Contains(r.NotEnforced, name) || r.Error != "" && l.scene.lacks("watch") {
		l.scene.Lacking = append(l.scene.Lacking, name)
	}
	return compare(outcomes{what: outcomeOf(dialHost(&l.scene))}, outcomes{what: o}, true), err
}
