package mcp

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func ping(id string) string { return `{"jsonrpc":"2.0","method":"ping","id":` + id + `}` }

// receive gives a connection this input, and returns it with the requests that it lets through.
func receive(t *testing.T, in string, out io.Writer) (*connection, []*jsonrpc.Request) {
	t.Helper()
	c := newConnection(strings.NewReader(in), out)
	c.start(t.Context())
	var requests []*jsonrpc.Request
	for {
		message, err := c.read(t.Context())
		if errors.Is(err, io.EOF) {
			return c, requests
		}
		if err != nil {
			t.Fatal(err)
		}
		requests = append(requests, message.(*jsonrpc.Request))
	}
}

func TestBadLineIsAnsweredAndTheNextIsRead(t *testing.T) {
	tooLong := `{"params":{"id":1,"s":"}\"` + strings.Repeat("x", maxLineSize) + `"},"id":"last"}`
	for name, c := range map[string]struct {
		line, id string
		code     int64
	}{
		"not JSON":       {"hello", "null", jsonrpc.CodeParseError},
		"bad parameters": {`{"params":{oops},"id":7}`, "7", jsonrpc.CodeParseError},
		"not JSON-RPC":   {`{"id":7}`, "7", jsonrpc.CodeInvalidRequest},
		"an empty batch": {"[]", "null", jsonrpc.CodeInvalidRequest},
		"an id in use":   {ping("1"), "null", jsonrpc.CodeInvalidRequest},
		"too long":       {tooLong, `"last"`, jsonrpc.CodeInvalidRequest},
	} {
		var out strings.Builder
		_, requests := receive(t, ping("1")+"\n\n"+c.line+"\n"+ping("2"), &out)
		var got struct {
			ID    json.RawMessage
			Error jsonrpc.Error
		}
		err := json.Unmarshal([]byte(out.String()), &got)
		if err != nil || string(got.ID) != c.id || got.Error.Code != c.code || len(requests) != 2 {
			t.Errorf("%s: %d requests got through, and the answer is %s", name, len(requests), &out)
		}
	}
}

func TestBatchIsAnsweredOnceItIsComplete(t *testing.T) {
	var out strings.Builder
	c, requests := receive(t, "["+ping("1")+",5,"+ping("2")+"]\n", &out)
	for _, request := range requests {
		if out.Len() > 0 {
			t.Fatalf("the answer came early: %s", &out)
		}
		if err := c.write(&jsonrpc.Response{ID: request.ID, Result: []byte("{}")}); err != nil {
			t.Fatal(err)
		}
	}
	var answers []json.RawMessage
	if err := json.Unmarshal([]byte(out.String()), &answers); err != nil || len(answers) != 3 {
		t.Errorf("the answer is %s", &out)
	}
}
