package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
)

// A hookEvent is an occasion on which an agent calls the hook.
type hookEvent uint8

const (
	atStart hookEvent = iota + 1
	beforeTool
	beforeRead
	atEnd
)

// A payload is what the hook reads. Agents differ in little but the names.
type payload struct {
	Event      string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Transcript string          `json:"transcript_path"`
	Dir        string          `json:"cwd"`
	Roots      []string        `json:"workspace_roots"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`

	CopilotSession string          `json:"sessionId"`
	CopilotTool    string          `json:"toolName"`
	CopilotInput   json.RawMessage `json:"toolArgs"`
	CopilotReason  string          `json:"reason"`

	CursorSession string `json:"conversation_id"`
	CursorFile    string `json:"file_path"`

	OpencodeShell string `json:"shell"`
}

// arguments are a tool's, and the model's to choose. Those of a tool that takes plain text are under "".
type arguments map[string]json.RawMessage

func (in arguments) text(name string) (text string, isText bool) {
	if !strings.HasPrefix(string(in[name]), `"`) {
		return "", false
	}
	err := json.Unmarshal(in[name], &text)
	return text, err == nil
}

func (in arguments) set(name, text string) { in[name] = json.RawMessage(jsonfile.Encode(text)) }

func (in arguments) String() string {
	if text, isPlain := in[""]; isPlain {
		return string(text)
	}
	return jsonfile.Encode(in)
}

func readArguments(raw json.RawMessage) (in arguments, err error) {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		err = json.Unmarshal(raw, &in)
		return in, err
	}
	if json.Unmarshal([]byte(text), &in) != nil { // some put JSON in a string
		in = arguments{"": raw}
	}
	return in, nil
}

// A call is one use of a tool.
type call struct {
	*Agent
	*conversation
	tool, dir string
	input     arguments
	changed   bool
	// remark is for the model, should the agent pass one on.
	remark string
	answer Answer
}

// An Answer is the hook's.
type Answer struct {
	// Text is for the agent, on stdout.
	Text string
	// Refused is set if the policy kept a file tool from a path.
	Refused *Refusal
}

// A Refusal is what the log keeps of that.
type Refusal struct {
	Spec   *policy.Spec
	Denial event.Denial
	Labels map[string]string
}

// Hook answers one call of the agent's. After an error the caller must block.
func (a *Agent) Hook(from io.Reader) (Answer, error) {
	const longest = 64 << 20
	var p payload
	text, err := io.ReadAll(io.LimitReader(from, longest))
	if err == nil {
		err = json.Unmarshal(text, &p)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("cannot read the input of %s's hook: %w", a.Title(), err)
	}
	if Confining() != "" || a.isForeign != nil && a.isForeign(a, &p) {
		return Answer{Text: a.assent}, nil
	}
	if p.CopilotSession != "" && p.Event == "" { // it names no event
		p.Tool, p.Input, p.Event = p.CopilotTool, p.CopilotInput, map[bool]string{true: "sessionEnd", false: "preToolUse"}[p.CopilotTool == "" && p.CopilotReason != ""]
	}
	id, occasion := cmp.Or(p.CursorSession, p.Session, p.CopilotSession), a.events[p.Event]
	switch {
	case occasion == 0:
		return Answer{}, fmt.Errorf("%s's hook does not know the event %q", a.Title(), p.Event)
	case id == "" || !isID(id):
		return Answer{}, fmt.Errorf("the input of %s's hook names no conversation", a.Title())
	case occasion == atEnd:
		return Answer{}, a.end(id)
	}

	start := cmp.Or(a.Getenv(a.Text("agent.root")), append(p.Roots, "")[0])
	if occasion == atStart {
		start = cmp.Or(start, p.Dir)
	}
	c := &call{Agent: a, tool: p.Tool}
	if c.conversation, err = a.join(id, start, p.Transcript); err != nil || occasion == atStart {
		return Answer{}, err
	}
	if c.dir = cmp.Or(p.Dir, c.Start); occasion == beforeRead {
		c.tool, c.input = a.Text("tools.read"), arguments{}
		c.input.set("file_path", p.CursorFile)
	} else if c.input, err = readArguments(p.Input); err != nil || c.tool == "" || !filepath.IsAbs(c.dir) {
		return Answer{}, fmt.Errorf("the input of %s's hook lacks the tool, its arguments or its folder", a.Title())
	}

	switch reason, err := c.judge(&p); {
	case err != nil:
		return Answer{}, err
	case reason != "" || c.changed && occasion == beforeRead:
		c.answer.Text = a.refuse("cordon: " + cmp.Or(reason, "that file is not the one that commands see"))
	case c.changed:
		c.answer.Text = a.rewrite(c.input, c.remark)
	default:
		c.answer.Text = a.assent
	}
	return c.answer, nil
}

// judge returns why the call is refused, or "". It may change the arguments.
func (c *call) judge(p *payload) (reason string, err error) {
	if c.vet != nil {
		if reason, err = c.vet(c); reason != "" || err != nil {
			return reason, err
		}
	}
	for _, use := range []use{reads, writes, patches, searches, lists} {
		if c.Lists("tools."+string(use), c.tool) {
			return c.judgeFiles(use)
		}
	}
	_, hasCommand := c.input["command"]
	url, _ := c.input.text("url")
	switch {
	case c.Lists("tools.shell", c.tool):
		return c.judgeCommand(p)
	case c.Lists("tools.other", c.tool):
		return "", nil
	case hasCommand || c.Lists("tools.refused", c.tool) || strings.HasPrefix(strings.ToLower(strings.TrimSpace(url)), "file:"):
		return "cannot confine what the tool " + c.tool + " would do; use the shell", nil
	}
	return c.judgeFiles(mayWrite)
}

func (c *call) judgeCommand(p *payload) (reason string, err error) {
	if c.ownShell != nil {
		if !c.ownShell(c.Agent, p) {
			return "the command would run unconfined, as cordon is not " + c.Title() + "'s shell; the user can find out why with: cordon agent status " + c.Name, nil
		}
		return "", nil
	}
	script, isText := c.input.text("command")
	if !isText || strings.Contains(script, "\x00") {
		return "", errors.New("the tool " + c.tool + " has no command that a shell could take")
	}
	c.input.set("command", c.wrap(c.ID, script))
	c.changed = true
	return "", nil
}
