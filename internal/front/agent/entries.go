package agent

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/jsonfile"
)

// An entry is one thing that add puts in an agent's settings.
type entry struct {
	at jsonfile.Path
	// value is JSON.
	value string
	kind  entryKind
}

type entryKind uint8

const (
	// hookEntry is added to the list at its path. It is a handler, or a group with one.
	hookEntry entryKind = iota
	// shellEntry names cordon-shell, and displaces the user's value until remove.
	shellEntry
	// soleShellEntry is one that must not displace anything.
	soleShellEntry
	// formatEntry is needed by the file's format.
	formatEntry
)

// A handler is a hook, in the fields of whichever agent.
type handler struct {
	Type       string `json:"type,omitempty"`
	Name       string `json:"name,omitempty"`
	Command    string `json:"command,omitempty"`
	Bash       string `json:"bash,omitempty"`
	Timeout    int    `json:"timeout,omitempty"`
	TimeoutSec int    `json:"timeoutSec,omitempty"`
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitempty"`
}

type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

// hookTimeout is in seconds, and far more than the hook gives itself.
const hookTimeout = 30

func hook[T handler | group](event string, value T) entry {
	return entry{at: jsonfile.Path{"hooks", event}, value: jsonfile.Encode(value)}
}

// ownHandlers finds cordon's in a list of hooks, wherever its binary was.
func (a *Agent) ownHandlers(file *jsonfile.File, list jsonfile.Path) (found []jsonfile.Path) {
	for _, i := range file.Keys(list) {
		at := list.With(i)
		for _, field := range []string{"command", "bash"} {
			program, isHook := strings.CutSuffix(file.Text(at.With(field)), " hook "+a.Name)
			if path := unquote(program); isHook && quote(path) == program && (path == a.cordon || strings.Contains(path, "cordon")) {
				found = append(found, at)
			}
		}
		found = append(found, a.ownHandlers(file, at.With("hooks"))...)
	}
	return found
}

// placeOf returns where a file has an entry just as add writes it, or nil.
func placeOf(file *jsonfile.File, e entry) jsonfile.Path {
	places := []jsonfile.Path{e.at}
	if e.kind == hookEntry {
		places = nil
		for _, i := range file.Keys(e.at) {
			places = append(places, e.at.With(i))
		}
	}
	if at := slices.IndexFunc(places, func(p jsonfile.Path) bool { return file.Get(p) == jsonfile.Canonical(e.value) }); at >= 0 {
		return places[at]
	}
	return nil
}

// edit changes the settings, in memory.
func (in *installation) edit() (notes []string, err error) {
	for _, e := range in.entries(in.Agent) {
		if in.adding && placeOf(in.after, e) != nil {
			continue
		}
		if err := in.takeOut(e); err != nil {
			return nil, err
		}
		if !in.adding {
			continue
		}
		if theirs := in.after.Get(e.at); theirs != "" && e.kind == shellEntry {
			in.receipt.Displaced[e.at.String()] = theirs
			notes = append(notes, fmt.Sprintf("%s was %s; commands now run in $SHELL if that is bash or zsh, and otherwise in bash", e.at, theirs))
		} else if theirs != "" && e.kind != hookEntry {
			return nil, fmt.Errorf("%s is already %s, and cordon needs %s there", e.at, theirs, e.value)
		}
		if err := in.putIn(e); err != nil {
			return nil, err
		}
	}
	if !in.adding {
		in.tidy()
	}
	return notes, nil
}

func (in *installation) putIn(e entry) error {
	at := e.at
	if e.kind == hookEntry {
		at = at.With(strconv.Itoa(len(in.after.Keys(at))))
	}
	for depth := 1; depth <= len(at); depth++ {
		way, value := at[:depth], "{}"
		switch {
		case depth == len(at):
			value = e.value
		case in.after.Get(way) != "":
			continue
		case depth == len(e.at):
			value = "[]"
		}
		if err := in.after.Set(way, value); err != nil {
			return err
		}
		if depth < len(at) || e.kind == formatEntry {
			in.receipt.Added = append(in.receipt.Added, way)
		}
	}
	return nil
}

func (in *installation) takeOut(e entry) error {
	switch theirs, displaced := in.receipt.Displaced[e.at.String()]; {
	case e.kind == hookEntry:
		for _, at := range slices.Backward(in.ownHandlers(in.after, e.at)) {
			if len(at) > len(e.at)+1 && len(in.after.Keys(at[:len(at)-1])) == 1 {
				at = at[:len(e.at)+1] // the group has no other
			}
			in.after.Remove(at)
		}
	case e.kind == formatEntry || OfShell(in.after.Text(e.at)) != in.Name:
	case displaced:
		return in.after.Set(e.at, theirs)
	default:
		in.after.Remove(e.at)
	}
	return nil
}

// tidy removes what add has made to hold its entries, unless that has since got other uses.
func (in *installation) tidy() {
	isInUse := false
	for _, at := range slices.Backward(in.receipt.Added) {
		isFormat := in.after.Keys(at) == nil && !isInUse
		if value := in.after.Get(at); value == "{}" || value == "[]" || isFormat {
			in.after.Remove(at)
		} else {
			isInUse = true
		}
	}
}
