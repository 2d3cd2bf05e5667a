package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"cordon/internal/base/policy"
)

// A conversation is a client's end of the pipes to a peer.
type conversation struct {
	t       *testing.T
	to      io.Writer
	answers *bufio.Reader
}

func newConversation(t *testing.T) *conversation {
	t.Helper()
	in, to := io.Pipe()
	answers, out := io.Pipe()
	server := &Server{spec: &policy.Spec{Dir: "/", Rules: []policy.Rule{{Path: "/", Access: policy.Hidden}}}}
	p := &peer{server: server, self: &implementation{"cordon", "1"}, conn: newConnection(in, out)}
	go func() { _ = p.converse(t.Context()) }()
	t.Cleanup(func() { _, _ = to.Close(), answers.Close() })
	return &conversation{t, to, bufio.NewReader(answers)}
}

// want sends a message with these members, and checks that the next line from the server contains part.
func (c *conversation) want(members, part string) {
	c.t.Helper()
	if _, err := fmt.Fprintf(c.to, `{"jsonrpc":"2.0",%s}`+"\n", members); err != nil {
		c.t.Fatal(err)
	}
	if answer, err := c.answers.ReadString('\n'); err != nil || !strings.Contains(answer, part) {
		c.t.Errorf("the answer to %s is %s (%v), without %s", members, answer, err, part)
	}
}

func statelessMeta(version string) string {
	return fmt.Sprintf(`"_meta":{%q:%q,%q:{}}`, keyVersion, version, keyCapabilities)
}

func TestVersionsAreThoseOfTheSDK(t *testing.T) {
	if want := sdk.SupportedProtocolVersions(); !reflect.DeepEqual(versions, want) {
		t.Errorf("the versions are %v, and the SDK's %v", versions, want)
	}
}

func TestHandshake(t *testing.T) {
	for asked, agreed := range map[string]string{
		"2024-11-05": "2024-11-05", "2025-06-18": "2025-06-18", "2026-07-28": "2025-11-25", "1": "2025-11-25",
	} {
		c := newConversation(t)
		hello := `"id":1,"method":"initialize","params":{"protocolVersion":"` + asked + `"}`
		c.want(`"id":1,"method":"tools/list"`, "invalid during session initialization")
		c.want(`"id":1,"method":"ping"`, `"result":{}`)
		c.want(hello, `"protocolVersion":"`+agreed+`"`)
		c.want(hello, "duplicate")
		c.want(`"id":1,"method":"tools/list"`, `"result":{"ttlMs":0,"cacheScope":"public","tools":[{`)
		c.want(`"id":1,"method":"prompts/list"`, `"prompts":[]`)
		c.want(`"id":1,"method":"server/discover"`, `"code":-32601`)
		c.want(`"id":1,"method":"tools/call"`, `"code":-32600`)
		c.want(`"id":1,"method":"tools/call","params":[]`, `"code":-32602`)
		c.want(`"id":1,"method":"tools/call","params":{"Name":"`+toolName+`"}`, "unknown tool")
		c.want(`"id":1,"method":"tools/call","params":{"name":"`+toolName+`"}`, `"isError":true`)
	}
}

func TestStatelessRequests(t *testing.T) {
	c := newConversation(t)
	meta := statelessMeta(statelessVersion)
	c.want(`"id":1,"method":"tools/list","params":{`+meta+`}`, `"resultType":"complete","_meta":{"io.`)
	c.want(`"id":1,"method":"server/discover","params":{`+meta+`}`, `"supportedVersions":["2026-07-28",`)
	c.want(`"id":1,"method":"ping","params":{`+meta+`}`, `"code":-32601`)
	c.want(`"id":1,"method":"tools/list","params":{`+statelessMeta("2999-01-01")+`}`, `"code":-32022`)

	const subscribe = `"id":7,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},`
	c.want(subscribe+meta+`}`, `subscriptionId":7},"notifications":{"toolsListChanged":true}`)
	c.want(`"id":8,"method":"prompts/list","params":{`+meta+`}`, `"id":8`)
	c.want(`"method":"notifications/cancelled","params":{"requestId":7}`, `"id":7,"result"`)
}

func TestOutputSchemaDescribesTheOutput(t *testing.T) {
	derived, err := jsonschema.For[output](nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(encode(json.RawMessage(outputSchema))), string(encode(derived)); got != want {
		t.Errorf("output.schema.json should hold %s", want)
	}
}

func TestArgumentsAreHeldToTheInputSchema(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(inputSchema, &schema); err != nil {
		t.Fatal(err)
	}
	validator, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, arguments := range []string{
		`{"script":"a"}`, `{"script":"a","timeout_seconds":1.5}`, `{"script":"a","timeout_seconds":null}`,
		`{}`, `{"Script":"a"}`, `{"script":"a","other":1}`, `{"script":1}`, `{"script":1.5}`, `{"script":["a"]}`,
		`{"script":{}}`, `{"script":"a","timeout_seconds":"1"}`, `{"script":"a","timeout_seconds":true}`,
	} {
		var values map[string]any
		if err := json.Unmarshal([]byte(arguments), &values); err != nil {
			t.Fatal(err)
		}
		in, err := parseInput([]byte(arguments))
		want := validator.Validate(values)
		if fmt.Sprint(err) != fmt.Sprint(want) || err == nil && in.Script != "a" {
			t.Errorf("%s gives %+v and %v; the schema gives %v", arguments, in, err, want)
		}
	}
}
