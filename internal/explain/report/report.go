// Package report defines the result of a run in the form in which other programs get it.
package report

import "cordon/internal/base/event"

// A Report is what --json prints and what the MCP tool returns. Users rely on its JSON names, which
// docs/command-line.md describes.
type Report struct {
	// ID names the run in the log.
	ID       string `json:"id"`
	ExitCode int    `json:"exit_code"`
	// Signal is nil unless a signal killed the command, and Limit unless a limit ended it.
	Signal *string `json:"signal"`
	Limit  *string `json:"limit"`
	Stdout string  `json:"stdout"`
	Stderr string  `json:"stderr"`
	// Truncated is set if a part of Stdout or Stderr was left out.
	Truncated      bool  `json:"truncated"`
	DurationMS     int64 `json:"duration_ms"`
	MaxMemoryBytes int64 `json:"max_memory_bytes"`
	// Tier is nil if cordon did not get as far as choosing one.
	Tier *string `json:"tier"`
	// NotEnforced names the guarantees that did not hold in this run.
	NotEnforced []string `json:"not_enforced"`
	// A path in Written or Removed is relative if it lies inside the workspace, and otherwise absolute.
	Written     []string           `json:"written"`
	Removed     []string           `json:"removed"`
	Denials     []event.Denial     `json:"denials"`
	Connections []event.Connection `json:"connections"`
	// LeftOut counts what did not fit in the lists, as in [event.Summary].
	LeftOut map[string]int `json:"left_out"`
	// Notes are the lines that cordon would otherwise print on standard error.
	Notes []string `json:"notes"`
	// Error is set if cordon itself failed or refused the command, and Hint may say what to do about it.
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}
