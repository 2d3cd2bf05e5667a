package survey

import (
	"fmt"

	"cordon/internal/base/hostfs"
)

// The limits of one survey. What lies in a directory that is not entered does not count.
const (
	MaxDirs    = 100_000
	MaxEntries = 2_000_000
	MaxMatches = 100_000
)

// A TooLargeError says that a project has passed one of the limits.
type TooLargeError struct {
	Limit int
	// What is what there are too many of, in the plural and worded for people.
	What string
	// Largest is the absolute path of the directory that is most worth pruning, among those seen before the limit
	// was passed. It is the root if the root itself holds more than any directory in it.
	Largest string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the project has more than %d %s, many of them in %s", e.Limit, e.What, e.Largest)
}

type size struct{ dirs, entries, matches int }

// size counts only what is directly in d.
func (d *dir) size() size {
	return size{dirs: len(d.subdirs), entries: d.entries, matches: len(d.matches)}
}

func (s size) plus(other size) size {
	return size{dirs: s.dirs + other.dirs, entries: s.entries + other.entries, matches: s.matches + other.matches}
}

func (s size) exceeds(limit size) bool {
	return s.dirs > limit.dirs || s.entries > limit.entries || s.matches > limit.matches
}

func (w *walk) tooLarge() error {
	what, measure := "files", func(s size) int { return s.entries }
	switch {
	case w.seen.dirs > w.limit.dirs:
		what, measure = "directories", func(s size) int { return s.dirs }
	case w.seen.matches > w.limit.matches:
		what, measure = "files that need checking", func(s size) int { return s.matches }
	}
	err := &TooLargeError{Limit: measure(w.limit), What: what, Largest: w.root}
	heaviest := 0
	for i := range w.result.tree.subdirs {
		if weight, path := weigh(&w.result.tree.subdirs[i], measure); weight > heaviest {
			heaviest, err.Largest = weight, hostfs.Join(w.root, path)
		}
	}
	if heaviest < measure(w.result.tree.size()) {
		err.Largest = w.root
	}
	return err
}

// weigh measures d and all beneath it. It also returns the path, starting with d's name, of the deepest directory
// that has nearly all of that weight, because pruning should leave out no more than it must.
func weigh(d *dir, measure func(size) int) (weight int, path string) {
	weight = measure(d.size())
	heaviest, heaviestPath := 0, ""
	for i := range d.subdirs {
		subWeight, subPath := weigh(&d.subdirs[i], measure)
		weight += subWeight
		if subWeight > heaviest {
			heaviest, heaviestPath = subWeight, subPath
		}
	}
	if heaviest > weight*3/4 {
		return weight, d.name + "/" + heaviestPath
	}
	return weight, d.name
}
