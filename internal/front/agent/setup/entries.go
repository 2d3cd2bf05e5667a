package setup

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/shell"
	"cordon/internal/front/agent"
)

// An entry is one thing that "agent add" puts in an agent's settings.
type entry struct {
	kind entryKind
	path jsonfile.Path
	// value is JSON.
	value string
	// isOptional is set for an entry without which commands are confined all the same.
	isOptional bool
	// withoutServer is set for a hook of Codex's that calls the server which asks the user. It takes the place of
	// value if that server cannot be added.
	withoutServer string
}

// optional marks an entry whose absence does not fail "agent status".
func optional(e entry) entry {
	e.isOptional = true
	return e
}

type entryKind uint8

const (
	// hookEntry is appended to the list at its path. Its value is a [handler], or a [handlerGroup] with one.
	hookEntry entryKind = iota
	// shellEntry names cordon-shell. It displaces the user's own value, which "agent remove" restores.
	shellEntry
	// exclusiveShellEntry names cordon-shell too, but "agent add" fails if the user has a value of their own.
	exclusiveShellEntry
	// formatEntry is a key that the file's format requires, such as its version.
	formatEntry
)

// A handler declares a hook in an agent's settings. It has the fields of all agents, and each uses some.
type handler struct {
	Type       string `json:"type,omitempty"`
	Name       string `json:"name,omitempty"`
	Command    string `json:"command,omitempty"`
	Bash       string `json:"bash,omitempty"`
	Timeout    int    `json:"timeout,omitempty"`
	TimeoutSec int    `json:"timeoutSec,omitempty"`
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitempty"`
	// These are for a hook that calls a tool of an MCP server.
	Server string          `json:"server,omitempty"`
	Tool   string          `json:"tool,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
}

// A handlerGroup holds the hooks for the tools whose names match.
type handlerGroup struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

// hookTimeoutSeconds is far longer than the hook allows itself, because some agents go on after a timeout.
const hookTimeoutSeconds = 30

func newHookEntry[T handler | handlerGroup](event string, value T) entry {
	return entry{kind: hookEntry, path: jsonfile.Path{"hooks", event}, value: jsonfile.Encode(value)}
}

func versionEntry() entry {
	return entry{kind: formatEntry, path: jsonfile.Path{"version"}, value: "1"}
}

// isIn reports whether a file has the entry exactly as "agent add" writes it.
func (e entry) isIn(file *jsonfile.File) bool {
	value := jsonfile.Canonical(e.value)
	if e.kind != hookEntry {
		return file.Get(e.path) == value
	}
	return slices.ContainsFunc(file.Keys(e.path), func(index string) bool {
		return file.Get(e.path.With(index)) == value
	})
}

// ownHandlers returns the paths of cordon's handlers in a list of handlers or groups.
func (a *Agent) ownHandlers(file *jsonfile.File, list jsonfile.Path) (found []jsonfile.Path) {
	for _, index := range file.Keys(list) {
		item := list.With(index)
		for _, field := range []string{"command", "bash"} {
			if a.callsAnyCordon(file.Text(item.With(field))) {
				found = append(found, item)
			}
		}
		if file.Text(item.With("server")) == agent.AskServerName {
			found = append(found, item)
		}
		found = append(found, a.ownHandlers(file, item.With("hooks"))...)
	}
	return found
}

// callsAnyCordon reports whether a command line is a [agent.Agent.HookCommand], even of a binary that has since been moved.
func (a *Agent) callsAnyCordon(commandLine string) bool {
	word, isHook := strings.CutSuffix(commandLine, " hook "+a.Name)
	program := shell.UnquotePortable(word)
	if !isHook || shell.QuotePortable(program) != word {
		return false
	}
	return program == a.Binary || strings.Contains(program, "cordon")
}

// addEntries puts cordon's entries into the settings, in memory. It returns notes for the user.
func (in *installation) addEntries() (notes []string, err error) {
	for _, e := range in.adapter.entries(in.Agent) {
		if e.withoutServer != "" && !in.canAddCodexServer() {
			e.value = e.withoutServer
		}
		if e.isIn(in.after) {
			continue
		}
		// An earlier "agent add" may have written the entry differently, or for a binary elsewhere.
		if err := in.removeEntry(e); err != nil {
			return nil, err
		}
		usersValue := in.after.Get(e.path)
		switch {
		case usersValue == "" || e.kind == hookEntry:
		case e.kind == shellEntry:
			in.receipt.Displaced[e.path.String()] = usersValue
			notes = append(notes, fmt.Sprintf(
				"%s was %s; commands now run in $SHELL if that is bash or zsh, and otherwise in bash", e.path, usersValue))
		default:
			return nil, fmt.Errorf("%s is already %s, and cordon needs %s there", e.path, usersValue, e.value)
		}
		if err := in.insertEntry(e); err != nil {
			return nil, err
		}
	}
	return notes, nil
}

// insertEntry sets an entry, and creates the objects and the list that hold it. The receipt records those.
func (in *installation) insertEntry(e entry) error {
	path := e.path
	if e.kind == hookEntry {
		path = path.With(strconv.Itoa(len(in.after.Keys(path))))
	}
	for depth := 1; depth < len(path); depth++ {
		container := path[:depth]
		if in.after.Get(container) != "" {
			continue
		}
		empty := "{}"
		if depth == len(e.path) {
			empty = "[]" // This is the list of a hookEntry.
		}
		if err := in.after.Set(container, empty); err != nil {
			return err
		}
		in.receipt.Added = append(in.receipt.Added, container)
	}
	if e.kind == formatEntry {
		in.receipt.Added = append(in.receipt.Added, path)
	}
	return in.after.Set(path, e.value)
}

// removeEntries takes cordon's entries out of the settings, in memory.
func (in *installation) removeEntries() error {
	for _, e := range in.adapter.entries(in.Agent) {
		if err := in.removeEntry(e); err != nil {
			return err
		}
	}
	in.removeUnusedContainers()
	return nil
}

func (in *installation) removeEntry(e entry) error {
	if e.kind == hookEntry {
		in.removeOwnHandlers(e.path)
		return nil
	}
	namesCordonShell := agent.OfShell(in.after.Text(e.path)) == in.Name
	if e.kind == formatEntry || !namesCordonShell {
		return nil
	}
	if usersValue, wasDisplaced := in.receipt.Displaced[e.path.String()]; wasDisplaced {
		return in.after.Set(e.path, usersValue)
	}
	in.after.Remove(e.path)
	return nil
}

func (in *installation) removeOwnHandlers(list jsonfile.Path) {
	// The last goes first, so that the indexes of the others stay valid.
	for _, path := range slices.Backward(in.ownHandlers(in.after, list)) {
		isInGroup := len(path) > len(list)+1
		if isInGroup && len(in.after.Keys(path[:len(path)-1])) == 1 {
			path = path[:len(list)+1] // The group has no other handler, so it goes too.
		}
		in.after.Remove(path)
	}
}

// removeUnusedContainers removes the objects and lists that "agent add" has created, unless the user has since put
// something in them. A formatEntry stays if any of them does, because the file then still needs it.
func (in *installation) removeUnusedContainers() {
	isAnyKept := false
	for _, path := range slices.Backward(in.receipt.Added) {
		value := in.after.Get(path)
		isEmpty := value == "{}" || value == "[]"
		isFormatEntry := in.after.Keys(path) == nil
		if isEmpty || isFormatEntry && !isAnyKept {
			in.after.Remove(path)
		} else {
			isAnyKept = true
		}
	}
}
