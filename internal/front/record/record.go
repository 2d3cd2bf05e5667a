// Package record tells everyone outside a run about it: the log, and while the run lasts, those who follow its denials.
//
// Start at [Record]. denials.go has what becomes of each denial.
package record

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/report"
	"cordon/internal/front/question"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/run"
)

// A Record writes one run to the log. The first entry is written before the command starts, so that the run is in the
// log even if cordon is killed. The second says how it ended.
type Record struct {
	audit.Start
	// AfterDenial may be nil. It is called for each denial of a run that is going on, once its question is stored.
	AfterDenial func(event.Denial)

	spec *policy.Spec
	// questions is one Store for the whole run, as that is what bounds a burst of denials.
	questions question.Store
	// begun is set once cordon has tried to write the first entry. log is nil unless that succeeded.
	begun bool
	log   *audit.Log

	// mu guards the rest, which is for what happens while the run lasts.
	mu          sync.Mutex
	announced   []event.Denial
	laterGrants []audit.Grant
	jobs        []func()
	// takesJobs is set between the two entries, and isWorking while a goroutine is doing the jobs.
	takesJobs, isWorking bool
	worker               sync.WaitGroup
}

// NewID returns the id of a new run.
func NewID() string { return fmt.Sprintf("%016x", rand.Uint64()) } //nolint:gosec // An id is no secret.

// New returns the record of a run that is about to start. It writes nothing.
func New(spec *policy.Spec, argv []string, labels map[string]string) *Record {
	return &Record{spec: spec, questions: question.Of(spec), Start: audit.Start{
		ID:        NewID(),
		Time:      time.Now().UTC(),
		UID:       os.Geteuid(),
		Dir:       spec.Dir,
		Workspace: spec.Workspace,
		Session:   spec.Session.Name,
		Argv:      argv,
		Labels:    labels,
		Review:    spec.Review,
		Grants:    grantsAtStart(spec),

		TakesNoGrants: !spec.TakesGrants,
		IsRootNamed:   spec.IsRootNamed,
	}}
}

// Begin writes the first entry, unless the policy turns the log off. Later calls do nothing.
func (r *Record) Begin(tier policy.Tier) error {
	if r.begun {
		return nil
	}
	r.begun = true
	defer r.takeJobs(true)
	if !r.spec.Log {
		return nil
	}
	r.Tier = string(tier)
	if isFullyLoaded := len(r.spec.Rules) > 0; isFullyLoaded {
		r.Policy = r.spec.Digest()
	}
	if account, err := user.Current(); err == nil {
		r.User = account.Username
	}
	log, err := audit.Begin(r.spec, r.Start)
	if err != nil {
		return r.writeError(err)
	}
	r.log = log
	return nil
}

// Finish writes the second entry. failure is cordon's own error in the run, or nil.
// The error that Finish returns is to be reported in addition to failure.
func (r *Record) Finish(result run.Result, failure error) error {
	// A run that failed before it had a tier has no first entry yet.
	beginErr := r.Begin("")
	r.takeJobs(false)
	r.worker.Wait()
	r.offerRest(result.Summary.Denials)
	if beginErr != nil {
		return beginErr
	}
	if r.log != nil {
		if err := r.log.Finish(endEntry(result, failure)); err != nil {
			return r.writeError(err)
		}
	}
	// The log's entries may still fit on a disk that is too full for the session.
	if session.IsDiskFull(r.spec.StateDir, failure) {
		state := hostfs.Shorten(r.spec.StateDir, r.spec.Home)
		return &policy.Error{Cause: "the disk that holds " + state + " is full", Hint: session.FreeSpaceHint}
	}
	return nil
}

func endEntry(result run.Result, failure error) audit.End {
	end := audit.End{
		ExitCode:       result.ExitCode,
		Signal:         report.OrNull(report.SignalName(result.Signal)),
		Limit:          report.OrNull(result.Limit),
		DurationMS:     result.Duration.Milliseconds(),
		CPUMS:          result.CPU.Milliseconds(),
		MaxMemoryBytes: result.MaxMemory,
		NotEnforced:    append([]string{}, result.NotEnforced...),
		Summary:        result.Summary,
	}
	if mistake, ok := errors.AsType[*policy.Error](failure); ok && mistake.Origin.Line > 0 {
		// The message may quote the policy file, which may hold a secret. So only the place is logged.
		end.Error = "a mistake in " + mistake.Origin.String()
	} else if failure != nil {
		end.Error = failure.Error()
	}
	return end
}

func (r *Record) writeError(err error) error {
	hint := "make it writable, move it with XDG_STATE_HOME, or write log = false under [record] in your policy"
	if session.IsDiskFull(r.spec.StateDir, err) {
		hint = session.FreeSpaceHint
	}
	return &policy.Error{Cause: "cannot write the log in " + audit.FolderName(r.spec) + ": " + err.Error(), Hint: hint}
}

// WhereToLook tells the user how to see the denials for which the notes have no room.
func (r *Record) WhereToLook() string {
	if r.log == nil {
		return "--json lists them"
	}
	return "see cordon log show " + r.ID
}
