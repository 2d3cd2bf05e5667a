package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/sandbox"
)

// A report is what --json prints. Its fields are a promise to users.
type report struct {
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
	// Written and Denials are empty while NotEnforced lists "watch".
	Written []string   `json:"written"`
	Denials []struct{} `json:"denials"`
	Notes   []string   `json:"notes"`
	Error   string     `json:"error,omitempty"`
	Hint    string     `json:"hint,omitempty"`
}

func printJSON(result sandbox.Result, notes []string, failure error) error {
	r := report{
		ID:       fmt.Sprintf("%016x", rand.Uint64()), //nolint:gosec // a label, not a secret
		ExitCode: result.ExitCode,
		Signal:   orNull(signalName(result.Signal)), Limit: orNull(result.Limit),
		Stdout: result.Stdout, Stderr: result.Stderr, Truncated: result.Truncated,
		DurationMS: result.Duration.Milliseconds(), MaxMemoryBytes: result.MaxMemory,
		Tier: orNull(result.Tier), NotEnforced: append([]string{}, result.NotEnforced...),
		Written: []string{}, Denials: []struct{}{}, Notes: append([]string{}, notes...),
	}
	if failure != nil {
		r.Error, r.Hint = failure.Error(), hintOf(failure)
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func signalName(signal unix.Signal) string {
	if name := unix.SignalName(signal); name != "" || signal == 0 {
		return name
	}
	return "SIG" + strconv.Itoa(int(signal))
}
