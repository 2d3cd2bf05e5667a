package hooks

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/shell"
	"cordon/test/world"
)

// A fakeAgent is a process on a terminal that starts hooks, commands and MCP servers for a test. It is needed because
// cordon tells conversations apart by the process that has started it.
type fakeAgent struct {
	*world.World
	name, id string
	cmd      *exec.Cmd
	jobs     *os.File
}

// startAgent starts an agent with these arguments, which holds the conversation id.
func startAgent(w *world.World, name, id string, args ...string) *fakeAgent {
	// Under this name cordon does not take bash for a shell between itself and the agent.
	program := w.TempDir(w.Top) + "/agent"
	w.Link(program, "/bin/bash")
	const loop = `while read -r -u 3 job; do sh "$job" 3<&- & done`
	cmd := w.Command(program, append([]string{"-c", loop, "agent"}, args...)...)
	cmd.Env = append(cmd.Env, strings.ToUpper(name)+"_PROJECT_DIR="+w.Project, "CLAUDE_CODE_SESSION_ID="+id)
	master, slave, err := pty.Open()
	w.Check(err)
	jobsIn, jobs, err := os.Pipe()
	w.Check(err)
	cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = slave, slave, []*os.File{jobsIn}
	w.Check(cmd.Start())
	a := &fakeAgent{World: w, name: name, id: id, cmd: cmd, jobs: jobs}
	w.T.Cleanup(func() {
		a.kill()
		for _, file := range []*os.File{master, slave, jobsIn, jobs} {
			_ = file.Close()
		}
	})
	if name == "codex" {
		a.hook("SessionStart", "").Works()
	}
	return a
}

// kill ends the agent and all that it has started, with no last hook.
func (a *fakeAgent) kill() {
	if a.cmd.ProcessState == nil {
		_ = syscall.Kill(-a.cmd.Process.Pid, syscall.SIGKILL)
		_ = a.cmd.Wait()
	}
}

// start has the agent start a script. The function that it returns waits for the script's end.
func (a *fakeAgent) start(script string) func() world.Outcome {
	dir := a.TempDir(a.Top)
	const job = "{\n%s\n} > %[2]s/out 2> %[2]s/err; echo $? > %[2]s/code"
	_, err := fmt.Fprintln(a.jobs, a.Write(dir+"/job", fmt.Sprintf(job, script, dir)))
	a.Check(err)
	return func() world.Outcome {
		a.T.Helper()
		a.Eventually("the end of "+script, func() bool { return a.Read(dir+"/code") != "" })
		return a.Bare(fmt.Sprintf("cd %s; cat out; cat err >&2; exit $(cat code)", dir))
	}
}

// startHook calls the hook for an event. more has further JSON members, each with a comma before it.
func (a *fakeAgent) startHook(event, more string) func() world.Outcome {
	head := fmt.Sprintf(`"hook_event_name":%q,"session_id":%q,"workspace_roots":[%q]`, event, a.id, a.Project)
	if a.name == "copilot" {
		head = fmt.Sprintf(`"sessionId":%q`, a.id)
	}
	payload := fmt.Sprintf(`{%s,"cwd":%q%s}`, head, a.Project, more)
	return a.start("printf %s " + shell.QuotePortable(payload) + " | cordon hook " + a.name)
}

func (a *fakeAgent) hook(event, more string) world.Outcome { return a.startHook(event, more)() }

// events has each agent's names for a message, and for before and after a tool call.
var events = map[string]struct{ message, before, after string }{
	"claude":   {"UserPromptSubmit", "PreToolUse", "PostToolUse"},
	"codex":    {"UserPromptSubmit", "PreToolUse", "PostToolUse"},
	"gemini":   {"BeforeAgent", "BeforeTool", "AfterTool"},
	"opencode": {"", "tool", "after"},
	"cursor":   {"", "preToolUse", ""},
}

func (a *fakeAgent) message() world.Outcome { return a.hook(events[a.name].message, `,"prompt":"go"`) }

func (a *fakeAgent) startTool(tool, input string) func() world.Outcome {
	if a.name == "copilot" {
		return a.startHook("", fmt.Sprintf(`,"toolName":%q,"toolArgs":%s`, tool, input))
	}
	return a.startHook(events[a.name].before, fmt.Sprintf(`,"tool_name":%q,"tool_input":%s`, tool, input))
}

// propose returns the hook's answer to a shell tool's call.
func (a *fakeAgent) propose(script string) world.Outcome {
	return a.startTool(shellTools[a.name], `{"command":`+jsonfile.Encode(script)+"}")()
}

