package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A connection carries JSON-RPC messages, one a line. It answers a line that it cannot decode with an error, and
// goes on.
type connection struct {
	in       *bufio.Reader
	messages chan jsonrpc.Message
	// readErr says why the input has ended. It is set before messages is closed.
	readErr error

	// mu guards the fields below it.
	mu  sync.Mutex
	out io.Writer
	// unanswered has the requests in progress, each with its batch or with nil.
	unanswered map[jsonrpc.ID]*batch
}

// A batch collects the answers to an array of requests, which MCP allowed before version 2025-06-18.
type batch struct {
	answers []json.RawMessage
	missing int
}

func newConnection(in io.Reader, out io.Writer) *connection {
	return &connection{
		in:         bufio.NewReader(in),
		messages:   make(chan jsonrpc.Message),
		out:        out,
		unanswered: map[jsonrpc.ID]*batch{},
	}
}

// start begins reading. That needs a goroutine, because ctx must end a read and cannot interrupt stdin.
func (c *connection) start(ctx context.Context) {
	go func() {
		c.readErr = c.readLines(ctx)
		close(c.messages)
	}()
}

func (c *connection) readLines(ctx context.Context) error {
	for {
		line, err := readLine(c.in)
		if err != nil {
			return err
		}
		messages, err := c.accept(line)
		if err != nil {
			return err
		}
		for _, message := range messages {
			select {
			case c.messages <- message:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// accept returns the messages on a line, or else answers the line with a JSON-RPC error. It fails only if that answer
// cannot be written.
func (c *connection) accept(l line) ([]jsonrpc.Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := bytes.TrimSpace(l.text)
	if l.isTooLong {
		cause := fmt.Sprintf("the request is larger than the limit of %d MiB", maxLineSize>>20)
		return nil, c.writeLine(refusal(l.outline.id(), jsonrpc.CodeInvalidRequest, cause))
	}
	if len(text) == 0 {
		return nil, nil
	}
	if !json.Valid(text) {
		const cause = "the line is not valid JSON; send each request on one line"
		return nil, c.writeLine(refusal(l.outline.id(), jsonrpc.CodeParseError, cause))
	}
	var items []json.RawMessage
	if err := json.Unmarshal(text, &items); err == nil && len(items) > 0 {
		return c.acceptBatch(items)
	}
	message, refused := c.decode(text, nil)
	if refused != nil {
		return nil, c.writeLine(refused)
	}
	return []jsonrpc.Message{message}, nil
}

func (c *connection) acceptBatch(items []json.RawMessage) ([]jsonrpc.Message, error) {
	const maxItems = 1000
	if len(items) > maxItems {
		cause := fmt.Sprintf("the batch has more than %d messages", maxItems)
		return nil, c.writeLine(refusal(nil, jsonrpc.CodeInvalidRequest, cause))
	}
	var messages []jsonrpc.Message
	b := new(batch)
	for _, item := range items {
		message, refused := c.decode(item, b)
		if refused != nil {
			b.answers = append(b.answers, refused)
		} else {
			messages = append(messages, message)
		}
	}
	return messages, c.writeIfComplete(b)
}

// decode returns either a message or the answer that refuses it. b is nil outside a batch.
func (c *connection) decode(text []byte, b *batch) (jsonrpc.Message, json.RawMessage) {
	message, err := jsonrpc.DecodeMessage(text)
	if err != nil {
		const cause = `the request is not a JSON-RPC message with "jsonrpc":"2.0" and a method`
		return nil, refusal(idOf(text), jsonrpc.CodeInvalidRequest, cause)
	}
	request, isRequest := message.(*jsonrpc.Request)
	if !isRequest || !request.IsCall() {
		return message, nil
	}
	if _, isInUse := c.unanswered[request.ID]; isInUse {
		// With that id the client would take the refusal for the answer to its first request.
		return nil, refusal(nil, jsonrpc.CodeInvalidRequest, "the id is that of a request which is still in progress")
	}
	c.unanswered[request.ID] = b
	if b != nil {
		b.missing++
	}
	return message, nil
}

// refusal returns an error response. The SDK cannot encode one whose id is null, as JSON-RPC wants if it is unknown.
func refusal(id json.RawMessage, code int64, cause string) json.RawMessage {
	type response struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   jsonrpc.Error   `json:"error"`
	}
	return encode(response{"2.0", id, jsonrpc.Error{Code: code, Message: cause}})
}

func (c *connection) read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, isOpen := <-c.messages:
		if !isOpen {
			return nil, c.readErr
		}
		return message, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *connection) write(message jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		return c.writeLine(text)
	}
	b := c.unanswered[response.ID]
	delete(c.unanswered, response.ID)
	if b == nil {
		return c.writeLine(text)
	}
	b.answers = append(b.answers, text)
	b.missing--
	return c.writeIfComplete(b)
}

func (c *connection) writeIfComplete(b *batch) error {
	if b.missing > 0 || len(b.answers) == 0 {
		return nil
	}
	return c.writeLine(encode(b.answers))
}

func (c *connection) writeLine(text []byte) error {
	_, err := c.out.Write(append(text, '\n'))
	return err
}
