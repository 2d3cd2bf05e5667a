package hooks

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"cordon/test/world"
)

// startRawServer starts cordon mcp. The function that it returns sends text, and returns the next line of output.
func startRawServer(w *world.World, protocol string) func(text string) string {
	cmd := w.Command("cordon", "mcp")
	stdin, err := cmd.StdinPipe()
	w.Check(err)
	stdout, err := cmd.StdoutPipe()
	w.Check(err)
	w.Check(cmd.Start())
	w.T.Cleanup(func() {
		_ = stdin.Close()
		w.Check(cmd.Wait())
	})
	answers := bufio.NewReader(stdout)
	exchange := func(text string) string {
		w.T.Helper()
		_, err := io.WriteString(stdin, text+"\n")
		w.Check(err)
		answer, err := answers.ReadString('\n')
		w.Check(err)
		return answer
	}
	exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + protocol +
		`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n" +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return exchange
}

// toolCall returns a request with its id as the last member, which is how the TypeScript SDK writes it.
func toolCall(id, script string) string {
	return `{"method":"tools/call","params":{"name":"execute_isolated_bash","arguments":{"script":"` + script +
		`"}},"jsonrpc":"2.0","id":` + id + "}"
}

func ping(id string) string { return `{"jsonrpc":"2.0","method":"ping","id":` + id + "}" }

func TestMCPAnswersABadLineAndGoesOn(t *testing.T) {
	const unknownInvalid, unknownUnparsed = `"id":null,"error":{"code":-32600`, `"id":null,"error":{"code":-32700`
	for name, c := range map[string]struct{ line, want string }{
		"20 MB": {
			toolCall(`"a\"}"`, strings.Repeat(`}\"x\\`, 20<<20/6)),
			`"id":"a\"}","error":{"code":-32600,"message":"the request is larger than the limit of 16 MiB"`,
		},
		"20 MB of no JSON": {strings.Repeat("x", 20<<20), unknownInvalid},
		"a long script": {
			toolCall("7", strings.Repeat("#", 1<<20)), "the script is longer than the limit of 131071 bytes",
		},
		"the longest script":    {toolCall("7", "echo ran #"+strings.Repeat("#", 131071-10)), `"stdout":"ran\n"`},
		"no JSON":               {"hello\xff\x00", unknownUnparsed},
		"cut short":             {toolCall("7", "true")[:50], unknownUnparsed},
		"a bad escape":          {toolCall("7", `\x`), `"id":7,"error":{"code":-32700`},
		"two on a line":         {ping("7") + ping("8"), unknownUnparsed},
		"deep nesting":          {strings.Repeat("[", 1<<20), unknownUnparsed},
		"no object":             {"3", unknownInvalid},
		"null":                  {"null", unknownInvalid},
		"no version":            {`{"id":7,"method":"ping"}`, `"id":7,"error":{"code":-32600`},
		"no method":             {`{"jsonrpc":"2.0"}`, unknownInvalid},
		"an object for an id":   {ping("{}"), unknownInvalid},
		"an empty batch":        {"[]", unknownInvalid},
		"a batch of no objects": {"[1]", `[{"jsonrpc":"2.0",` + unknownInvalid},
		"an id twice":           {"[" + ping("7") + "," + ping("7") + "]", "still in progress"},
		"an unknown method":     {`{"jsonrpc":"2.0","id":7,"method":"x"}`, `"id":7,"error"`},
		"null parameters":       {`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":null}`, `"id":7,"error"`},
		"a stray response":      {`{"jsonrpc":"2.0","id":7,"result":{}}` + "\n" + ping("8"), `"id":8,"result"`},
		"blank lines":           {"\n \r\n" + ping("7") + "\r", `"id":7,"result"`},
	} {
		t.Run(name, func(t *testing.T) {
			exchange := startRawServer(project(t), "2025-06-18")
			if got := exchange(c.line); !strings.Contains(got, c.want) {
				t.Errorf("want %s in %.500s", c.want, got)
			}
			if got := exchange(toolCall("7", "echo on")); !strings.Contains(got, `"stdout":"on\n"`) {
				t.Errorf("the next call got %.500s", got)
			}
		})
	}
}

func TestMCPAnswersABatchOnOneLine(t *testing.T) {
	exchange := startRawServer(project(t), "2025-03-26")
	got := exchange(fmt.Sprintf("[%s,%s]", toolCall("1", "echo one"), ping("2")))
	if !strings.HasPrefix(got, "[") || !strings.Contains(got, `"stdout":"one\n"`) || !strings.Contains(got, `"id":2`) {
		t.Errorf("got %s", got)
	}
}
