package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/base/store"
	"cordon/internal/resolve/loader"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/run"
)

// A conversation is what cordon stores when it first hears of a conversation between an agent and its model.
// Above all that is the project, so that the model cannot get another policy by changing directory.
//
// Its file has this struct as JSON on the first line. Each further line is a JSON string with a protected path.
type conversation struct {
	store.Header
	Agent string `json:"agent"`
	ID    string `json:"id"`
	// Start is the directory in which the agent was started.
	Start string `json:"start"`
	// Project is the workspace that Start lies in, or Start if there is none.
	Project string `json:"project"`
	// Transcript is the file in which the agent records the conversation, if it has told the hook.
	Transcript string       `json:"transcript"`
	Process    agentProcess `json:"process"`
	// Tier is the best one that works on this machine. It is stored because finding it takes too long for every call.
	Tier policy.Tier `json:"tier"`

	file string
	// protected has the paths that have been made read-only during the conversation.
	protected []string
}

// An agentProcess identifies the agent's own process.
type agentProcess struct {
	PID int `json:"pid"`
	// Birth is the process's start time, which tells it from a later process with the same pid.
	Birth string `json:"birth"`
	// Numbering names the pid namespace in which PID is valid.
	Numbering string `json:"numbering"`
}

// findAgentProcess returns this process's nearest ancestor that is not a shell.
func findAgentProcess() agentProcess {
	pid := os.Getppid()
	for slices.Contains([]string{"sh", "bash", "dash", "zsh"}, proc.Name(pid)) && proc.Parent(pid) > 1 {
		pid = proc.Parent(pid)
	}
	return agentProcess{PID: pid, Birth: proc.Birth(pid), Numbering: proc.Numbering()}
}

// isOver reports whether the agent's process has ended.
// A process in another pid namespace cannot be looked up, so its conversation expires like a session.
func (c *conversation) isOver() bool {
	if c.Process.Numbering == proc.Numbering() {
		return proc.Birth(c.Process.PID) != c.Process.Birth
	}
	return store.ModifiedBefore(c.file, time.Now().Add(-session.Expiry))
}

// isSafeID reports whether a conversation's id can be used unquoted in a path, a session's name and a command line.
// It is true for "".
func isSafeID(id string) bool {
	const maxLength = 100
	return len(id) <= maxLength && !strings.HasPrefix(id, ".") && hasOnly(id, alphanumeric+"-_.:")
}

func (a *Agent) conversationsDir() string { return filepath.Join(a.stateDir, "conversations") }

func (a *Agent) conversationFile(id string) string {
	return filepath.Join(a.conversationsDir(), store.Name(a.Name+"\x00"+id))
}

// copiesDir returns the directory with the masked copies that a conversation's file tools are reading.
func (a *Agent) copiesDir(c *conversation) string {
	return filepath.Join(a.stateDir, "masked", filepath.Base(c.file))
}

