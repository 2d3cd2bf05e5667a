package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A peer is the server's side of the conversation with its one client.
type peer struct {
	server *Server
	self   *implementation
	conn   *connection
	// hangUp ends the conversation for a reason.
	hangUp context.CancelCauseFunc
	// client is nil until the client has introduced itself. Only the goroutine of [peer.converse] uses it.
	client *implementation

	// mu guards cancels, which has a function for each request that is being answered in the background.
	mu      sync.Mutex
	cancels map[jsonrpc.ID]context.CancelFunc
}

// A request is a message that wants an answer.
type request struct {
	*jsonrpc.Request
	// params is nil if they are missing, or no object.
	params      object
	isStateless bool
}

// converse answers requests until the input or ctx ends, or an answer cannot be written. It returns that reason, and
// cancels what is still in progress.
func (p *peer) converse(ctx context.Context) error {
	ctx, p.hangUp = context.WithCancelCause(ctx)
	defer p.hangUp(nil)
	p.cancels = map[jsonrpc.ID]context.CancelFunc{}
	p.conn.start(ctx)
	for {
		message, err := p.conn.read(ctx)
		if err != nil {
			return err
		}
		// The server asks nothing, so it has no use for a response.
		if received, isRequest := message.(*jsonrpc.Request); isRequest {
			p.handle(ctx, &request{Request: received})
		}
	}
}

func (p *peer) handle(ctx context.Context, r *request) {
	paramsErr := json.Unmarshal(r.Params, &r.params)
	if !r.IsCall() {
		if r.Method == methodCancelled {
			p.cancel(r.params)
		}
		return
	}
	if err := p.admit(r); err != nil {
		p.respond(r, result{}, err)
		return
	}
	m, isKnown := methods[r.Method]
	switch {
	case !isKnown:
		p.respond(r, result{}, methodNotFound(r.Method))
	case len(r.Params) > 0 && paramsErr != nil:
		p.respond(r, result{}, errorf(jsonrpc.CodeInvalidParams, "invalid params: they are not an object"))
	case m.needsParams && r.params == nil:
		p.respond(r, result{}, errorf(jsonrpc.CodeInvalidRequest, `invalid request: missing required "params"`))
	case m.await != nil:
		p.answerInBackground(ctx, r, m)
	default:
		answer, err := m.answer(p, r)
		p.respond(r, answer, err)
	}
}

// admit refuses a request that does not fit its version of the protocol, or that comes before the handshake.
func (p *peer) admit(r *request) error {
	// A request with a malformed _meta counts as one without.
	meta, _ := member[object](r.params, "_meta")
	version, _ := member[string](meta, keyVersion)
	r.isStateless = version >= statelessVersion
	isOfHandshake := methods[r.Method].isOfHandshake
	if !r.isStateless {
		if r.Method == methodDiscover {
			return methodNotFound(r.Method)
		}
		if p.client == nil && !isOfHandshake {
			return fmt.Errorf("method %q is invalid during session initialization", r.Method)
		}
		return nil
	}

	client, err := statelessClient(meta, version)
	if err != nil {
		return err
	}
	if isOfHandshake {
		return methodNotFound(r.Method)
	}
	if p.client == nil || r.Method == methodDiscover {
		p.client = &client
	}
	return nil
}

// statelessClient checks the _meta of a stateless request, and returns the client that it names, if any.
func statelessClient(meta object, version string) (implementation, error) {
	client, err := member[implementation](meta, keyClient)
	if err != nil {
		return client, errorf(jsonrpc.CodeInvalidParams, "invalid _meta field %q", keyClient)
	}
	if abilities, err := member[object](meta, keyCapabilities); err != nil || abilities == nil {
		return client, errorf(jsonrpc.CodeInvalidParams, "missing or invalid _meta field %q", keyCapabilities)
	}
	if !slices.Contains(versions, version) {
		unsupported := errorf(codeUnsupportedVersion, "unsupported protocol version")
		unsupported.Data = encode(object{"supported": encode(versions), "requested": encode(version)})
		return client, unsupported
	}
	return client, nil
}

// answerInBackground lets other requests overtake one that takes long, and lets the client cancel it.
func (p *peer) answerInBackground(ctx context.Context, r *request, m method) {
	requestCtx, cancel := context.WithCancel(ctx)
	p.mu.Lock()
	p.cancels[r.ID] = cancel
	p.mu.Unlock()
	client := p.client.Name
	p.server.busy.Go(func() {
		defer cancel()
		answer, err := m.await(requestCtx, p, r, client)
		// The client may use the id again as soon as it has the answer.
		p.mu.Lock()
		delete(p.cancels, r.ID)
		p.mu.Unlock()
		if ctx.Err() == nil {
			p.respond(r, answer, err)
		}
	})
}

// cancel ends the request that a notification names. A notification gets no answer, even if it is malformed.
func (p *peer) cancel(params object) {
	value, _ := member[any](params, "requestId")
	id, _ := jsonrpc.MakeID(value)
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel, isInProgress := p.cancels[id]; isInProgress {
		cancel()
	}
}

// respond sends failure, or answer if that is nil.
func (p *peer) respond(r *request, answer result, failure error) {
	if failure != nil {
		p.send(&jsonrpc.Response{ID: r.ID, Error: failure})
		return
	}
	if r.isStateless {
		answer.Type = "complete"
		answer.Meta.Server = p.self
	}
	text, err := json.Marshal(answer)
	p.send(&jsonrpc.Response{ID: r.ID, Result: text, Error: err})
}

func (p *peer) send(message jsonrpc.Message) {
	if err := p.conn.write(message); err != nil {
		p.hangUp(err)
	}
}
