package event

import (
	"hash/maphash"
	"slices"
)

// The bounds of a [List]. They keep a hostile command from filling the supervisor's memory or the log.
const (
	// MaxItems is how many items a list keeps.
	MaxItems = 1000
	// maxBytes bounds the sum of their sizes.
	maxBytes = 256 << 10
	// maxHashes is how many items a list recognises again. Beyond that, each repeat counts as one more left out.
	maxHashes = 50_000
)

var hashSeed = maphash.MakeSeed()

// A List holds distinct items in the order of their arrival, and counts those that do not fit.
// The zero value is an empty list.
type List[T comparable] struct {
	Items []T
	// LeftOut counts the distinct items that came when the list was full.
	LeftOut int

	bytes int
	// seen holds the hashes of the items that were added, whether or not they were kept.
	seen map[uint64]struct{}
}

// Has reports whether item was added before, even if it did not fit.
func (l *List[T]) Has(item T) bool {
	_, found := l.seen[maphash.Comparable(hashSeed, item)]
	return found
}

// Add adds an item of size bytes. It reports whether the item is new and was kept.
func (l *List[T]) Add(item T, size int) bool {
	hash := maphash.Comparable(hashSeed, item)
	if _, found := l.seen[hash]; found {
		return false
	}
	if l.seen == nil {
		l.seen = map[uint64]struct{}{}
	}
	if len(l.seen) < maxHashes {
		l.seen[hash] = struct{}{}
	}
	if len(l.Items) == MaxItems || l.bytes+size > maxBytes {
		l.LeftOut++
		return false
	}
	l.Items = append(l.Items, item)
	l.bytes += size
	return true
}

// Remove takes out an item that was kept. size must be the one with which it was added.
func (l *List[T]) Remove(item T, size int) {
	delete(l.seen, maphash.Comparable(hashSeed, item))
	l.Items = slices.DeleteFunc(l.Items, func(each T) bool { return each == item })
	l.bytes -= size
}

// All returns a copy of the items. It is never nil, so that an empty list is [] in JSON.
func (l *List[T]) All() []T { return append([]T{}, l.Items...) }
