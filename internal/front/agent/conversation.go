package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

type conversation = conversations.Conversation

// isSafeID reports whether a conversation's id can be used unquoted in a path, a session's name and a command line.
// It is true for "".
func isSafeID(id string) bool {
	const maxLength = 100
	return len(id) <= maxLength && !strings.HasPrefix(id, ".") && hasOnly(id, alphanumeric+"-_.:")
}

// readConversation returns nil, and no error, if none with this id is stored.
func (a *Agent) readConversation(id string) (*conversation, error) {
	return conversations.Read(a.stateDir, a.Name, id)
}

// openConversation returns a stored conversation. If there is none, or if another process of the agent has resumed it,
// it stores a new one that began in the directory start.
func (a *Agent) openConversation(id, start, transcript string) (*conversation, error) {
	c, err := a.readConversation(id)
	if err != nil {
		return nil, err
	}
	if c != nil && !c.IsOver() {
		return c, nil
	}
	if c != nil {
		// The agent was killed, and so has not ended the conversation. What was granted for it must not come back.
		if err := c.RemoveBelongings(); err != nil {
			return nil, err
		}
	}
	c, err = a.newConversation(id, start)
	if err != nil {
		return nil, err
	}
	conversations.Sweep(a.stateDir)
	c.Transcript = transcript
	c.Tier = run.TierFor(new(policy.Spec))
	if err := c.Save(); err != nil {
		return nil, fmt.Errorf("cannot remember the conversation's project: %w", err)
	}
	return c, nil
}

// newConversation returns a conversation that begins in the directory start. It does not store it.
func (a *Agent) newConversation(id, start string) (*conversation, error) {
	if !filepath.IsAbs(start) {
		return nil, a.unknownProjectError()
	}
	return conversations.New(a.stateDir, a.Name, id, start)
}

func (a *Agent) unknownProjectError() error {
	return &policy.Error{
		Cause: "cannot tell in which project this conversation began",
		Hint:  "start " + a.Title() + " again; if that does not help, run: cordon agent status " + a.Name,
	}
}

func (a *Agent) endConversation(id string) error {
	c, err := a.readConversation(id)
	if c == nil {
		return err
	}
	return c.End()
}

// request returns the request for a conversation's policy. tables are those of the agent's rules that are to apply.
// The request points to a, so it also gets the variables that are set later.
func (a *Agent) request(c *conversation, tables ...string) loader.Request {
	a.Conversation = c.ID
	a.Start = c.Start
	a.Protect = c.Protected
	a.Tables = tables
	a.Set("CONVERSATION", c.ID)
	if a.adapter.setVariables != nil {
		a.adapter.setVariables(a, c)
	}
	return loader.Request{Environ: os.Environ(), From: c.Project, Agent: a.Agent}
}
