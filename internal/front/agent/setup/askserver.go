package setup

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
	"cordon/internal/front/agent/codexconfig"
)

// claudeStateFile is the file in which Claude Code keeps the user's MCP servers, among much else.
const claudeStateFile = ".claude.json"

// A serverEntry declares the MCP server that asks the user. Without it cordon confines just as well, so a
// file that cannot be edited is worth a note, and no error.
type serverEntry struct {
	file string
	path jsonfile.Path
	// value is a JSON object.
	value string
}

// serverArguments returns, as JSON, the arguments with which cordon is that server.
func (a *Agent) serverArguments() string {
	return jsonfile.Encode([]string{"hook", a.Name, agent.AskWord})
}

// serverEntry returns the entry for a project or, if project is "", for the user. Not every agent takes one.
func (a *Agent) serverEntry(project string) (e serverEntry, isTaken bool) {
	program := `"command":` + jsonfile.Encode(a.Binary) + `,"args":` + a.serverArguments()
	e.path = jsonfile.Path{"mcpServers", agent.AskServerName}
	switch a.Name {
	case claudeName:
		e.file = filepath.Join(cmp.Or(a.Getenv("CLAUDE_CONFIG_DIR"), a.Home), claudeStateFile)
		e.value = `{"type":"stdio",` + program + "}"
		if project != "" {
			// The project's .mcp.json would need an approval, and Copilot CLI reads it too.
			e.path = jsonfile.Path{"projects", project}.With(e.path...)
		}
	case codexName:
		// Unless it is required, the server starts only when one of its tools is used. Codex passes it few variables.
		e.file = a.codexConfigFor(project)
		e.path = jsonfile.Path{codexconfig.ServersKey, agent.AskServerName}
		e.value = "{" + program +
			`,"required":true,"env_vars":["XDG_STATE_HOME","XDG_CONFIG_HOME","XDG_CACHE_HOME","CODEX_HOME"]}`
	case "copilot":
		e.file = a.OwnDir() + "/mcp-config.json"
		e.value = `{"type":"local",` + program + `,"tools":["*"]}`
		if project != "" {
			e.file = project + "/.github/mcp.json"
		}
	}
	return e, e.file != ""
}

// isIn reports whether a file has all that "agent add" writes. The user may have added more.
func (e serverEntry) isIn(file *jsonfile.File) bool {
	wanted, err := jsonfile.Parse(e.value)
	return err == nil && !slices.ContainsFunc(wanted.Keys(nil), func(key string) bool {
		return file.Get(e.path.With(key)) != wanted.Get(jsonfile.Path{key})
	})
}

// plan says what must be done to a file: whether an entry of cordon's is to go, and whether this one is to come.
func (e serverEntry) plan(in *installation, file *jsonfile.File) (removes, adds bool, err error) {
	exists := file.Get(e.path) != ""
	isCordons := file.Get(e.path.With("args")) == in.serverArguments()
	switch {
	case !in.isAdding:
		return isCordons, false, nil
	case exists && !isCordons:
		return false, false, errors.New("it has another server named " + agent.AskServerName)
	}
	return exists && !e.isIn(file), !e.isIn(file), nil
}

func (in *installation) noteServerError(path string, err error) {
	effect := "so it may still name the server " + agent.AskServerName
	if in.isAdding {
		effect = "so cordon cannot ask you in the conversation"
	}
	in.notes = append(in.notes, fmt.Sprintf("%v; %s", in.leftAloneError(path, err), effect))
}

// updateCodexServer adds the entry to a config.toml, or removes it.
func (in *installation) updateCodexServer(config *codexconfig.Config, path string) error {
	e, isTaken := in.serverEntry(in.project)
	if !isTaken {
		return nil
	}
	removes, adds, err := e.plan(in, config.Values())
	if removes || adds {
		err = in.checkWritable(path)
	}
	if removes && err == nil {
		err = config.RemoveServer(agent.AskServerName)
	}
	if adds && err == nil {
		err = config.AddServer(agent.AskServerName, e.value)
	}
	return err
}

// canAddCodexServer reports whether [installation.updateCodexServer] will succeed.
func (in *installation) canAddCodexServer() bool {
	path := in.codexConfigFor(in.project)
	config, err := readCodexConfig(path)
	return err == nil && in.updateCodexServer(config, path) == nil
}

// serverChanges returns the change that adds the entry to a JSON file, or removes it.
func (in *installation) serverChanges() []fileChange {
	e, isTaken := in.serverEntry(in.project)
	if !isTaken || in.Name == codexName {
		return nil
	}
	changes, err := in.editServers(e)
	if err == nil && changes != nil {
		err = in.checkWritable(e.file)
	}
	if err != nil {
		in.noteServerError(e.file, err)
		return nil
	}
	return changes
}

func (in *installation) editServers(e serverEntry) ([]fileChange, error) {
	file, err := agent.ReadJSON(e.file)
	if err != nil {
		return nil, err
	}
	removes, adds, err := e.plan(in, file)
	if err != nil || !removes && !adds {
		return nil, err
	}
	if !adds {
		file.Remove(e.path)
		for _, container := range slices.Backward(in.receipt.AddedForServer) {
			if file.Get(container) == "{}" {
				file.Remove(container)
			}
		}
		return []fileChange{in.jsonChange(e.file, file)}, nil
	}
	for depth := 1; depth < len(e.path); depth++ {
		if container := e.path[:depth]; file.Get(container) == "" {
			if err := file.Set(container, "{}"); err != nil {
				return nil, err
			}
			in.receipt.AddedForServer = append(in.receipt.AddedForServer, container)
		}
	}
	if err := file.Set(e.path, e.value); err != nil {
		return nil, err
	}
	return []fileChange{in.jsonChange(e.file, file)}, nil
}

// checkServer is the part of "agent status" that looks for the server.
func (in *inspection) checkServer() {
	for _, project := range []string{"", in.project} {
		e, isTaken := in.serverEntry(project)
		if !isTaken {
			return
		}
		file, err := agent.ReadSettings(e.file)
		if err != nil || !e.isIn(file) {
			continue
		}
		if file.Text(e.path.With("enabled")) == "false" || in.disablesServer(file) {
			in.advise("asking", in.Title()+"'s settings switch the server "+agent.AskServerName+
				" off, so cordon cannot ask you in the conversation", "switch it on with /mcp")
		} else {
			in.pass("asking", in.Short(e.file))
		}
		return
	}
	in.advise("asking", "cordon cannot ask you in the conversation, as the server "+agent.AskServerName+
		" is missing or changed", in.addRemedy(in.isProjects))
}

// disablesServer reports whether the file of servers, or one of the settings, lists the server as switched off.
func (in *inspection) disablesServer(servers *jsonfile.File) bool {
	const key = "disabledMcpServers"
	inSettings, _ := in.setting(jsonfile.Path{key})
	lists := inSettings + servers.Get(jsonfile.Path{"projects", in.project, key})
	return strings.Contains(lists, jsonfile.Encode(agent.AskServerName))
}
