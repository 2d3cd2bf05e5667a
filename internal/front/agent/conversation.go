package agent

import (
	"crypto/sha256"
	"encoding/hex"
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
	"cordon/internal/resolve/loader"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/run"
)

const (
	conversationsFolder = "conversations"
	conversationVersion = 1
	maxFileSize         = 16 << 20
)

// A conversation is what cordon pins when it first hears of one, so that nothing that the model does moves it.
// Its file has that on the first line, and on each further one a path to protect.
type conversation struct {
	Version int    `json:"version"`
	Agent   string `json:"agent"`
	ID      string `json:"id"`
	// Start is where the agent was started, and Project the workspace there, or else Start.
	Start      string  `json:"start"`
	Project    string  `json:"project"`
	Transcript string  `json:"transcript"`
	Process    process `json:"process"`
	// Tier is the machine's best, which takes longer to find out than a hook should.
	Tier policy.Tier `json:"tier"`

	file      string
	protected []string
}

// A process is the agent's own.
type process struct {
	PID       int    `json:"pid"`
	Birth     string `json:"birth"`
	Numbering string `json:"numbering"`
}

// caller returns the nearest process above this one that is no mere shell.
func caller() process {
	pid := os.Getppid()
	for slices.Contains([]string{"sh", "bash", "dash", "zsh"}, proc.Name(pid)) && proc.Parent(pid) > 1 {
		pid = proc.Parent(pid)
	}
	return process{pid, proc.Birth(pid), proc.Numbering()}
}

// isOver reports whether the agent is gone. Of one in another container only time tells.
func (c *conversation) isOver() bool {
	if c.Process.Numbering == proc.Numbering() {
		return proc.Birth(c.Process.PID) != c.Process.Birth
	}
	info, err := os.Stat(c.file)
	return err == nil && time.Since(info.ModTime()) > session.Expiry
}

// isID keeps out what could not be part of a path, a session's name or a command line.
func isID(id string) bool {
	const longest = 100
	return len(id) <= longest && !strings.HasPrefix(id, ".") && !strings.ContainsFunc(id, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:", r)
	})
}

func fileNameFor(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func (a *Agent) fileOf(id string) string {
	return filepath.Join(a.state, conversationsFolder, fileNameFor(a.Name+"\x00"+id))
}

// readConversation returns nil if there is none.
func readConversation(file string) (*conversation, error) {
	text, err := hostfs.Read(file, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c, lines := &conversation{file: file}, json.NewDecoder(strings.NewReader(text))
	if err == nil {
		err = lines.Decode(c)
	}
	if err == nil && c.Version != conversationVersion {
		err = fmt.Errorf("its format is version %d, and this cordon reads version %d", c.Version, conversationVersion)
	}
	for err == nil && lines.More() {
		c.protected = append(c.protected, "")
		err = lines.Decode(&c.protected[len(c.protected)-1])
	}
	if err != nil {
		return nil, &policy.Error{Cause: fmt.Sprintf("cannot read %s: %v", file, err), Hint: "remove it, and start the agent again"}
	}
	return c, nil
}

// join returns a conversation. If that is new, or taken up by another process, it is pinned to start.
func (a *Agent) join(id, start, transcript string) (*conversation, error) {
	c, err := readConversation(a.fileOf(id))
	if err != nil || c != nil && !c.isOver() {
		return c, err
	}
	if c, err = a.begin(id, start); err != nil {
		return nil, err
	}
	a.sweep()
	c.Transcript, c.Tier = transcript, run.TierFor(new(policy.Spec))
	if err := hostfs.Replace(c.file, []byte(jsonfile.Encode(c)+"\n")); err != nil {
		return nil, fmt.Errorf("cannot remember the conversation's project: %w", err)
	}
	return c, nil
}

func (a *Agent) begin(id, start string) (*conversation, error) {
	if !filepath.IsAbs(start) {
		return nil, &policy.Error{
			Cause: "cannot tell in which project this conversation began",
			Hint:  "start " + a.Title() + " again; if that does not help, run: cordon agent status " + a.Name,
		}
	}
	sketch, err := loader.Sketch(loader.Request{Dir: start, Environ: os.Environ()})
	if err != nil {
		return nil, err
	}
	return &conversation{
		Version: conversationVersion, Agent: a.Name, ID: id, Start: sketch.Dir, Project: sketch.Session.Project, Process: caller(), file: a.fileOf(id),
	}, nil
}

// protect keeps a path read-only for the rest of the conversation.
func (c *conversation) protect(path string) error {
	if slices.Contains(c.protected, path) {
		return nil
	}
	file, err := os.OpenFile(c.file, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	c.protected = append(c.protected, path)
	_, err = file.WriteString(jsonfile.Encode(path) + "\n")
	return errors.Join(err, file.Close())
}

func (c *conversation) sessionID() string {
	return session.ID(c.Project, loader.ConversationSession(c.Agent, c.ID))
}

// end destroys the conversation's own session, if it has one. One in which a command still runs is left to a sweep.
// The pin lasts as long as the process, which may take the conversation up again.
func (a *Agent) end(id string) error {
	c, err := readConversation(a.fileOf(id))
	if c != nil {
		_ = session.Remove(a.state, c.sessionID())
	}
	return err
}

// sweep ends the conversations whose agents are gone. What fails is tried again by the next.
func (a *Agent) sweep() {
	folder := filepath.Join(a.state, conversationsFolder)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if c, _ := readConversation(filepath.Join(folder, file.Name())); c != nil && c.isOver() && session.Retire(a.state, c.sessionID()) == nil {
			_ = os.Remove(c.file)
		}
	}
}

// request asks for the policy of a conversation, with these tables of the agent's.
func (a *Agent) request(c *conversation, tables ...string) loader.Request {
	a.Conversation, a.Start, a.Protect, a.Tables = c.ID, c.Start, c.protected, tables
	a.Set("CONVERSATION", c.ID)
	if a.locate != nil {
		a.locate(a, c)
	}
	return loader.Request{Environ: os.Environ(), From: c.Project, Agent: a.Agent}
}

func (c *conversation) labels() map[string]string {
	labels := map[string]string{"agent": c.Agent}
	if c.ID != "" {
		labels["conversation"] = c.ID
	}
	return labels
}
