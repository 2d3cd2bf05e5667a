package mcp

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"cordon/internal/base/jsonfile"
)

// This file has the parts of MCP's messages that the server uses. Of the SDK only the package jsonrpc is linked,
// because initialising the rest would slow down the start of every command.

const (
	// statelessVersion is the first version without the initialize handshake: each request says who sends it.
	statelessVersion = "2026-07-28"
	// lastHandshakeVersion is offered to a client that asks to initialize with any version that is not older.
	lastHandshakeVersion = "2025-11-25"

	codeUnsupportedVersion = -32022

	// These are keys in the _meta of a request.
	keyVersion      = "io.modelcontextprotocol/protocolVersion"
	keyClient       = "io.modelcontextprotocol/clientInfo"
	keyCapabilities = "io.modelcontextprotocol/clientCapabilities"

	capabilities = `{"logging":{},"tools":{"listChanged":true}}`
)

// versions are dates, and so compare as text.
var versions = []string{statelessVersion, lastHandshakeVersion, "2025-06-18", "2025-03-26", "2024-11-05"}

// An implementation is a client or a server.
type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// A result is the answer to a request. Each method sets only its own fields.
type result struct {
	// Type and the server in Meta are only for a stateless request.
	Type string     `json:"resultType,omitzero"`
	Meta resultMeta `json:"_meta,omitzero"`
	*caching

	SupportedVersions []string        `json:"supportedVersions,omitzero"`
	Capabilities      json.RawMessage `json:"capabilities,omitzero"`
	Version           string          `json:"protocolVersion,omitzero"`
	Server            *implementation `json:"serverInfo,omitzero"`

	Tools             []tool     `json:"tools,omitzero"`
	Prompts           []struct{} `json:"prompts,omitzero"`
	Resources         []struct{} `json:"resources,omitzero"`
	ResourceTemplates []struct{} `json:"resourceTemplates,omitzero"`

	Content    []content `json:"content,omitzero"`
	Structured *output   `json:"structuredContent,omitzero"`
	IsError    bool      `json:"isError,omitzero"`
}

type resultMeta struct {
	Server       *implementation `json:"io.modelcontextprotocol/serverInfo,omitzero"`
	Subscription json.RawMessage `json:"io.modelcontextprotocol/subscriptionId,omitzero"`
}

// caching tells the client how long it may keep a result.
type caching struct {
	Milliseconds int    `json:"ttlMs"`
	Scope        string `json:"cacheScope"`
}

var notCached = &caching{Milliseconds: 0, Scope: "public"}

type tool struct {
	Annotations  annotations     `json:"annotations"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	Name         string          `json:"name"`
	OutputSchema json.RawMessage `json:"outputSchema"`
}

type annotations struct {
	IsIdempotent bool `json:"idempotentHint"`
	IsOpenWorld  bool `json:"openWorldHint"`
	IsReadOnly   bool `json:"readOnlyHint"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textContent(text string) []content { return []content{{Type: "text", Text: text}} }

// An object is a JSON object from the client. It is no struct because encoding/json would then ignore the case of
// names, and so might run another script than the one which a client has shown to its user.
type object map[string]json.RawMessage

// member decodes one member of o. It returns the zero value if that is missing or null.
func member[T any](o object, name string) (value T, err error) {
	if text, isPresent := o[name]; isPresent && json.Unmarshal(text, &value) != nil {
		return value, errorf(jsonrpc.CodeInvalidParams, "invalid params: %q has the wrong type", name)
	}
	return value, nil
}

func errorf(code int64, format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func methodNotFound(method string) error {
	return errorf(jsonrpc.CodeMethodNotFound, "method not found: %q", method)
}

func encode[T any](value T) json.RawMessage { return json.RawMessage(jsonfile.Encode(value)) }
