package mcp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"cordon/internal/base/proc"
	"cordon/internal/resolve/session"
)

// A server's session is named after its process, so that the next can tell when it was killed.

func sessionPrefix() string { return "mcp:" + strings.Trim(proc.Numbering(), "pid:[]") + ":" }

func sessionName() string { return nameFor(os.Getpid()) }

func nameFor(pid int) string { return sessionPrefix() + strconv.Itoa(pid) + ":" + proc.Birth(pid) }

func (s *Server) destroySession() error {
	if s.model.Request.Session == "" {
		return nil
	}
	if err := session.Remove(s.spec.StateDir, session.ID(s.spec.Session.Project, s.model.Request.Session)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot destroy the server's session: %w", err)
	}
	return nil
}

// sweep removes the sessions of servers that are gone. What it fails at expires like any other.
func sweep(stateDir string) {
	stored, _ := session.List(stateDir)
	for _, s := range stored {
		owner, isServers := strings.CutPrefix(s.Name, sessionPrefix())
		number, _, _ := strings.Cut(owner, ":")
		if pid, err := strconv.Atoi(number); isServers && err == nil && nameFor(pid) != s.Name {
			_ = session.Retire(stateDir, s.ID)
		}
	}
}
