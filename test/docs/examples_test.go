//go:build linux

package docs

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"cordon/test/world"
)

// rules maps the language of a fenced code block to the function that checks it.
var rules = map[string]func(w *world.World, text string){
	"toml":    loadPolicy,
	"sh":      runScript,
	"console": replayTranscript,
	"json":    checkJSON,
	"python":  runPython,
}

// This test runs the examples of each page from top to bottom, in a new world for each page.
func TestExamples(t *testing.T) {
	for _, p := range pages(t) {
		// The examples on this page install things, so test/install runs them.
		if p.name == "docs/install.md" {
			continue
		}
		examples := slices.DeleteFunc(p.blocks, func(b block) bool { return b.language == "text" })
		if len(examples) == 0 {
			continue
		}
		t.Run(strings.TrimPrefix(p.name, "docs/"), func(t *testing.T) {
			reader := newReader(t)
			for _, b := range examples {
				t.Run(fmt.Sprint("line-", b.line), func(t *testing.T) {
					check := rules[b.language]
					if check == nil {
						t.Fatalf("no rule runs a block of %q; mark it as text if it is no example", b.language)
					}
					w := *reader
					w.T = t
					check(&w, b.text)
				})
			}
		})
	}
}

// loadPolicy installs an example as the user's policy, and checks that it loads. It stays in force until the page's
// next policy.
func loadPolicy(w *world.World, text string) {
	w.Write("~/.config/cordon/policy.toml", text)
	// A shell builtin runs whatever [commands] rules the policy has.
	w.Confined(":").Works()
}

// fillIn does what the docs leave to the reader: it fills in an id, and answers the prompt.
var fillIn = strings.NewReplacer("cordon approve ID",
	`cordon approve "$(cordon approve | grep -oE '^[0-9a-f]{6,}')" --yes --key ~/.ssh/id_ed25519`)

var promisedStatus = regexp.MustCompile(`^ *# exits with (\d+)`)

// runScript requires that each command exits with 0, or with N if it has the comment "# exits with N".
func runScript(w *world.World, text string) {
	text = fillIn.Replace(text)
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	w.Check(err)
	// set -e would miss a failure before &&.
	script := "set -o pipefail\n" + `want() { [ "$1" = "$2" ] || { echo "exit $1, not $2: $3" >&2; exit 1; }; }` + "\n"
	for _, statement := range file.Stmts {
		command, status := text[statement.Pos().Offset():statement.End().Offset()], "0"
		if found := promisedStatus.FindStringSubmatch(text[statement.End().Offset():]); found != nil {
			status = found[1]
		}
		script += fmt.Sprintf("%s\nwant $? %s %s\n", command, status, quote(command))
	}
	w.Bare(script).Exits(0)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// remarks matches the prompt of a command in a transcript, with the blank line and the comments before it.
var remarks = regexp.MustCompile(`(?m)(\A|^\n)(# .*\n)*\$ `)

// replayTranscript runs the lines that start with "$ ", and requires that they print the other lines.
func replayTranscript(w *world.World, text string) {
	want := remarks.ReplaceAllLiteralString(text, "$ ")
	script := "exec 2>&1\n"
	for line := range strings.Lines(want) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			// The function prompt prints the command, and preserves $? for an example that prints it next.
			script += fmt.Sprintf("prompt $? %s\n%s", quote(line), command)
		}
	}
	got := w.Bare(`prompt() { printf %s "$2"; return "$1"; }; ` + script).Stdout
	got = strings.ReplaceAll(got, w.Home, "/home/dev")
	if got != want {
		w.T.Errorf("the page has\n%s\nbut it goes\n%s", want, got)
	}
}

func checkJSON(w *world.World, text string) {
	var example struct {
		Servers  map[string]server `json:"mcpServers"`
		ExitCode *int              `json:"exit_code"`
	}
	w.Check(json.Unmarshal([]byte(text), &example))
	switch {
	case example.ExitCode != nil:
		compareResult(w, text)
	case len(example.Servers) > 0:
		for _, s := range example.Servers {
			callServer(w, s)
		}
	default:
		w.T.Error("no rule checks this JSON, which is neither a result nor an MCP client's settings")
	}
}

// compareResult requires that the JSON result of a refused command has each field that the example shows.
func compareResult(w *world.World, text string) {
	actual := fields(w, "", []byte(w.Cordon("--json", "cp", "q3.pdf", w.Path("~/reports/q3.pdf")).Exits(1).Stdout))
	for _, field := range fields(w, "", []byte(text)) {
		if !slices.Contains(actual, field) {
			w.T.Errorf("a result has no %s, but %v", field, actual)
		}
	}
}

// fields lists the paths of a value's members, such as .denials.kind.
func fields(w *world.World, path string, value json.RawMessage) (paths []string) {
	var list []json.RawMessage
	var object map[string]json.RawMessage
	switch value[0] {
	case '[':
		w.Check(json.Unmarshal(value, &list))
	case '{':
		w.Check(json.Unmarshal(value, &object))
	}
	for _, item := range list {
		paths = append(paths, fields(w, path, item)...)
	}
	for name, member := range object {
		paths = append(append(paths, path+"."+name), fields(w, path+"."+name, member)...)
	}
	return paths
}

type server struct {
	Command string
	Args    []string
}

const mcpCall = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
	`"capabilities":{},"clientInfo":{"name":"docs","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute_isolated_bash",` +
	`"arguments":{"script":"cat fruit"}}}
`

func callServer(w *world.World, s server) {
	cmd := w.Command(s.Command, s.Args...)
	stdin, err := cmd.StdinPipe()
	w.Check(err)
	stdout, err := cmd.StdoutPipe()
	w.Check(err)
	w.Check(cmd.Start())
	defer func() { _ = stdin.Close(); _ = cmd.Wait() }()
	_, err = io.WriteString(stdin, mcpCall)
	w.Check(err)
	var reply string
	for lines := bufio.NewScanner(stdout); !strings.Contains(reply, `"id":2`) && lines.Scan(); {
		reply = lines.Text()
	}
	if !strings.Contains(reply, `"stdout":"pear\napple\n"`) {
		w.T.Errorf("the server answered %q", reply)
	}
}

// runPython calls the two functions that docs/mcp.md defines.
func runPython(w *world.World, text string) {
	const calls = `
import os
execute("cp fruit /tmp", os.getcwd(), "first")
print(execute("cat /tmp/fruit", os.getcwd(), "first")["stdout"], end="")
end(os.getcwd(), "first")
`
	w.Bare("python3 -c " + quote(text+calls)).Works().Says("pear\napple\n")
	if sessions := w.Cordon("session", "list").Works().Stdout; strings.Contains(sessions, "first") {
		w.T.Errorf("the session is left:\n%s", sessions)
	}
}
