// Package mcp serves a confined shell to a client of the Model Context Protocol.
package mcp

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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
		return nil, &policy.Error{Cause: "--session does not apply to mcp", Hint: "each server has a session of its own"}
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
	server := sdk.NewServer(&sdk.Implementation{Name: "cordon", Version: version}, nil)
	handle := func(callCtx context.Context, req *sdk.CallToolRequest, in input) (*sdk.CallToolResult, output, error) {
		// A call ends if the client cancels it, and also if the server is told to stop.
		callCtx, cancel := context.WithCancel(callCtx)
		defer cancel()
		stop := context.AfterFunc(ctx, cancel)
		defer stop()
		return s.execute(callCtx, req.Session.InitializeParams(), in)
	}
	sdk.AddTool(server, s.tool(), handle)
	s.busy.Go(func() { sweep(s.spec.StateDir) })
	err := server.Run(ctx, newConnection(os.Stdin, os.Stdout))
	if ctx.Err() != nil || errors.Is(err, io.EOF) || errors.Is(err, sdk.ErrConnectionClosed) {
		err = nil
	}
	s.busy.Wait()
	return errors.Join(err, s.destroySession())
}

// execute answers one call of the tool. client may be nil.
func (s *Server) execute(
	ctx context.Context, client *sdk.InitializeParams, in input,
) (*sdk.CallToolResult, output, error) {
	timeout, err := s.timeoutFor(in)
	if err != nil {
		return nil, output{}, err
	}
	if err := checkScript(in.Script); err != nil {
		return nil, output{}, err
	}
	call := s.template
	call.Script = in.Script
	call.Request.Timeout = timeout.String()
	call.Labels = s.labelsFor(client)
	result, err := s.runWhenFree(ctx, call)
	if err != nil {
		return nil, output{}, err
	}
	if timeout < s.maxTimeout() {
		result = adviseTimeoutArgument(result)
	}
	answer, structured := answerFor(result)
	return answer, structured, nil
}

// runWhenFree waits until fewer than maxConcurrentCalls are running, and then runs call.
func (s *Server) runWhenFree(ctx context.Context, call Call) (report.Report, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return report.Report{}, ctx.Err()
	}
	s.busy.Add(1)
	defer s.busy.Done()
	return call.run(ctx)
}
