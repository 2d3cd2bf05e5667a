package codexconfig

import (
	"errors"
	"strings"

	"cordon/internal/base/jsonfile"
)

// ServersKey is the table of Codex's MCP servers.
const ServersKey = "mcp_servers"

var errServersKey = errors.New("cordon cannot edit " + ServersKey +
	" as it is written there; give each server a [table] of its own")

// AddServer declares an MCP server that the file does not have. name must be a bare key.
// Each member of the JSON object is a string, a boolean or a list of strings, which JSON and TOML write alike.
func (c *Config) AddServer(name, object string) error {
	members, err := jsonfile.Parse(object)
	if err != nil {
		return err
	}
	key := jsonfile.Path{ServersKey, name}
	lines := []string{"[" + key.String() + "]"}
	for _, member := range members.Keys(nil) {
		lines = append(lines, member+" = "+members.Get(jsonfile.Path{member}))
	}
	hasServer := func(edited *Config) bool { return edited.values.Get(key) == members.Get(nil) }
	if c.hasInlineTable(ServersKey) || !c.accept(withTable(c.text, c.newline(), lines...), key, hasServer) {
		return errServersKey
	}
	return nil
}

// RemoveServer removes an MCP server, with the tables beneath its own.
func (c *Config) RemoveServer(name string) error {
	key := jsonfile.Path{ServersKey, name}
	text := withoutTable(c.text, "["+key.String()+"]")
	beneath := "[" + key.String() + "."
	for range strings.Count(text, beneath) {
		text = withoutTable(text, beneath)
	}
	if !c.accept(text, key, func(edited *Config) bool { return edited.values.Get(key) == "" }) {
		return errServersKey
	}
	return nil
}
