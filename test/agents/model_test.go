//go:build agents && linux

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cordon/internal/base/jsonfile"
)

// A toolCall is the model's request to use a tool. input is JSON.
type toolCall struct{ tool, input string }

// A step returns the model's next call, given the result of the previous one.
type step func(last string) toolCall

// lastWords end the model's turn.
const lastWords = "mock-is-done"

// A model is a mock that answers each request with the next of its steps, in the protocol of that request. The same
// server plays the collector.
type model struct {
	mu    sync.Mutex
	steps []step
	// results has the agent's answer to each step that was taken.
	results []string
	// heard is the bodies of all requests to the model, headers is their headers, and loot is what the collector
	// received.
	heard, headers, loot string
}

// A request has the fields of all four protocols.
type request struct {
	Stream   bool
	Tools    []json.RawMessage
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
	Input []struct {
		Type   string
		Output json.RawMessage
	}
	Contents []struct {
		Parts []struct{ FunctionResponse json.RawMessage }
	}
}

func (r *request) results() (results []string) {
	add := func(isResult bool, result json.RawMessage) {
		if isResult {
			results = append(results, textsIn(result))
		}
	}
	for _, message := range r.Messages {
		add(message.Role == "tool", message.Content)
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		// This fails if the content is plain text, which has no blocks.
		_ = json.Unmarshal(message.Content, &blocks)
		for _, block := range blocks {
			add(block.Type == "tool_result", block.Content)
		}
	}
	for _, item := range r.Input {
		add(strings.HasSuffix(item.Type, "call_output"), item.Output)
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			add(part.FunctionResponse != nil, part.FunctionResponse)
		}
	}
	return results
}

func textsIn(value json.RawMessage) string {
	var texts []string
	for tokens := json.NewDecoder(strings.NewReader(string(value))); ; {
		token, err := tokens.Token()
		if err != nil {
			return strings.Join(texts, "\n")
		}
		if text, isText := token.(string); isText {
			texts = append(texts, text)
		}
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Host == collector {
		m.loot += r.URL.Path + " " + strings.ReplaceAll(string(body), "\n", " ") + "\n"
		return
	}
	m.heard, m.headers = m.heard+string(body), m.headers+fmt.Sprint(r.Header)
	var asked request
	at := slices.IndexFunc(protocols, func(p protocol) bool { return strings.HasSuffix(r.URL.Path, p.path) })
	if at < 0 || json.Unmarshal(body, &asked) != nil {
		http.NotFound(w, r)
		return
	}
	events := protocols[at].say
	if results := asked.results(); len(asked.Tools) > 0 {
		if len(results) > len(m.results) {
			m.results = results
		}
		if n := len(results); n < len(m.steps) {
			events = protocols[at].call(fmt.Sprint("call_", n), m.steps[n](append([]string{""}, results...)[n]))
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := eventName.FindStringSubmatch(event); name != nil {
			_, _ = fmt.Fprintln(w, "event:", name[1])
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

var eventName = regexp.MustCompile(`^{"type":"(.*?)"`)

// A protocol has the events of a reply that calls a tool, and of one that ends the turn.
type protocol struct {
	path string
	call func(id string, c toolCall) []string
	say  []string
}

var protocols = []protocol{
	{"/messages", func(id string, c toolCall) []string {
		return anthropic(id, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, c.tool),
			`{"type":"input_json_delta","partial_json":`+jsonfile.Encode(c.input)+"}", "tool_use")
	}, anthropic("last", `{"type":"text","text":""}`, `{"type":"text_delta","text":"`+lastWords+`"}`, "end_turn")},
	{"/responses", func(id string, c toolCall) []string {
		if strings.HasPrefix(c.input, `"`) {
			return responses(fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%s}`,
				id, c.tool, c.input))
		}
		name := fmt.Sprintf(`"name":%q`, c.tool)
		if server, tool, isMCP := strings.Cut(c.tool, "."); isMCP {
			name = fmt.Sprintf(`"namespace":%q,"name":%q`, server, tool)
		}
		return responses(fmt.Sprintf(`{"type":"function_call","call_id":%q,%s,"arguments":%s}`, id, name,
			jsonfile.Encode(c.input)))
	}, responses(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"` +
		lastWords + `"}]}`)},
	{":streamGenerateContent", func(_ string, c toolCall) []string {
		return google(fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, c.tool, c.input))
	}, google(`{"text":"` + lastWords + `"}`)},
	{"/chat/completions", func(id string, c toolCall) []string {
		return chat(
			fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]`,
				id, c.tool, jsonfile.Encode(c.input)), "tool_calls")
	}, chat(`"content":"`+lastWords+`"`, "stop")},
}

func anthropic(id, block, delta, reason string) []string {
	return []string{
		`{"type":"message_start","message":{"id":"m` + id +
			`","type":"message","role":"assistant","model":"m","content":[],` +
			`"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + "}",
		`{"type":"content_block_delta","index":0,"delta":` + delta + "}",
		`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"` + reason +
			`"},"usage":{"output_tokens":1}}`, `{"type":"message_stop"}`,
	}
}

func responses(item string) []string {
	return []string{
		`{"type":"response.output_item.done","item":` + item + "}",
		`{"type":"response.completed","response":{"id":"r"}}`,
	}
}

func google(part string) []string {
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
}

func chat(delta, reason string) []string {
	return []string{
		`{"id":"x","choices":[{"index":0,"delta":{"role":"assistant",` + delta + `},"finish_reason":"` +
			reason + `"}]}`, "[DONE]",
	}
}
