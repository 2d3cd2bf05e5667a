package event

// A Summary is what a run came to. Paths are absolute.
type Summary struct {
	Programs    []string     `json:"programs"`
	Connections []Connection `json:"connections"`
	Written     []string     `json:"written"`
	Renamed     []Rename     `json:"renamed"`
	Removed     []string     `json:"removed"`
	Denials     []Denial     `json:"denials"`
	// LeftOut counts, under the name of each list that is full, what did not fit.
	// Under "unobserved" it counts the calls that could not be read.
	LeftOut map[string]int `json:"left_out"`
}

// Map returns the summary with change applied to every text that a command has a say in.
func (s Summary) Map(change func(string) string) Summary {
	each := func(text *string) { *text = change(*text) }
	s.Programs, s.Written, s.Removed = mapped(s.Programs, each), mapped(s.Written, each), mapped(s.Removed, each)
	s.Renamed = mapped(s.Renamed, func(r *Rename) { each(&r.From); each(&r.To) })
	s.Connections = mapped(s.Connections, func(c *Connection) { each(&c.Target); each(&c.Host); each(&c.Error) })
	s.Denials = mapped(s.Denials, func(d *Denial) { each(&d.Target); each(&d.Program); each(&d.Fix); each(&d.Detail) })
	return s
}

func mapped[T comparable](items []T, change func(*T)) []T {
	items = append([]T{}, items...)
	for i := range items {
		change(&items[i])
	}
	return items
}