// readConversation returns nil, and no error, if the file does not exist.
func readConversation(file string) (*conversation, error) {
	text, err := hostfs.Read(file, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c := &conversation{file: file}
	if err == nil {
		err = c.decode(text)
	}
	if err != nil {
		return nil, &policy.Error{
			Cause: fmt.Sprintf("cannot read %s: %v", file, err),
			Hint:  "remove it, and start the agent again",
		}
	}
	return c, nil
}

func (c *conversation) decode(text string) error {
	lines := json.NewDecoder(strings.NewReader(text))
	if err := lines.Decode(c); err != nil {
		return err
	}
	if err := c.CheckVersion(); err != nil {
		return err
	}
	for lines.More() {
		var path string
		if err := lines.Decode(&path); err != nil {
			return err
		}
		c.protected = append(c.protected, path)
	}
	return nil
}

// openConversation returns a stored conversation. If there is none, or if another process of the agent has resumed it,
// it stores a new one that began in the directory start.
func (a *Agent) openConversation(id, start, transcript string) (*conversation, error) {
	c, err := readConversation(a.conversationFile(id))
	if err != nil {
		return nil, err
	}
	if c != nil && !c.isOver() {
		return c, nil
	}
	c, err = a.newConversation(id, start)
	if err != nil {
		return nil, err
	}
	a.sweepConversations()
	c.Transcript = transcript
	c.Tier = run.TierFor(new(policy.Spec))
	if err := c.save(); err != nil {
		return nil, fmt.Errorf("cannot remember the conversation's project: %w", err)
	}
	return c, nil
}

func (c *conversation) save() error { return hostfs.Replace(c.file, []byte(jsonfile.Encode(c)+"\n")) }

// newConversation returns a conversation that begins in the directory start. It does not store it.
func (a *Agent) newConversation(id, start string) (*conversation, error) {
	if !filepath.IsAbs(start) {
		return nil, a.unknownProjectError()
	}
	sketch, err := loader.Sketch(loader.Request{Dir: start, Environ: os.Environ()})
	if err != nil {
		return nil, err
	}
	return &conversation{
		Header:  store.NewHeader(),
		Agent:   a.Name,
		ID:      id,
		Start:   sketch.Dir,
		Project: sketch.Session.Project,
		Process: findAgentProcess(),
		file:    a.conversationFile(id),
	}, nil
}

func (a *Agent) unknownProjectError() error {
	return &policy.Error{
		Cause: "cannot tell in which project this conversation began",
		Hint:  "start " + a.Title() + " again; if that does not help, run: cordon agent status " + a.Name,
	}
}

// protect keeps a path read-only for the rest of the conversation.
func (c *conversation) protect(path string) error {
	if slices.Contains(c.protected, path) {
		return nil
	}
	c.protected = append(c.protected, path)
	return store.Append(c.file, jsonfile.Encode(path)+"\n")
}

// sessionID returns the id of the conversation's own session, which exists only under session.per_conversation.
func (c *conversation) sessionID() string {
	return session.ID(c.Project, loader.ConversationSession(c.Agent, c.ID))
}

// endConversation deletes the conversation's masked copies, and its own session if it has one.
// The conversation's file stays for as long as the agent's process lives, since that may resume the conversation.
func (a *Agent) endConversation(id string) error {
	c, err := readConversation(a.conversationFile(id))
	if c != nil {
		_ = session.Remove(a.stateDir, c.sessionID()) // If a command still runs in it, a later sweep removes it.
		err = os.RemoveAll(a.copiesDir(c))
	}
	return err
}

// sweepConversations deletes the conversations whose agents have ended, with their sessions and masked copies.
func (a *Agent) sweepConversations() {
	isOver := func(file string) bool {
		c, _ := readConversation(file) // A file that cannot be read may be a later release's, and stays.
		return c != nil && c.isOver()
	}
	store.Sweep(context.Background(), a.conversationsDir(), isOver, func(file string) error {
		c, err := readConversation(file)
		if c == nil || !c.isOver() {
			return err // Another process has removed or resumed it meanwhile.
		}
		if err := session.Retire(a.stateDir, c.sessionID()); err != nil {
			return err
		}
		if err := os.RemoveAll(a.copiesDir(c)); err != nil {
			return err
		}
		return os.Remove(file)
	})
}

// request returns the request for a conversation's policy. tables are those of the agent's rules that are to apply.
// The request points to a, so it also gets the variables that are set later.
func (a *Agent) request(c *conversation, tables ...string) loader.Request {
	a.Conversation = c.ID
	a.Start = c.Start
	a.Protect = c.protected
	a.Tables = tables
	a.Set("CONVERSATION", c.ID)
	if a.adapter.setVariables != nil {
		a.adapter.setVariables(a, c)
	}
	return loader.Request{Environ: os.Environ(), From: c.Project, Agent: a.Agent}
}

// labels returns the labels that the conversation's runs get in the log.
func (c *conversation) labels() map[string]string {
	labels := map[string]string{"agent": c.Agent}
	if c.ID != "" {
		labels["conversation"] = c.ID
	}
	return labels
}
