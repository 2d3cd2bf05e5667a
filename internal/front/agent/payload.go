package agent

import (
	"cmp"
	"encoding/json"
	"io"
)

// A payload is the JSON that an agent sends to the hook. Agents differ in little but the names of the fields,
// so one type serves for all.
type payload struct {
	Event string `json:"hook_event_name"`
	// Session is the agent's id for the conversation. It has nothing to do with cordon's sessions.
	Session    string          `json:"session_id"`
	Transcript string          `json:"transcript_path"`
	Dir        string          `json:"cwd"`
	Roots      []string        `json:"workspace_roots"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	// PermissionMode says when Claude Code asks the user about a tool call.
	PermissionMode string `json:"permission_mode"`
	// ClaudeCall is the id of the tool call, by which it can be found in the transcript.
	ClaudeCall string `json:"tool_use_id"`
	// Directory has been added to Claude Code, and Source says how.
	Directory string `json:"directory"`
	Source    string `json:"source"`

	CopilotSession string          `json:"sessionId"`
	CopilotTool    string          `json:"toolName"`
	CopilotInput   json.RawMessage `json:"toolArgs"`
	CopilotReason  string          `json:"reason"`
	CopilotResult  json.RawMessage `json:"toolResult"`
	CopilotPrompt  *string         `json:"prompt"`
	// CopilotParent is set if CopilotSession is a subagent's, and is the id of whoever has started that.
	CopilotParent string `json:"parentAgentId"`

	// GeminiDetails describes the prompt that Gemini CLI is showing.
	GeminiDetails struct {
		Command string `json:"command"`
	} `json:"details"`

	CursorSession string `json:"conversation_id"`
	CursorFile    string `json:"file_path"`

	OpencodeShell string `json:"shell"`
}

func readPayload(from io.Reader) (*payload, error) {
	const maxSize = 64 << 20
	text, err := io.ReadAll(io.LimitReader(from, maxSize))
	if err != nil {
		return nil, err
	}
	p := new(payload)
	if err := json.Unmarshal(text, p); err != nil {
		return nil, err
	}
	// Copilot CLI does not name the event, so that is told from the fields that are present.
	if p.CopilotSession != "" && p.Event == "" {
		p.Tool, p.Input = p.CopilotTool, p.CopilotInput
		p.Event = p.copilotEvent()
	}
	return p, nil
}

func (p *payload) copilotEvent() string {
	switch {
	case p.CopilotTool != "" && p.CopilotResult != nil:
		return "postToolUse"
	case p.CopilotTool == "" && p.CopilotReason != "":
		return "sessionEnd"
	case p.CopilotTool == "" && p.CopilotPrompt != nil:
		return "userPromptSubmitted"
	}
	return "preToolUse"
}

func (p *payload) conversationID() string {
	return cmp.Or(p.CursorSession, p.Session, p.CopilotSession)
}
