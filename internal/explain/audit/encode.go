package audit

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// encoding/json takes longer to learn a struct than cordon takes for the rest of
// an append. So entries are put together field by field, and a test holds the
// result to the structs' tags.

// fields are the members of a JSON object, each after a comma.
type fields struct {
	bytes.Buffer
	err error
}

func (s Start) fields() *fields {
	f := new(fields)
	value(f, "id", s.ID)
	f.time(s.Time)
	value(f, "user", s.User)
	f.number("uid", int64(s.UID))
	value(f, "dir", s.Dir)
	value(f, "workspace", s.Workspace)
	value(f, "session", s.Session)
	list(f, "argv", s.Argv)
	table(f, "labels", s.Labels)
	value(f, "policy_digest", s.Policy)
	value(f, "tier", s.Tier)
	if s.Review {
		f.raw("review", "true")
	}
	if s.Approval != nil {
		value(f, "approval", s.Approval)
	}
	if s.ArgvLeftOut > 0 {
		f.number("argv_left_out", int64(s.ArgvLeftOut))
	}
	return f
}

func (e End) fields(id string, now time.Time) *fields {
	f := new(fields)
	value(f, "id", id)
	f.time(now)
	f.number("exit_code", int64(e.ExitCode))
	value(f, "signal", e.Signal)
	value(f, "limit", e.Limit)
	f.number("duration_ms", e.DurationMS)
	f.number("cpu_ms", e.CPUMS)
	f.number("max_memory_bytes", e.MaxMemoryBytes)
	list(f, "not_enforced", e.NotEnforced)
	list(f, "programs", e.Programs)
	list(f, "connections", e.Connections)
	list(f, "written", e.Written)
	list(f, "renamed", e.Renamed)
	list(f, "removed", e.Removed)
	list(f, "denials", e.Denials)
	table(f, "left_out", e.LeftOut)
	if e.Error != "" {
		value(f, "error", e.Error)
	}
	return f
}

func (f *fields) raw(name, text string) { _, _ = f.WriteString(`,"` + name + `":` + text) }

func (f *fields) number(name string, n int64) { f.raw(name, strconv.FormatInt(n, 10)) }

func (f *fields) time(t time.Time) { f.raw("time", `"`+t.Format(time.RFC3339Nano)+`"`) }

func value[T any](f *fields, name string, v T) {
	f.raw(name, "")
	encoder := json.NewEncoder(f)
	encoder.SetEscapeHTML(false) // so that grep finds a script's > and &
	if err := encoder.Encode(v); err != nil {
		f.err = err
		return
	}
	f.Truncate(f.Len() - len("\n"))
}

func list[T comparable](f *fields, name string, items []T) {
	if len(items) == 0 {
		f.raw(name, "[]")
	} else {
		value(f, name, items)
	}
}

func table[T string | int](f *fields, name string, items map[string]T) {
	if len(items) == 0 {
		f.raw(name, "{}")
	} else {
		value(f, name, items)
	}
}
