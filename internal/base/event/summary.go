package event

// A Summary is what a command did during a run, and what it was refused. Its paths are absolute.
type Summary struct {
	Programs    []string     `json:"programs"`
	Connections []Connection `json:"connections"`
	Written     []string     `json:"written"`
	Renamed     []Rename     `json:"renamed"`
	Removed     []string     `json:"removed"`
	Denials     []Denial     `json:"denials"`
	// LeftOut counts, under the JSON name of each list that is full, the items that did not fit.
	// Under "unobserved" it counts the system calls whose arguments could not be read.
	LeftOut map[string]int `json:"left_out"`
}

// Map returns a copy of the summary, with change applied to every stored text that a command can influence.
// No list in the copy is nil.
func (s Summary) Map(change func(string) string) Summary {
	s.Programs = mapSlice(s.Programs, change)
	s.Written = mapSlice(s.Written, change)
	s.Removed = mapSlice(s.Removed, change)
	s.Renamed = mapSlice(s.Renamed, func(r Rename) Rename {
		return Rename{From: change(r.From), To: change(r.To)}
	})
	s.Connections = mapSlice(s.Connections, func(c Connection) Connection {
		c.Target = change(c.Target)
		c.Host = change(c.Host)
		c.Error = change(c.Error)
		return c
	})
	s.Denials = mapSlice(s.Denials, func(d Denial) Denial { return d.Map(change) })
	return s
}

// Map is like [Summary.Map].
func (d Denial) Map(change func(string) string) Denial {
	d.Target = change(d.Target)
	d.Program = change(d.Program)
	d.Fix = change(d.Fix)
	d.FixOnceCreated = change(d.FixOnceCreated)
	d.Detail = change(d.Detail)
	return d
}

func mapSlice[T any](items []T, change func(T) T) []T {
	changed := make([]T, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
