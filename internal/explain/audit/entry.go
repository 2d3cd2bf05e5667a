package audit

import (
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A Start is what is known of a run before its command starts.
type Start struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	User      string    `json:"user"`
	UID       int       `json:"uid"`
	Dir       string    `json:"dir"`
	Workspace string    `json:"workspace"`
	// Session is empty for an ephemeral session, and if cordon failed before it had one.
	Session string            `json:"session"`
	Argv    []string          `json:"argv"`
	Labels  map[string]string `json:"labels"`
	// Policy and Tier are empty if cordon failed before it had resolved the one or chosen the other.
	Policy string `json:"policy_digest"`
	Tier   string `json:"tier"`
	Review bool   `json:"review,omitempty"`
	// Approval is nil unless the command needed an approval, and had one.
	Approval *Approval `json:"approval,omitempty"`
	// Grants are the stored grants that applied. In a [Run] they include those that arrived later.
	Grants []Grant `json:"grants,omitempty"`
	// TakesNoGrants is set if no stored grant could apply, and IsRootNamed if --root chose the workspace. The advice
	// on how to allow a denial depends on both.
	TakesNoGrants bool `json:"takes_no_grants,omitempty"`
	IsRootNamed   bool `json:"root_named,omitempty"`
	// ArgvLeftOut counts the bytes that were cut off a command line that was too long.
	ArgvLeftOut int `json:"argv_left_out,omitempty"`
}

// An Approval proves that a person allowed a command. It holds all that ssh-keygen -Y verify needs.
type Approval struct {
	Signer    string `json:"signer"`
	Key       string `json:"key"`
	Statement string `json:"statement"`
	Signature string `json:"signature"`
}

// A Grant is something that the user has allowed with "cordon allow", or in answer to a question.
type Grant struct {
	Key   policy.GrantKey `json:"key"`
	Value string          `json:"value"`
	// Source says for which runs it was stored, in words for people.
	Source string `json:"source"`
}

// An End is the result of a run. Signal is nil unless a signal killed the command, and Limit unless a limit ended it.
type End struct {
	ExitCode       int      `json:"exit_code"`
	Signal         *string  `json:"signal"`
	Limit          *string  `json:"limit"`
	DurationMS     int64    `json:"duration_ms"`
	CPUMS          int64    `json:"cpu_ms"`
	MaxMemoryBytes int64    `json:"max_memory_bytes"`
	NotEnforced    []string `json:"not_enforced"`
	event.Summary
	Error string `json:"error,omitempty"`
}

// A Run joins a run's two entries, as cordon log --json prints them.
type Run struct {
	Version int `json:"version"`
	Start
	// Ended is false, and End is nil, while the run goes on. They stay so if cordon was killed.
	Ended bool `json:"ended"`
	*End
	// DenialsSoFar is empty if the run has ended.
	DenialsSoFar []event.Denial `json:"denials_so_far,omitempty"`
}

// Refused returns the run's denials, whether or not it has ended.
func (r *Run) Refused() []event.Denial {
	if r.Ended {
		return r.Denials
	}
	return r.DenialsSoFar
}

// An endEntry is an End as it is stored, with the id that ties it to its Start.
type endEntry struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Grants are those that have arrived during the run.
	Grants []Grant `json:"grants,omitempty"`
	End
}

// These bound, in bytes, the texts of an entry that are in no [event.List].
const (
	maxArgv  = 64 << 10
	maxError = 4 << 10
)

// forLog returns a copy without secrets and of bounded size. No list or map in it is nil, which JSON would spell null.
func (s Start) forLog(secrets *redactor) Start {
	s.Dir = secrets.text(s.Dir)
	s.Workspace = secrets.text(s.Workspace)
	s.Session = secrets.text(s.Session)
	labels := make(map[string]string, len(s.Labels))
	for key, value := range s.Labels {
		labels[secrets.text(key)] = secrets.namedValue(key, value)
	}
	s.Labels = labels
	s.Grants = slices.Clone(s.Grants)
	for i, g := range s.Grants {
		s.Grants[i] = g.forLog(secrets)
	}
	// Redact before cutting, or the first half of a secret could stay.
	s.Argv, s.ArgvLeftOut = cutArgv(secrets.argv(s.Argv))
	return s
}

func (g Grant) forLog(secrets *redactor) Grant {
	g.Value = secrets.text(g.Value)
	return g
}

// cutArgv keeps the first maxArgv bytes of a command line, counting one for the gap after each argument.
func cutArgv(argv []string) (kept []string, bytesLeftOut int) {
	kept = []string{}
	room := maxArgv
	for _, arg := range argv {
		fitting := 0
		if room > 0 {
			fitting = min(len(arg), room)
			kept = append(kept, arg[:fitting])
		}
		bytesLeftOut += len(arg) - fitting
		room -= len(arg) + 1
	}
	return kept, bytesLeftOut
}

// forLog is like [Start.forLog].
func (e End) forLog(secrets *redactor) End {
	e.Summary = e.Map(secrets.text)
	e.Error = secrets.text(e.Error)
	e.Error = e.Error[:min(len(e.Error), maxError)]
	if e.NotEnforced == nil {
		e.NotEnforced = []string{}
	}
	if e.LeftOut == nil {
		e.LeftOut = map[string]int{}
	}
	return e
}
