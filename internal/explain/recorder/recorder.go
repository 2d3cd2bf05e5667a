package recorder

import (
	"maps"
	"sync"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// A Recorder collects the events of one run into an [event.Summary]. One goroutine at a time may use it.
type Recorder struct {
	// Explain may be nil. If it is set, the note that it returns for a denial is written at once to the standard
	// error of the process that was refused. Any goroutine may call it.
	Explain func(event.Denial) string
	// Announce may be nil. It gets each denial once, as soon as that is sure, unless the run ends first. The calls come
	// one at a time, on any goroutine, and the command may be waiting for them.
	Announce func(event.Denial)
	// CurrentNetwork returns the network's rules at this moment. It starts as a function that returns the view's.
	CurrentNetwork func() *policy.Network

	herald herald
	view   *policy.View
	files  fileModel
	hints  Hints
	// realDir is the working directory without symlinks. A tier without mounts may name it through one.
	realDir func() string
	// store may be nil. It is set on Linux, where renames and copies are watched.
	store event.Store

	programs, written, removed event.List[string]
	renamed                    event.List[event.Rename]
	// connections are those that were seen as system calls, and gatewayConnections those that the gateway counted.
	connections        event.List[event.Connection]
	gatewayConnections []event.Connection
	denials            denialSet
	unobserved         int
	// lastTold is the denial whose note a process has got last.
	lastTold event.Denial

	// moves and leftovers track the user's work in private directories.
	moves     []move
	leftovers []leftover

	// endsInSearch is set if the last program so far searches a whole tree. That reads every masked copy, and its
	// failure has nothing to do with them.
	endsInSearch bool
	// skippedIn is the checkout in which git has last run a subcommand that a covered file may stop. It may be nil.
	skippedIn *policy.Checkout

	// named holds the usual paths of the files that the caller's own command line names.
	named map[string]bool
	// outputs are the files to which the caller's script redirects.
	outputs []output
	// budget is what reading the caller's command line may still cost.
	budget shell.Budget
}

var _ event.Sink = (*Recorder)(nil)

// A fileModel knows how hidden and private paths behave for the command. That is all that depends on whether it has
// a mount namespace.
type fileModel interface {
	// existsAtStart reports whether the command finds anything at path before it has changed any file.
	existsAtStart(path string, rule policy.Rule) bool
	// takesAnyWrite reports whether a path such as the terminal can be written although its rule does not say so.
	takesAnyWrite(at event.Place, rule policy.Rule) bool
	// readHidden is [Recorder.Read] for a path whose rule is Hidden or Private.
	readHidden(by event.Process, at event.Place, rule policy.Rule, opens bool)
	// changedPrivate is [Recorder.Changed] for a path in a private directory.
	changedPrivate(by event.Process, change event.Change, at event.Place, rule policy.Rule)
}

// New returns an empty recorder for a run. The tier must have finished adapting view.
func New(view *policy.View) *Recorder {
	r := &Recorder{
		view:    view,
		hints:   LoadHints(view),
		realDir: sync.OnceValue(func() string { return hostfs.RealPath(view.Dir) }),
		denials: newDenialSet(),
		named:   map[string]bool{},
		budget:  commandLineBudget,
	}
	r.CurrentNetwork = func() *policy.Network { return &view.Network }
	r.denials.onWithdrawal = r.herald.withdraw
	if view.HasMounts {
		r.files = mountedFiles{r}
	} else {
		r.files = relocatedFiles{r}
	}
	return r
}

// UseStore lets the recorder say where the files in private directories really are. Call it before the first event.
func (r *Recorder) UseStore(store event.Store) { r.store = store }

// Ran records a program that is known to have been executed.
func (r *Recorder) Ran(path string) { r.programs.Add(path, len(path)) }

// Refused records a system call that the seccomp filter refused.
func (r *Recorder) Refused(by event.Process, call event.SystemCall) {
	r.deny(by, event.Denial{
		Kind:   event.KindSyscall,
		Target: call.Text,
		Call:   call.Name,
		Reason: event.ReasonClosed,
		Rule:   defaultRule,
	})
}

// Unresolved records a system call that was refused because its path could not be resolved.
func (r *Recorder) Unresolved(by event.Process, call string, cause error) {
	r.deny(by, event.Denial{
		Kind:   event.KindSyscall,
		Target: call,
		Reason: event.ReasonUnresolved,
		Rule:   defaultRule,
		Detail: cause.Error(),
	})
}

// Unobserved counts a system call whose arguments could not be read.
func (r *Recorder) Unobserved() { r.unobserved++ }

// Summary returns the result of the run. Call it once, when no process is left. sawChanges says whether changes to
// files were watched, and failed whether the command failed.
func (r *Recorder) Summary(sawChanges, failed bool) event.Summary {
	r.herald.end()
	if !sawChanges {
		r.guessChanges()
	}
	if r.store != nil {
		r.reportMoves()
		r.reportLeftovers()
	}
	if failed {
		r.reportSkipped()
	}
	leftOut := map[string]int{
		"programs":    r.programs.LeftOut,
		"connections": r.connections.LeftOut,
		"written":     r.written.LeftOut,
		"renamed":     r.renamed.LeftOut,
		"removed":     r.removed.LeftOut,
		"denials":     r.denials.leftOut(),
		"unobserved":  r.unobserved,
	}
	maps.DeleteFunc(leftOut, func(_ string, count int) bool { return count == 0 })
	return event.Summary{
		Programs:    r.programs.All(),
		Connections: append(r.connections.All(), r.gatewayConnections...),
		Written:     r.written.All(),
		Renamed:     r.renamed.All(),
		Removed:     r.removed.All(),
		Denials:     r.denials.all(failed),
		LeftOut:     leftOut,
	}
}

// Only returns the summary of a run that was refused before it started.
func Only(d event.Denial) event.Summary {
	summary := New(&policy.View{}).Summary(true, true)
	summary.Denials = []event.Denial{d}
	return summary
}
