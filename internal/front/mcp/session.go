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

// A server's session is named after the server's pid namespace, pid and start time. So a later server can recognise
// the session of one that was killed, and remove it.

func sessionPrefix() string { return "mcp:" + strings.Trim(proc.Numbering(), "pid:[]") + ":" }

func sessionName() string { return nameFor(os.Getpid()) }

func nameFor(pid int) string { return sessionPrefix() + strconv.Itoa(pid) + ":" + proc.Birth(pid) }

func (s *Server) destroySession() error {
	if s.template.Request.Session == "" {
		return nil
	}
	id := session.ID(s.spec.Session.Project, s.template.Request.Session)
	err := session.Remove(s.spec.StateDir, id)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot destroy the server's session: %w", err)
	}
	return nil
}

// sweep removes the sessions of servers that are gone. It ignores errors, since such a session also expires like any
// other.
func sweep(stateDir string) {
	stored, _ := session.List(stateDir)
	for _, s := range stored {
		owner, isServers := strings.CutPrefix(s.Name, sessionPrefix())
		number, _, _ := strings.Cut(owner, ":")
		pid, err := strconv.Atoi(number)
		if isServers && err == nil && nameFor(pid) != s.Name {
			_ = session.Retire(stateDir, s.ID)
		}
	}
}
