package agent

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/shell"
	"cordon/internal/front/agent/attendant"
	"cordon/internal/front/agent/confirmation"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/front/agent/news"
	"cordon/internal/front/mcp"
	"cordon/internal/front/question"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// AskServerName is the name under which an agent's settings declare the MCP server that asks the user.
// It is not "cordon", which users may have given to "cordon mcp".
const AskServerName = "cordon-ask"

// AskWord is the word that starts that server: "cordon hook NAME ask".
const AskWord = "ask"

const (
	// YesWord marks a command that runs only if the person says yes: "cordon hook NAME yes ID TICKET SCRIPT".
	YesWord = "yes"

	// Patience is how long a hook waits for the person's answer. It is well within the timeout in the agents' settings.
	Patience = 20 * time.Second
)

// ServeQuestions is the MCP server that asks the person. If there is nobody to ask, it still answers its client, as
// Codex does not start without it.
func (a *Agent) ServeQuestions(in io.Reader, out io.Writer, version string) error {
	roster := conversations.Roster{StateDir: a.stateDir, Agent: a.Name, Process: conversations.FindAgent()}
	// In a sandbox the client may be a command, or share the sandbox with one, so its word is not the person's.
	canAsk := a.adapter.formsFor != nil && !run.IsInside() && !a.isHeadless(roster.Process)
	server := attendant.Attendant{
		Forms: mcp.NewForms(AskServerName, version, in, out),
		Conversations: func(introduction mcp.Introduction) []*conversation {
			if !canAsk {
				return nil
			}
			isOthers := func(c *conversation) bool { return !a.adapter.formsFor(a, c, introduction) }
			return slices.DeleteFunc(slices.Clone(roster.Held()), isOthers)
		},
		Request:            a.grantRequest,
		DeclinesOnlyByHand: a.Name == claudeName,
	}
	return server.Run(context.Background())
}

func (a *Agent) isHeadless(process conversations.Process) bool {
	return a.adapter.isInteractive != nil && !a.adapter.isInteractive(a, process)
}

// grantRequest returns the request against which a grant for a conversation is checked.
func (a *Agent) grantRequest(c *conversation) loader.Request {
	request := a.request(c, loader.TableCommands)
	request.Dir = c.Project
	return request
}

// passNews answers an event that decides nothing. It never fails, because that would make the agent drop the person's
// message or the tool's result. The hook before the next tool call reports what is wrong.
func (a *Agent) passNews(p *payload, occasion hookEvent) Answer {
	nothing := Answer{Text: a.adapter.allowAnswer}
	c, _ := a.readConversation(p.conversationID())
	isNew := c == nil || c.IsOver()
	if isNew && occasion == beforeMessage && a.adapter.formsFor != nil {
		a.introduceConversation(p)
	}
	if isNew {
		return nothing
	}
	switch {
	case occasion == promptShown:
		a.markShown(c, p.GeminiDetails.Command)
		return nothing
	case occasion == beforeMessage && a.adapter.promptAnswer != nil:
		_ = confirmation.Of(c).Settle() // A no that cannot be stored is asked again.
	}
	return Answer{Await: func() (Answer, error) {
		answer := nothing
		if remark := a.remarkFor(c, p, occasion); remark != "" {
			answer.Text = a.adapter.remarkAnswer(p.Event, remark)
		}
		return a.withLine(answer, news.Of(c).TakeLine()), nil
	}}
}

// introduceConversation stores a new conversation before the model gets its first message, and gives the asking server
// a moment to find it. Otherwise the first command's connection would find nobody to wait for.
func (a *Agent) introduceConversation(p *payload) {
	c, err := a.openConversation(p.conversationID(), a.startDir(p, beforeMessage), p.Transcript)
	if err == nil && !a.isHeadless(c.Process) {
		attendant.AwaitArrival(c)
	}
}