// startCommand starts a command of the model's in the way that this agent does.
func (a *fakeAgent) startCommand(script string) func() world.Outcome {
	link, word := "~/.config/cordon/agents/"+a.name+"/cordon-shell ", shell.QuotePortable(script)
	switch a.name {
	case "claude":
		return a.start("CLAUDE_CODE_EXECPATH=/bin/true " + link + word)
	case "opencode":
		return a.start("CORDON_CONVERSATION=" + a.id + " " + link + "-c " + word)
	}
	return a.start(field(a.World, a.propose(script), "command"))
}

func (a *fakeAgent) run(script string) world.Outcome { return a.startCommand(script)() }

// after returns the hook's answer after a shell tool has run a command line.
func (a *fakeAgent) after(commandLine string) world.Outcome {
	if a.name == "copilot" {
		return a.hook("", `,"toolName":"bash","toolArgs":{},"toolResult":{}`)
	}
	return a.hook(events[a.name].after, `,"tool_input":{"command":`+jsonfile.Encode(commandLine)+"}")
}

// A formClient is the agent's side of the asking server.
type formClient struct {
	*world.World
	in       io.Writer
	messages chan string
	calls    int
}

// startServer starts the asking server by a script, and shakes hands with it.
func (a *fakeAgent) startServer(script string) *formClient {
	dir := a.TempDir(a.Top)
	a.Bare("mkfifo " + dir + "/in " + dir + "/out").Works()
	open := func(name string) *os.File {
		file, err := os.OpenFile(dir+"/"+name, os.O_RDWR, 0)
		a.Check(err)
		a.T.Cleanup(func() { _ = file.Close() })
		return file
	}
	c := &formClient{World: a.World, in: open("in"), messages: make(chan string, 100)}
	lines := bufio.NewScanner(open("out"))
	go func() {
		for lines.Scan() {
			c.messages <- lines.Text()
		}
	}()
	a.start(script + " < " + dir + "/in > " + dir + "/out")
	c.want(c.call("server/discover", "{}"), `"code":-32601`)
	c.want(c.call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}`), "2025-11-25")
	c.send(`"method":"notifications/initialized"`)
	c.want(c.call("tools/list", "{}"), `"tools":[]`)
	return c
}

// serve starts the asking server as this agent does, and sends a first message.
func (a *fakeAgent) serve() *formClient {
	script := "cordon hook " + a.name + " ask"
	if a.name == "claude" {
		binary, err := os.Readlink(a.Path("~/.config/cordon/agents/claude/cordon-shell"))
		a.Check(err)
		script = "~/.config/cordon/agents/claude/cordon-shell " + shell.QuotePortable(binary+" hook claude ask")
	}
	c := a.startServer(script)
	a.message().Works()
	if a.name == "codex" {
		c.introduce(a.id, "default")
	}
	return c
}

func (c *formClient) send(members string) {
	_, err := fmt.Fprintf(c.in, `{"jsonrpc":"2.0",%s}`+"\n", members)
	c.Check(err)
}

func (c *formClient) next() string {
	c.T.Helper()
	select {
	case message := <-c.messages:
		return message
	case <-time.After(time.Minute):
		c.T.Fatal("the server says nothing")
		return ""
	}
}

func (c *formClient) want(message string, parts ...string) {
	c.T.Helper()
	for _, part := range parts {
		if !strings.Contains(message, part) {
			c.T.Fatalf("want %s in %s", part, message)
		}
	}
}

// call returns the server's response, and fails if the server has sent anything else first.
func (c *formClient) call(method, params string) string {
	c.T.Helper()
	c.calls++
	id := `"id":` + strconv.Itoa(c.calls)
	c.send(id + `,"method":"` + method + `","params":` + params)
	response := c.next()
	c.want(response, id+",")
	return response
}

func (c *formClient) introduce(thread, mode string) {
	const params = `{"name":"introduce","_meta":{"threadId":%q},"arguments":{"mode":%q}}`
	c.want(c.call("tools/call", fmt.Sprintf(params, thread, mode)), `"result"`)
}

// form waits for a form with this text in it, and returns the JSON of its id.
func (c *formClient) form(text string) string {
	c.T.Helper()
	message := c.next()
	c.want(message, `"elicitation/create"`, text, `"enum":["No",`, `"required":["answer"]`)
	var request struct{ ID json.RawMessage }
	c.Check(json.Unmarshal([]byte(message), &request))
	return string(request.ID)
}

func (c *formClient) reply(id, result string) { c.send(`"id":` + id + `,"result":` + result) }

func accept(choice string) string {
	return `{"action":"accept","content":{"answer":` + jsonfile.Encode(choice) + "}}"
}
