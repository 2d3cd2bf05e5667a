package agent

import (
	"errors"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/resolve/loader"
)

// A toolCall is one use of a tool, which the agent asks the hook about.
type toolCall struct {
	agent        *Agent
	conversation *conversation
	tool         string
	// dir is the tool's working directory, which the model may have chosen.
	dir   string
	input filetools.Arguments
	// canRedirect is set if the tool can be made to read a file outside the project instead.
	canRedirect bool
	// question is set if the person must be asked before the call goes ahead.
	question string
}

// check decides about the call, and may change its input.
func (c *toolCall) check(p *payload) (filetools.Verdict, error) {
	if checkCall := c.agent.adapter.checkCall; checkCall != nil {
		if reason, err := checkCall(c); reason != "" || err != nil {
			return filetools.Verdict{Reason: reason}, err
		}
	}
	tools := &c.agent.Data.Tools
	switch {
	case filetools.KindOf(c.agent.Data, c.tool) != filetools.Unknown:
		return c.checkFiles()
	case tools.Shell.Matches(c.tool):
		return c.confineCommand(p)
	case tools.Other.Matches(c.tool):
		return filetools.Verdict{}, nil
	case tools.Refused.Matches(c.tool) || c.hasUncheckableInput():
		return filetools.Verdict{Reason: "cannot confine what the tool " + c.tool + " would do; use the shell"}, nil
	}
	return c.checkFiles()
}

// hasUncheckableInput reports whether a tool that cordon does not know is given a command, or a file as a URL.
func (c *toolCall) hasUncheckableInput() bool {
	_, hasCommand := c.input["command"]
	url, _ := c.input.Text("url")
	return hasCommand || strings.HasPrefix(strings.ToLower(strings.TrimSpace(url)), "file:")
}

// confineCommand makes sure that the command of a shell tool will be started through cordon.
func (c *toolCall) confineCommand(p *payload) (filetools.Verdict, error) {
	a := c.agent
	if a.adapter.usesCordonShell != nil {
		if a.adapter.usesCordonShell(a, p) {
			return filetools.Verdict{}, nil
		}
		return filetools.Verdict{
			Reason: "the command would run unconfined, as cordon is not " + a.Title() + "'s shell; " +
				"the user can find out why with: cordon agent status " + a.Name,
		}, nil
	}
	script, isText := c.input.Text("command")
	if !isText || strings.Contains(script, "\x00") {
		return filetools.Verdict{}, errors.New("the tool " + c.tool + " has no command that a shell could take")
	}
	c.input.SetText("command", a.wrap(c.conversation.ID, script))
	if a.adapter.promptAnswer != nil {
		c.addQuestion(a.unwrap(script))
	}
	return filetools.Verdict{IsRewritten: true}, nil
}

func (c *toolCall) checkFiles() (filetools.Verdict, error) {
	return filetools.Check(filetools.Call{
		Agent:       c.agent.Data,
		Tool:        c.tool,
		Input:       c.input,
		Dir:         c.dir,
		Home:        c.agent.Home,
		LoadSpec:    c.loadFileSpec,
		BestTier:    c.conversation.Tier,
		CopiesDir:   hostfs.RealPath(c.conversation.CopiesDir()),
		CanRedirect: c.canRedirect,
	})
}

// loadFileSpec returns the policy of the conversation's commands, with the rules that only file tools get.
func (c *toolCall) loadFileSpec() (*policy.Spec, error) {
	request := c.agent.request(c.conversation, loader.TableCommands, loader.TableFiles)
	request.Dir = hostfs.RealPath(c.dir)
	isDirectory := hostfs.Exists(request.Dir + "/.")
	if !isDirectory || !hostfs.Within(request.Dir, c.conversation.Project) {
		request.Dir = c.conversation.Project
	}
	// A file tool can write to the workspace just as a command can.
	return loader.LoadForRun(request)
}
