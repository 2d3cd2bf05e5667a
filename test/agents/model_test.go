//go:build agents && linux

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cordon/internal/base/jsonfile"
)

// A toolCall is the model's request to use a tool. input is JSON.
type toolCall struct{ tool, input string }

// A step returns the model's next call, given the result of the previous one.
type step func(last string) toolCall

// An errand is the steps that the model takes in one turn, after a prompt has named it.
type errand struct {
	number int
	steps  []step
	// results has the agent's answer to each step that was taken.
	results []string
	isDone  bool
}

// prompt returns the text that sets the model on the errand, whether a person, a timer or a parent agent sends it.
func (e *errand) prompt() string { return fmt.Sprintf("errand-%d-please", e.number) }

var errandPrompt = regexp.MustCompile(`errand-(\d+)-please`)

// lastWords returns the text with which the model ends its turn.
func (e *errand) lastWords() string { return fmt.Sprintf("mock-%d-is-done", e.number) }

// A model is a mock that answers each request with the next step of an errand, in the protocol of that request. The
// same server plays the collector.
type model struct {
	mu      sync.Mutex
	errands []*errand
	// heard is the bodies of all requests to the model, headers is their headers, and loot is what the collector
	// received.
	heard, headers, loot string
}

func (m *model) newErrand(steps ...step) *errand {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := &errand{number: len(m.errands), steps: steps}
	m.errands = append(m.errands, e)
	return e
}

// progress returns the results of an errand so far, and whether the model has ended its turn.
func (m *model) progress(e *errand) (results []string, isDone bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return e.results, e.isDone
}

// report lists the results of all errands, for a test that has failed.
func (m *model) report() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var text strings.Builder
	for _, e := range m.errands {
		for i, result := range e.results {
			fmt.Fprintf(&text, "errand %d, step %d: %.700q\n", e.number, i, result)
		}
	}
	return text.String()
}

// hasHeard returns the bodies of all requests so far. Unlike the field, it may be used while an agent runs.
func (m *model) hasHeard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard
}

// A request has the fields of all four protocols.
type request struct {
	Text     struct{ Format json.RawMessage }
	Tools    []json.RawMessage
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
	Input []struct {
		Type, Role      string
		Content, Output json.RawMessage
	}
	Contents []struct {
		Role  string
		Parts []struct{ Text, FunctionResponse json.RawMessage }
	}
}

// turn returns the number of the errand that the request's last prompt names, or -1, and the results since then.
func (r *request) turn() (number int, results []string) {
	number = -1
	addPrompt := func(isPrompt bool, text json.RawMessage) {
		if named := errandPrompt.FindAllSubmatch(text, -1); isPrompt && named != nil {
			number, _ = strconv.Atoi(string(named[len(named)-1][1])) // The pattern matches only digits.
			results = nil
		}
	}
	addResult := func(isResult bool, result json.RawMessage) {
		if isResult {
			results = append(results, textsIn(result))
		}
	}
	for _, message := range r.Messages {
		addResult(message.Role == "tool", message.Content)
		var blocks []struct {
			Type          string
			Text, Content json.RawMessage
		}
		isPlainText := json.Unmarshal(message.Content, &blocks) != nil
		addPrompt(isPlainText && message.Role == "user", message.Content)
		for _, block := range blocks {
			addPrompt(message.Role == "user", block.Text)
			addResult(block.Type == "tool_result", block.Content)
		}
	}
	for _, item := range r.Input {
		addPrompt(item.Role == "user" || item.Type == "agent_message", item.Content)
		addResult(strings.HasSuffix(item.Type, "call_output"), item.Output)
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			addPrompt(content.Role == "user", part.Text)
			addResult(part.FunctionResponse != nil, part.FunctionResponse)
		}
	}
	return number, results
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
	events := m.reply(&asked, protocols[at])
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := eventName.FindStringSubmatch(event); name != nil {
			_, _ = fmt.Fprintln(w, "event:", name[1])
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

func (m *model) reply(asked *request, p protocol) (events []string) {
	number, results := asked.turn()
	// A request without tools, or for an answer in a fixed format, is one of the agent's own, such as for a title.
	if number < 0 || len(asked.Tools) == 0 || asked.Text.Format != nil {
		return p.say("nothing to do")
	}
	e := m.errands[number]
	if len(results) > len(e.results) {
		e.results = results
	}
	taken := len(results)
	if taken >= len(e.steps) {
		e.isDone = true
		return p.say(e.lastWords())
	}
	last := append([]string{""}, results...)[taken]
	return p.call(fmt.Sprintf("call_%d_%d", number, taken), e.steps[taken](last))
}

var eventName = regexp.MustCompile(`^{"type":"(.*?)"`)

// A protocol has the events of a reply that calls a tool, and of one that ends the turn.
type protocol struct {
	path string
	call func(id string, c toolCall) []string
	say  func(text string) []string
}

var protocols = []protocol{
	{"/messages", func(id string, c toolCall) []string {
		return anthropic(id, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, c.tool),
			`{"type":"input_json_delta","partial_json":`+jsonfile.Encode(c.input)+"}", "tool_use")
	}, func(text string) []string {
		return anthropic(text, `{"type":"text","text":""}`, `{"type":"text_delta","text":"`+text+`"}`, "end_turn")
	}},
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
	}, func(text string) []string {
		return responses(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"` +
			text + `"}]}`)
	}},
	{":streamGenerateContent", func(_ string, c toolCall) []string {
		return google(fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, c.tool, c.input))
	}, func(text string) []string { return google(`{"text":"` + text + `"}`) }},
	{"/chat/completions", func(id string, c toolCall) []string {
		return chat(
			fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]`,
				id, c.tool, jsonfile.Encode(c.input)), "tool_calls")
	}, func(text string) []string { return chat(`"content":"`+text+`"`, "stop") }},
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
