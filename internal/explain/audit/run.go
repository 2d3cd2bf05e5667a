// Package audit keeps the log of runs: JSON Lines, each chained to the one
// before it by a hash. docs/record.md describes the format.
package audit

import (
	"time"

	"cordon/internal/base/event"
)

// A Start is what is known of a run before its command starts.
type Start struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	User      string    `json:"user"`
	UID       int       `json:"uid"`
	Dir       string    `json:"dir"`
	Workspace string    `json:"workspace"`
	// Session is empty if it was ephemeral, or if cordon did not get as far.
	Session string            `json:"session"`
	Argv    []string          `json:"argv"`
	Labels  map[string]string `json:"labels"`
	// Policy and Tier are empty if cordon did not get as far.
	Policy string `json:"policy_digest"`
	Tier   string `json:"tier"`
	Review bool   `json:"review,omitempty"`
	// Approval is nil unless the command ran by one.
	Approval *Approval `json:"approval,omitempty"`
	// ArgvLeftOut counts the bytes of a command line that is too long to keep.
	ArgvLeftOut int `json:"argv_left_out,omitempty"`
}

// An Approval is what ssh-keygen -Y verify needs.
type Approval struct {
	Signer    string `json:"signer"`
	Key       string `json:"key"`
	Statement string `json:"statement"`
	Signature string `json:"signature"`
}

// An End is how a run went.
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

// A Run is a start and its end.
type Run struct {
	Version int `json:"version"`
	Start
	// Ended is false while the run goes on, and for good if cordon was killed.
	Ended bool `json:"ended"`
	*End
}

const maxArgv, maxError = 64 << 10, 4 << 10

func (s Start) redacted(secrets *Redactor) Start {
	s.Dir, s.Workspace, s.Argv = secrets.Text(s.Dir), secrets.Text(s.Workspace), secrets.Argv(s.Argv)
	s.Session = secrets.Text(s.Session)
	labels := make(map[string]string, len(s.Labels))
	for key, value := range s.Labels {
		labels[secrets.Text(key)] = secrets.Value(key, value)
	}
	s.Labels = labels
	// Only now, or half of a secret could stay.
	room, kept := maxArgv, 0
	for i, arg := range s.Argv {
		if room > 0 {
			s.Argv[i], kept = arg[:min(len(arg), room)], i+1
		}
		s.ArgvLeftOut += len(arg) - min(len(arg), max(room, 0))
		room -= len(arg) + 1
	}
	s.Argv = s.Argv[:kept]
	return s
}

func (e End) redacted(secrets *Redactor) End {
	e.Summary, e.Error = e.Map(secrets.Text), secrets.Text(e.Error)
	e.Error = e.Error[:min(len(e.Error), maxError)]
	return e
}
