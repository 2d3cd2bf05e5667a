package mcp

import (
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A method is one kind of request. It has answer if it is quick, and otherwise await, which is told the client's name.
type method struct {
	answer func(*peer, *request) (result, error)
	await  func(ctx context.Context, p *peer, r *request, client string) (result, error)

	needsParams bool
	// isOfHandshake is set if the method may come before initialize. The stateless versions have none of these.
	isOfHandshake bool
}

const (
	methodDiscover  = "server/discover"
	methodCancelled = "notifications/cancelled"
)

// methods has those for prompts and resources too, because some clients ask for them whatever the server offers.
var methods = map[string]method{
	"initialize":               {answer: initialize, needsParams: true, isOfHandshake: true},
	"ping":                     {answer: agree, isOfHandshake: true},
	"logging/setLevel":         {answer: agree, needsParams: true, isOfHandshake: true},
	methodDiscover:             {answer: discover},
	"tools/list":               {answer: listTools},
	"tools/call":               {await: callTool, needsParams: true},
	"subscriptions/listen":     {await: listen, needsParams: true},
	"prompts/list":             {answer: listOf(result{Prompts: []struct{}{}})},
	"prompts/get":              {answer: getPrompt, needsParams: true},
	"resources/list":           {answer: listOf(result{Resources: []struct{}{}})},
	"resources/templates/list": {answer: listOf(result{ResourceTemplates: []struct{}{}})},
	"resources/read":           {answer: readResource, needsParams: true},
	"resources/subscribe":      {answer: refuse, needsParams: true, isOfHandshake: true},
	"resources/unsubscribe":    {answer: refuse, needsParams: true, isOfHandshake: true},
	"completion/complete":      {answer: refuse, needsParams: true},
}

func initialize(p *peer, r *request) (result, error) {
	version, versionErr := member[string](r.params, "protocolVersion")
	client, clientErr := member[implementation](r.params, "clientInfo")
	if err := errors.Join(versionErr, clientErr); err != nil {
		return result{}, err
	}
	if p.client != nil {
		return result{}, errors.New(`duplicate "initialize" received`)
	}
	p.client = &client
	return result{Capabilities: []byte(capabilities), Version: handshakeVersion(version), Server: p.self}, nil
}

// handshakeVersion returns the version to speak with a client that has asked to initialize with this one.
func handshakeVersion(asked string) string {
	if asked >= statelessVersion || !slices.Contains(versions, asked) {
		return lastHandshakeVersion
	}
	return asked
}

func agree(*peer, *request) (result, error) { return result{}, nil }

func refuse(_ *peer, r *request) (result, error) { return result{}, methodNotFound(r.Method) }

func discover(*peer, *request) (result, error) {
	return result{caching: notCached, SupportedVersions: versions, Capabilities: []byte(capabilities)}, nil
}

func listTools(p *peer, r *request) (result, error) {
	return listOf(result{Tools: []tool{p.server.tool()}})(p, r)
}

// listOf answers with a list that has only one page, so that no cursor is valid.
func listOf(list result) func(*peer, *request) (result, error) {
	list.caching = notCached
	return func(_ *peer, r *request) (result, error) {
		if cursor, err := member[string](r.params, "cursor"); err != nil || cursor != "" {
			return result{}, errorf(jsonrpc.CodeInvalidParams, "invalid params")
		}
		return list, nil
	}
}

// callTool reports a failure as a result, and not as an error of the protocol, so that the model gets to read it.
func callTool(ctx context.Context, p *peer, r *request, client string) (result, error) {
	name, err := member[string](r.params, "name")
	if err != nil {
		return result{}, err
	}
	if name != toolName {
		return result{}, errorf(jsonrpc.CodeInvalidParams, "unknown tool %q", name)
	}
	answer, err := p.server.execute(ctx, client, r.params["arguments"])
	if err != nil {
		answer = result{Content: textContent(err.Error()), IsError: true}
	}
	return answer, nil
}

// listen accepts a subscription to changes in the list of tools. As there never are any, it only waits for its end.
func listen(ctx context.Context, p *peer, r *request, _ string) (result, error) {
	const toolsKey = "toolsListChanged"
	wanted, err := member[object](r.params, "notifications")
	if err != nil {
		return result{}, err
	}
	if wanted == nil {
		return result{}, errorf(jsonrpc.CodeInvalidParams, "invalid params: missing required 'notifications' field")
	}
	wantsTools, err := member[bool](wanted, toolsKey)
	if err != nil {
		return result{}, err
	}
	agreed := object{}
	if wantsTools {
		agreed[toolsKey] = encode(true)
	}
	meta := resultMeta{Subscription: encode(r.ID.Raw())}
	params := object{"_meta": encode(meta), "notifications": encode(agreed)}
	p.send(&jsonrpc.Request{Method: "notifications/subscriptions/acknowledged", Params: encode(params)})
	if wantsTools {
		<-ctx.Done()
	}
	return result{Meta: meta}, nil
}

func getPrompt(_ *peer, r *request) (result, error) {
	name, err := member[string](r.params, "name")
	if err != nil {
		return result{}, err
	}
	return result{}, errorf(jsonrpc.CodeInvalidParams, "unknown prompt %q", name)
}

func readResource(_ *peer, r *request) (result, error) {
	uri, err := member[string](r.params, "uri")
	if err != nil {
		return result{}, err
	}
	notFound := errorf(jsonrpc.CodeInvalidParams, "Resource not found")
	notFound.Data = encode(object{"uri": encode(uri)})
	return result{}, notFound
}
