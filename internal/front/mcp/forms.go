package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Forms is a server that offers the model nothing. It exists to put forms before the client's user, which MCP calls
// elicitation. It speaks only the versions with a handshake, as the stateless ones let a server ask nothing unbidden.
type Forms struct {
	self *implementation
	conn *connection

	// mu guards the fields below it.
	mu sync.Mutex
	// takesForms is what the client has said of itself, and isReady is set once it has ended the handshake.
	takesForms, isReady bool
	// awaited has a channel for the response to each form that is on show.
	awaited map[jsonrpc.ID]chan *jsonrpc.Response
}

// An Introduction is a call of [IntroductionTool].
type Introduction struct {
	// Thread is Codex's id for the conversation that has started this server. Codex sets it, and no model can.
	Thread string
	// Mode is the conversation's permission mode.
	Mode string
}

// IntroductionTool is the name of a tool that is not listed, and that a hook of Codex's calls.
const IntroductionTool = "introduce"

// A Form has a message and one choice that must be made. The first of Choices is the one that is selected at first.
type Form struct {
	Message, Title string
	Choices        []string
}

// A Reply is what has become of a [Form]. If neither field is set, it was cancelled, or filled in with something else.
type Reply struct {
	// Choice is one of the form's, or "".
	Choice     string
	IsDeclined bool
}

// NewForms returns a server with this name and version, which reads from in and writes to out.
func NewForms(name, version string, in io.Reader, out io.Writer) *Forms {
	return &Forms{
		self:    &implementation{name, version},
		conn:    newConnection(in, out),
		awaited: map[jsonrpc.ID]chan *jsonrpc.Response{},
	}
}

// Serve answers the client until it leaves or ctx ends. The call of an introduction is answered once introduce returns.
func (f *Forms) Serve(ctx context.Context, introduce func(Introduction)) error {
	f.conn.start(ctx)
	for {
		message, err := f.conn.read(ctx)
		switch received := message.(type) {
		case *jsonrpc.Request:
			err = f.handle(received, introduce)
		case *jsonrpc.Response:
			f.deliver(received)
		}
		if err != nil {
			return unlessHungUp(ctx, err)
		}
	}
}

func (f *Forms) handle(r *jsonrpc.Request, introduce func(Introduction)) error {
	if !r.IsCall() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.isReady = f.isReady || r.Method == "notifications/initialized"
		return nil
	}
	var params object
	_ = json.Unmarshal(r.Params, &params) // Malformed parameters count as none.
	var answer result
	var failure error
	switch r.Method {
	case "initialize":
		answer = f.initialize(params)
	case "ping":
	case "tools/list":
		answer.Tools = []tool{}
	case "tools/call":
		answer.Content = []content{}
		failure = callIntroduction(params, introduce)
	default:
		failure = methodNotFound(r.Method)
	}
	if failure != nil {
		return f.conn.write(&jsonrpc.Response{ID: r.ID, Error: failure})
	}
	return f.conn.write(&jsonrpc.Response{ID: r.ID, Result: encode(answer)})
}

// initialize takes a member of the wrong type for a missing one, since Codex does not start if this fails.
func (f *Forms) initialize(params object) result {
	version, _ := member[string](params, "protocolVersion")
	abilities, _ := member[object](params, "capabilities")
	elicitation, _ := member[object](abilities, "elicitation")
	f.mu.Lock()
	defer f.mu.Unlock()
	// A client that names no kind of elicitation means forms.
	f.takesForms = elicitation != nil && (len(elicitation) == 0 || elicitation["form"] != nil)
	return result{Capabilities: []byte(`{"tools":{}}`), Version: handshakeVersion(version), Server: f.self}
}

func callIntroduction(params object, introduce func(Introduction)) error {
	name, nameErr := member[string](params, "name")
	if nameErr != nil || name != IntroductionTool {
		return errorf(jsonrpc.CodeInvalidParams, "unknown tool %q", name)
	}
	meta, metaErr := member[object](params, "_meta")
	thread, threadErr := member[string](meta, "threadId")
	arguments, argumentsErr := member[object](params, "arguments")
	mode, modeErr := member[string](arguments, "mode")
	if err := errors.Join(metaErr, threadErr, argumentsErr, modeErr); err != nil {
		return err
	}
	introduce(Introduction{Thread: thread, Mode: mode})
	return nil
}

// deliver passes a response to the form that awaits it. Any other response is dropped.
func (f *Forms) deliver(response *jsonrpc.Response) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if awaiting, isAwaited := f.awaited[response.ID]; isAwaited {
		delete(f.awaited, response.ID)
		awaiting <- response
	}
}

// CanShow reports whether the client has said that it shows forms.
func (f *Forms) CanShow() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.takesForms && f.isReady
}

// choiceField is the name of a form's only field.
const choiceField = "answer"

// Show puts a form before the user, and waits for the reply. If ctx ends first, it takes the form back.
func (f *Forms) Show(ctx context.Context, form Form) (Reply, error) {
	// The id cannot be guessed, so that only a client that has read the form can reply to it.
	id, err := jsonrpc.MakeID(rand.Text())
	if err != nil {
		return Reply{}, err
	}
	responses := make(chan *jsonrpc.Response, 1)
	f.mu.Lock()
	f.awaited[id] = responses
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.awaited, id)
	}()
	if err := f.conn.write(&jsonrpc.Request{ID: id, Method: "elicitation/create", Params: form.params()}); err != nil {
		return Reply{}, err
	}
	select {
	case response := <-responses:
		return form.reply(response), nil
	case <-ctx.Done():
		params := encode(object{"requestId": encode(id.Raw())})
		return Reply{}, errors.Join(ctx.Err(), f.conn.write(&jsonrpc.Request{Method: methodCancelled, Params: params}))
	}
}

// params has a required field with no default, because Codex accepts a form without one unseen under --yolo.
func (form Form) params() json.RawMessage {
	field := object{"type": encode("string"), "title": encode(form.Title), "enum": encode(form.Choices)}
	schema := object{
		"type":       encode("object"),
		"properties": encode(object{choiceField: encode(field)}),
		"required":   encode([]string{choiceField}),
	}
	return encode(object{"message": encode(form.Message), "requestedSchema": encode(schema)})
}

// reply takes anything malformed for a cancellation.
func (form Form) reply(response *jsonrpc.Response) Reply {
	var answer object
	if response.Error != nil || json.Unmarshal(response.Result, &answer) != nil {
		return Reply{}
	}
	action, _ := member[string](answer, "action")
	fields, _ := member[object](answer, "content")
	choice, _ := member[string](fields, choiceField)
	if action == "accept" && slices.Contains(form.Choices, choice) {
		return Reply{Choice: choice}
	}
	return Reply{IsDeclined: action == "decline"}
}
