// Package tier says what a tier is: a value that turns a Spec into a Plan, and that can build a sandbox by that Plan.
//
// Each tier is a package beneath this one, with one function in plan*.go that reads top to bottom. The supervisor knows
// a tier only through the interfaces here, and acts on what the Plan and the Sandbox hold, never on the tier's name.
// To add a tier, write its package, and list it in policy.Tiers and in internal/supervise/run/tiers_*.go.
package tier

import (
	"errors"
	"os"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// A Tier is one way to confine a command. None of its methods changes the Spec.
type Tier interface {
	Name() policy.Tier
	// Check tries whether this machine offers the tier. It returns an [*Unavailable] if it does not.
	Check() error
	// Conditions returns those conditions of the guarantees that are the same for every run in the tier.
	Conditions() guarantee.Conditions
	// View returns what a command would get, without needing the machine to offer the tier.
	View(spec *policy.Spec) (*policy.View, error)
	// Plan works out what Start would do for a run that is alone in its session, and changes nothing.
	Plan(spec *policy.Spec, options Options) (*Plan, error)
	// Start works out the same plan, and begins to carry it out. It returns an [*Unavailable] as Check does.
	Start(spec *policy.Spec, options Options) (Sandbox, error)
}

// A GrantChecker is a Tier that cannot keep some rules in every run, although its View has them.
type GrantChecker interface {
	// CheckGrants fails if a stored grant would keep a run under spec from starting on this machine.
	CheckGrants(spec *policy.Spec) error
}

// Options are what a tier needs beside the Spec.
type Options struct {
	// Streams are the command's stdin, stdout and stderr.
	Streams [3]*os.File
	// Session is nil for [Tier.Plan].
	Session *Session
	// Traps are the system calls of which the supervisor wants to hear, if there is a seccomp listener.
	Traps Traps
	// Certificate returns the certificate that the command must trust for the broker's sake, or "". Making it loads
	// the real credentials, so a tier calls it only after it has forked: a child holds a copy of the parent's memory.
	Certificate func() (string, error)
	// ReviewLayer returns the directory that takes the changes to the workspace. It is only for a Spec with Review set.
	ReviewLayer func() (string, error)
}

// OwnStreams returns cordon's own stdin, stdout and stderr.
func OwnStreams() [3]*os.File { return [3]*os.File{os.Stdin, os.Stdout, os.Stderr} }

// A Plan is how one run is confined. cordon explain --steps prints it.
type Plan struct {
	View *policy.View
	// Children are the processes whose system calls build the walls: init, and then the command.
	Children []Child
	// Profile is the text that confines the command, in a tier that works from one instead of from steps.
	Profile string
	// IsGuarded is set if the supervisor is to guard the protected paths, and to answer a seccomp listener.
	IsGuarded bool
}

// A Child is one forked process, and the steps that it takes.
type Child struct {
	Name  string
	Steps []spawn.Step
}

// An Unavailable says that this machine never offers a tier, so that a policy which names none may take the next.
// Any other failure, such as a lack of memory, is no reason to confine a command less.
type Unavailable struct{ Err error }

func (e *Unavailable) Error() string { return e.Err.Error() }
func (e *Unavailable) Unwrap() error { return e.Err }

// IsUnavailable reports whether err is, or wraps, an [*Unavailable].
func IsUnavailable(err error) bool {
	_, ok := errors.AsType[*Unavailable](err)
	return ok
}

// ErrNoReview is the error of a tier that cannot keep changes for review.
var ErrNoReview = errors.New("review takes the full tier, so the command has not run")

// TrustBroker adds the broker's certificate, if there is one, to the files of trusted certificates in view.
func (o Options) TrustBroker(view *policy.View) error {
	certificate, err := o.Certificate()
	if err != nil {
		return err
	}
	for i := range view.Rules {
		if view.Rules[i].Bundle {
			view.Rules[i].Content += certificate
		}
	}
	return nil
}
