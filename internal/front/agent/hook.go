package agent

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/front/agent/news"
)

// A hookEvent is an occasion on which an agent calls the hook.
type hookEvent uint8

const (
	conversationStart hookEvent = iota + 1
	beforeTool
	// beforeRead is Cursor's event for reading a file. The hook can refuse that, but cannot change the path.
	beforeRead
	conversationEnd
	// directoryAdded is Claude Code's event for a further working directory.
	directoryAdded
	// The rest decide nothing. They pass news on: see asking.go.
	afterTool
	// beforeMessage comes before the model gets a message, which need not be the person's.
	beforeMessage
	// promptShown is Gemini CLI's notice that it asks the person about a tool call.
	promptShown
)

// An Answer is the hook's result for one call.
type Answer struct {
	// Text is to be printed on stdout, for the agent.
	Text string
	// Refused is set if a rule of the policy has kept a file tool from a path.
	Refused *Refusal
	// Await, if set, returns the answer to print instead. It may wait [Patience] for a person to answer a question.
	// Refused must have been recorded by then, as that puts the question.
	Await func() (Answer, error)
}

// A Refusal is what the log records when a file tool is refused.
type Refusal struct {
	Spec   *policy.Spec
	Denial event.Denial
	Labels map[string]string
}

// Hook reads one call from the agent, and answers it. After an error the caller must make the agent block the call.
func (a *Agent) Hook(from io.Reader) (Answer, error) {
	p, err := readPayload(from)
	if err != nil {
		return Answer{}, fmt.Errorf("cannot read the input of %s's hook: %w", a.Title(), err)
	}
	if Confining() != "" {
		return Answer{Text: a.adapter.allowAnswer}, nil // The agent is confined as a whole, and so are its tools.
	}
	if a.adapter.isOtherAgent != nil && a.adapter.isOtherAgent(a, p) {
		return Answer{Text: a.adapter.allowAnswer}, nil
	}
	occasion, isKnown := a.adapter.events[p.Event]
	if !isKnown {
		return Answer{}, fmt.Errorf("%s's hook does not know the event %q", a.Title(), p.Event)
	}
	if p.CopilotParent != "" && occasion != conversationEnd {
		if err := a.joinCopilotsConversation(p); err != nil {
			return Answer{}, err
		}
	}
	id := p.conversationID()
	if id == "" || !isSafeID(id) {
		return Answer{}, fmt.Errorf("the input of %s's hook names no conversation", a.Title())
	}
	if occasion == conversationEnd {
		return Answer{}, a.endConversation(id)
	}
	if occasion == afterTool || occasion == beforeMessage || occasion == promptShown {
		return a.passNews(p, occasion), nil
	}
	c, err := a.openConversation(id, a.startDir(p, occasion), p.Transcript)
	if err != nil {
		return Answer{}, err
	}
	if occasion == directoryAdded {
		return a.grantAddedDir(c, p), nil
	}
	a.grantNamedDirs(c, p)
	if occasion == conversationStart {
		return Answer{}, nil
	}
	filetools.RemoveOldCopies(c.CopiesDir())
	answer, err := a.judge(c, p, occasion, "")
	if answer.Refused != nil && a.adapter.blocksOnTimeout {
		answer.Await = func() (Answer, error) { return a.judgeAfterAnswer(c, p, answer) }
	}
	return answer, err
}

// judge decides about a tool call. remark is added to the reason for a refusal.
func (a *Agent) judge(c *conversation, p *payload, occasion hookEvent, remark string) (Answer, error) {
	call, err := a.newToolCall(c, p, occasion)
	if err != nil {
		return Answer{}, err
	}
	verdict, err := call.check(p)
	if err != nil {
		return Answer{}, err
	}
	if verdict.Reason == "" && a.approves(call, p.PermissionMode) {
		return Answer{Text: preToolUseAnswer(`"permissionDecision":"allow"`)}, nil
	}
	if call.question != "" {
		return Answer{Text: a.adapter.promptAnswer(call.input, call.question)}, nil
	}
	var line string
	if verdict.Reason == "" {
		// A command in the background leaves its line between tool calls, and Cursor takes one only here.
		line = news.Of(c).TakeLine()
	} else if !a.adapter.showsRefusals {
		summary, _, _ := strings.Cut(verdict.Reason, "\n") // The text of a masked copy may follow.
		line = news.Line(summary, 0)
	}
	if verdict.Reason != "" && remark != "" {
		verdict.Reason += "\n" + remark
	}
	return a.withLine(a.answer(call, verdict, occasion), line), nil
}

// startDir returns the directory in which the agent was started, or "" if this call does not tell.
func (a *Agent) startDir(p *payload, occasion hookEvent) string {
	start := a.Getenv(a.Data.About.Root.Value)
	if len(p.Roots) > 0 {
		start = cmp.Or(start, p.Roots[0])
	}
	// At any later event the working directory may be one that the model has chosen.
	if occasion == conversationStart {
		start = cmp.Or(start, p.Dir)
	}
	return start
}

func (a *Agent) newToolCall(c *conversation, p *payload, occasion hookEvent) (*toolCall, error) {
	call := &toolCall{agent: a, conversation: c, tool: p.Tool, dir: cmp.Or(p.Dir, c.Start)}
	if occasion == beforeRead {
		call.tool = a.Data.Tools.Read.First()
		call.input = filetools.Arguments{}
		call.input.SetText("file_path", p.CursorFile)
		return call, nil
	}
	call.canRedirect = a.adapter.readCopyAnswer != nil
	var err error
	call.input, err = filetools.ParseArguments(p.Input)
	if err != nil || call.tool == "" || !filepath.IsAbs(call.dir) {
		return nil, fmt.Errorf("the input of %s's hook lacks the tool, its arguments or its folder", a.Title())
	}
	return call, nil
}

// answer puts a verdict into the agent's own format.
func (a *Agent) answer(call *toolCall, verdict filetools.Verdict, occasion hookEvent) Answer {
	var answer Answer
	if verdict.Denial != nil {
		answer.Refused = &Refusal{Spec: verdict.Spec, Denial: *verdict.Denial, Labels: call.conversation.Labels()}
	}
	switch {
	case verdict.IsGuess && a.adapter.guessAnswer != nil:
		answer.Text = a.adapter.guessAnswer("cordon: " + verdict.Reason)
	case verdict.ReadsCopy:
		answer.Text = a.adapter.readCopyAnswer(call.input, verdict.Remark)
	case verdict.Reason != "":
		answer.Text = a.adapter.refuseAnswer("cordon: " + verdict.Reason)
	case verdict.IsRewritten && occasion == beforeRead:
		answer.Text = a.adapter.refuseAnswer("cordon: that file is not the one that commands see")
	case verdict.IsRewritten:
		answer.Text = a.adapter.rewriteAnswer(call.input, verdict.Remark)
	default:
		answer.Text = a.adapter.allowAnswer
	}
	return answer
}
