// Package mcp serves a confined shell to a client of the Model Context Protocol: see [Server].
// It also has the server through which cordon asks an agent's user: see [Forms].
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/explain/report"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
)

const (
	// defaultOutputLimit is how much is kept of each stream, unless the policy sets a limit. It is small because the
	// output goes into a model's context.
	defaultOutputLimit = "32KiB"
	// maxConcurrentCalls bounds the calls that overlap. Further ones wait.
	maxConcurrentCalls = 16
)

// A Server runs every call under one policy and in one session.
type Server struct {
	// Notes are those that loading the policy gave, for the user.
	Notes []string

	// template has what all calls have in common.
	template Call
	spec     *policy.Spec
	// slots holds one element for each call that is running.
	slots chan struct{}
	// busy counts the work that must end before the session is removed.
	busy sync.WaitGroup
}

// New loads the policy. It keeps a snapshot of the policy files, so that a later edit of them does not change what
// calls may do.
func New(request loader.Request, labels map[string]string) (*Server, error) {
	if request.Session != "" {
		const hint = "each server has a session of its own"
		return nil, &policy.Error{Cause: "--session does not apply to mcp", Hint: hint}
	}
	request.Snapshot = config.NewSnapshot()
	request.UsualTimeout = defaultMaxTimeout
	spec, err := loader.LoadForRun(request)
	if err != nil {
		return nil, err
	}
	request.Dir = spec.Dir
	request.From = spec.Session.Project
	if !spec.Session.Ephemeral {
		request.Session = sessionName()
	}
	if spec.Limits[policy.Output].Origin.IsBuiltin() {
		request.Limits[policy.Output] = defaultOutputLimit
	}
	return &Server{
		Notes:    spec.Notes,
		template: Call{Request: request, Labels: labels},
		spec:     spec,
		slots:    make(chan struct{}, maxConcurrentCalls),
	}, nil
}

// Serve answers on stdin and stdout until the client leaves or ctx ends. Then it destroys the session.
func (s *Server) Serve(ctx context.Context, version string) error {
	s.busy.Go(func() { sweep(s.spec.StateDir) })
	p := &peer{server: s, self: &implementation{"cordon", version}, conn: newConnection(os.Stdin, os.Stdout)}
	err := unlessHungUp(ctx, p.converse(ctx))
	s.busy.Wait()
	return errors.Join(err, s.destroySession())
}

// unlessHungUp returns the reason for which a server has stopped, or nil if that is an ordinary one.
func unlessHungUp(ctx context.Context, reason error) error {
	if ctx.Err() != nil || errors.Is(reason, io.EOF) || errors.Is(reason, unix.EPIPE) {
		return nil
	}
	return reason
}

// execute answers one call of the tool. client is the client's name, or "".
func (s *Server) execute(ctx context.Context, client string, arguments json.RawMessage) (result, error) {
	in, err := parseInput(arguments)
	if err != nil {
		return result{}, fmt.Errorf(`validating "arguments": %w`, err)
	}
	timeout, err := s.timeoutFor(in)
	if err != nil {
		return result{}, err
	}
	if err := checkScript(in.Script); err != nil {
		return result{}, err
	}
	call := s.template
	call.Script = in.Script
	call.Request.Timeout = timeout.String()
	call.Labels = s.labelsFor(client)
	outcome, err := s.runWhenFree(ctx, call)
	if err != nil {
		return result{}, err
	}
	if timeout < s.maxTimeout() {
		outcome = adviseTimeoutArgument(outcome)
	}
	return answerFor(outcome), nil
}

// runWhenFree waits until fewer than maxConcurrentCalls are running, and then runs call.
func (s *Server) runWhenFree(ctx context.Context, call Call) (report.Report, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return report.Report{}, ctx.Err()
	}
	return call.run(ctx)
}