// remarkFor returns what the model is to be told, or "".
func (a *Agent) remarkFor(c *conversation, p *payload, occasion hookEvent) string {
	if occasion == beforeMessage {
		return news.Of(c).TellModel(0)
	}
	remark := news.Of(c).TellModel(Patience)
	if a.adapter.promptAnswer == nil || a.isHeadless(c.Process) {
		return remark
	}
	if q, isPending := confirmation.Of(c).Offer(a.scriptOf(c, p)); isPending {
		remark += "\ncordon: the user can allow commands to " + q.Action() + ". " +
			"If the task needs that, run the same command again, unchanged, and the user is asked."
	}
	return strings.TrimSpace(remark)
}

// judgeAfterAnswer waits for the person's answer about a file tool that was refused, so that after a yes it just works.
func (a *Agent) judgeAfterAnswer(c *conversation, p *payload, first Answer) (Answer, error) {
	if _, isOffered := question.About(first.Refused.Spec, first.Refused.Denial); !isOffered {
		return Answer{Text: first.Text}, nil
	}
	remark := news.Of(c).TellModel(Patience)
	if remark == "" {
		return Answer{Text: first.Text}, nil
	}
	second, err := a.judge(c, p, beforeTool, remark)
	if second.Refused != nil && second.Refused.Denial == first.Refused.Denial {
		second.Refused = nil // It has been recorded.
	}
	return second, err
}

func (a *Agent) withLine(answer Answer, line string) Answer {
	if line != "" {
		answer.Text = a.adapter.showLine(answer.Text, line)
	}
	return answer
}

// withMember puts a string into an answer, which is a JSON object or "".
func withMember(answer, name, value string) string {
	member := jsonfile.Encode(name) + ":" + jsonfile.Encode(value)
	if answer == "" || answer == "{}" {
		return "{" + member + "}"
	}
	return "{" + member + "," + answer[1:]
}

// addQuestion makes a shell tool's call ask the person, if its script was refused something at its last run.
// Package confirmation explains how the answer comes back.
func (c *toolCall) addQuestion(script string) {
	book := confirmation.Of(c.conversation)
	if _, isPending := book.Next(script); !isPending || c.agent.isHeadless(c.conversation.Process) {
		return
	}
	if q, ticket := book.Issue(script); ticket != "" {
		c.input.SetText("command", c.agent.yesPrefix(c.conversation)+ticket+" "+shell.QuotePortable(script))
		c.question = "cordon: " + q.Text() + "\nLetting this command run allows that for the rest of this conversation."
	}
}

func (a *Agent) yesPrefix(c *conversation) string {
	return a.HookCommand() + " " + YesWord + " " + c.ID + " "
}

// splitConfirmed is the inverse of the rewriting in [toolCall.addQuestion].
func (a *Agent) splitConfirmed(c *conversation, commandLine string) (ticket, script string, isConfirmed bool) {
	rest, isConfirmed := strings.CutPrefix(commandLine, a.yesPrefix(c))
	ticket, word, _ := strings.Cut(rest, " ")
	return ticket, shell.UnquotePortable(word), isConfirmed
}

// scriptOf returns the script of a shell tool's call that has been rewritten.
func (a *Agent) scriptOf(c *conversation, p *payload) string {
	input, _ := filetools.ParseArguments(p.Input) // Another tool's call has no script.
	commandLine, _ := input.Text("command")
	if _, script, isConfirmed := a.splitConfirmed(c, commandLine); isConfirmed {
		return script
	}
	return a.unwrap(commandLine)
}

func (a *Agent) markShown(c *conversation, commandLine string) {
	if ticket, script, isConfirmed := a.splitConfirmed(c, commandLine); isConfirmed {
		_ = confirmation.Of(c).MarkShown(script, ticket) // The command then says that nothing was allowed.
	}
}

// Confirmed makes the grant that a ticket stands for, and returns the command that the person has let run.
func (a *Agent) Confirmed(id, ticket, script string) (*Command, error) {
	if c, _ := a.readConversation(id); c != nil && !run.IsInside() {
		if err := confirmation.Of(c).Redeem(script, ticket, a.grantRequest(c)); err != nil {
			_ = news.Of(c).Post(err.Error(), 0) // The command is refused again, which has a note of its own.
		}
	}
	return a.Rewritten(id, script)
}
