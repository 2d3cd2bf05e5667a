// Package conversations stores what cordon knows of each conversation between an agent and its model: where it began,
// and which process of the agent holds it. It also removes what a conversation leaves behind.
//
// Start reading at [Conversation]. process.go tells about the agent's process.
package conversations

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
	"cordon/internal/front/question"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
	"cordon/internal/resolve/session"
)

const maxFileSize = 16 << 20

// A Conversation is what cordon stores when it first hears of one.
// Above all that is the project, so that the model cannot get another policy by changing directory.
//
// Its file has this struct as JSON on the first line. Each further line is a JSON string with a protected path.
type Conversation struct {
	store.Header
	Agent string `json:"agent"`
	ID    string `json:"id"`
	// Start is the directory in which the agent was started.
	Start string `json:"start"`
	// Project is the workspace that Start lies in, or Start if there is none.
	Project string `json:"project"`
	// Transcript is the file in which the agent records the conversation, if it has told the hook.
	Transcript string  `json:"transcript"`
	Process    Process `json:"process"`
	// Tier is the best one that works on this machine. It is stored because finding it takes too long for every call.
	Tier policy.Tier `json:"tier"`

	// Protected has the paths that have been made read-only during the conversation.
	Protected []string `json:"-"`

	stateDir string
}

// New returns a conversation that begins in the directory start, held by the agent that has started this process.
// It does not store it.
func New(stateDir, agent, id, start string) (*Conversation, error) {
	sketch, err := loader.Sketch(loader.Request{Dir: start, Environ: os.Environ()})
	if err != nil {
		return nil, err
	}
	return &Conversation{
		Header:   store.NewHeader(),
		Agent:    agent,
		ID:       id,
		Start:    sketch.Dir,
		Project:  sketch.Session.Project,
		Process:  FindAgent(),
		stateDir: stateDir,
	}, nil
}

// Read returns a stored conversation. If there is none, it returns nil and no error.
func Read(stateDir, agent, id string) (*Conversation, error) {
	return readFile(stateDir, filepath.Join(dir(stateDir), fileName(agent, id)))
}

func dir(stateDir string) string { return filepath.Join(stateDir, "conversations") }

func newsRoot(stateDir string) string { return filepath.Join(stateDir, "news") }

func fileName(agent, id string) string { return store.Name(agent + "\x00" + id) }

// File returns the path of the conversation's file.
func (c *Conversation) File() string { return filepath.Join(dir(c.stateDir), fileName(c.Agent, c.ID)) }

// CopiesDir returns the directory with the masked copies that the conversation's file tools are reading.
func (c *Conversation) CopiesDir() string {
	return filepath.Join(c.stateDir, "masked", fileName(c.Agent, c.ID))
}

// NewsDir returns the directory with what the person and the model are yet to be told or asked.
func (c *Conversation) NewsDir() string {
	return filepath.Join(newsRoot(c.stateDir), fileName(c.Agent, c.ID))
}

// Sketch returns as much of the project's policy as is known without reading it.
func (c *Conversation) Sketch() (*policy.Spec, error) {
	return loader.Sketch(loader.Request{Dir: c.Project, From: c.Project, Environ: os.Environ()})
}

func readFile(stateDir, file string) (*Conversation, error) {
	text, err := hostfs.Read(file, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c := &Conversation{stateDir: stateDir}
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

func (c *Conversation) decode(text string) error {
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
		c.Protected = append(c.Protected, path)
	}
	return nil
}

// Save stores a new conversation.
func (c *Conversation) Save() error { return hostfs.Replace(c.File(), []byte(jsonfile.Encode(c)+"\n")) }

// Protect keeps a path read-only for the rest of the conversation.
func (c *Conversation) Protect(path string) error {
	if slices.Contains(c.Protected, path) {
		return nil
	}
	c.Protected = append(c.Protected, path)
	return store.Append(c.File(), jsonfile.Encode(path)+"\n")
}

// Key names the conversation among those of all agents, as grants and questions do.
func (c *Conversation) Key() string { return loader.ConversationSession(c.Agent, c.ID) }

// Labels returns the labels that the conversation's runs get in the log.
func (c *Conversation) Labels() map[string]string {
	labels := map[string]string{"agent": c.Agent}
	if c.ID != "" {
		labels["conversation"] = c.ID
	}
	return labels
}

// IsOver reports whether the agent's process has ended.
// A process in another pid namespace cannot be looked up, so its conversation expires like a session.
func (c *Conversation) IsOver() bool {
	if c.Process.Numbering == proc.Numbering() {
		return proc.Birth(c.Process.PID) != c.Process.Birth
	}
	return store.ModifiedBefore(c.File(), time.Now().Add(-session.Expiry))
}

// sessionID returns the id of the conversation's own session, which exists only under session.per_conversation.
func (c *Conversation) sessionID() string {
	return session.ID(c.Project, c.Key())
}

// End deletes the conversation's grants, answers, news and masked copies, and its own session if it has one.
// The conversation's file stays for as long as the agent's process lives, since that may resume the conversation.
func (c *Conversation) End() error {
	_ = session.Remove(c.stateDir, c.sessionID()) // If a command still runs in it, a later sweep removes it.
	return c.RemoveBelongings()
}

// RemoveBelongings is like [Conversation.End], but leaves the session.
func (c *Conversation) RemoveBelongings() error {
	if sketch, err := c.Sketch(); err == nil {
		_ = question.Of(sketch).End(c.Key()) // Questions that stay grant nothing, and expire.
	}
	return errors.Join(
		grants.RemoveConversation(c.stateDir, c.Key()), os.RemoveAll(c.NewsDir()), os.RemoveAll(c.CopiesDir()))
}

// Sweep deletes the conversations whose agents have ended, with all that belongs to them.
func Sweep(stateDir string) {
	isOver := func(file string) bool {
		c, _ := readFile(stateDir, file) // A file that cannot be read may be a later release's, and stays.
		return c != nil && c.IsOver()
	}
	store.Sweep(context.Background(), dir(stateDir), isOver, func(file string) error {
		c, err := readFile(stateDir, file)
		if c == nil || !c.IsOver() {
			return err // Another process has removed or resumed it meanwhile.
		}
		if err := session.Retire(stateDir, c.sessionID()); err != nil {
			return err
		}
		if err := c.RemoveBelongings(); err != nil {
			return err
		}
		return os.Remove(file)
	})
}
