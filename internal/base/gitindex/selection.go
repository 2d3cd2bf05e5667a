package gitindex

import (
	"slices"
	"strings"
)

// A selection picks the names that are at or beneath some paths. It must be asked in the order of an index, and then
// needs about one comparison for each name, however many paths there are.
type selection struct {
	// spans are those that have not been passed yet, ordered by their starts.
	spans []span
}

// A span holds the names from start up to, but not including, end.
type span struct{ start, end string }

func selectPaths(paths []string) *selection {
	spans := make([]span, 0, 2*len(paths))
	for _, path := range paths {
		path = strings.TrimSuffix(path, "/")
		if path == "" || path == "." {
			spans = append(spans, span{"", strings.Repeat("\xff", maxEntrySize+1)})
			continue
		}
		// Names such as a.txt lie between a and a/b. The character after the slash is 0.
		spans = append(spans, span{path, path + "\x00"}, span{path + "/", path + "0"})
	}
	slices.SortFunc(spans, func(a, b span) int { return strings.Compare(a.start, b.start) })
	return &selection{spans}
}

func (s *selection) has(name []byte) bool {
	for len(s.spans) > 0 && string(name) >= s.spans[0].start {
		if string(name) < s.spans[0].end {
			return true
		}
		s.spans = s.spans[1:]
	}
	return false
}

// isPassed reports whether no later name can be selected.
func (s *selection) isPassed() bool { return len(s.spans) == 0 }

// at returns the entries that are at or beneath paths.
func (x *index) at(paths []string) (found []*record) {
	wanted := selectPaths(paths)
	for i := range x.records {
		if wanted.has(x.records[i].name) {
			found = append(found, &x.records[i])
		}
	}
	return found
}
