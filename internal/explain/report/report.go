// Package report defines the result of a run as programs get it.
package report

import "cordon/internal/base/event"

// A Report is what --json prints, and the MCP tool returns. Its fields are a promise to users.
type Report struct {
	ID             string   `json:"id"`
	ExitCode       int      `json:"exit_code"`
	Signal         *string  `json:"signal"`
	Limit          *string  `json:"limit"`
	Stdout         string   `json:"stdout"`
	Stderr         string   `json:"stderr"`
	Truncated      bool     `json:"truncated"`
	DurationMS     int64    `json:"duration_ms"`
	MaxMemoryBytes int64    `json:"max_memory_bytes"`
	Tier           *string  `json:"tier"`
	NotEnforced    []string `json:"not_enforced"`
	// Written and Removed are relative to the workspace where they lie in it.
	Written     []string           `json:"written"`
	Removed     []string           `json:"removed"`
	Denials     []event.Denial     `json:"denials"`
	Connections []event.Connection `json:"connections"`
	LeftOut     map[string]int     `json:"left_out"`
	Notes       []string           `json:"notes"`
	Error       string             `json:"error,omitempty"`
	Hint        string             `json:"hint,omitempty"`
}
