package ledger

import (
	"hash/maphash"
	"slices"
)

// The bounds of each list.
const (
	maxItems = 1000
	maxBytes = 256 << 10
	// Past this many, an item that is left out twice counts twice.
	maxRemembered = 50_000
)

var seed = maphash.MakeSeed()

// A list holds distinct items in the order of their arrival, and counts those that do not fit.
type list[T comparable] struct {
	items   []T
	bytes   int
	seen    map[uint64]struct{}
	leftOut int
}

func (l *list[T]) has(item T) bool {
	_, found := l.seen[maphash.Comparable(seed, item)]
	return found
}

// add takes an item of size bytes, and reports whether it is new and was kept.
func (l *list[T]) add(item T, size int) bool {
	hash := maphash.Comparable(seed, item)
	if _, found := l.seen[hash]; found {
		return false
	}
	if l.seen == nil {
		l.seen = map[uint64]struct{}{}
	}
	if len(l.seen) < maxRemembered {
		l.seen[hash] = struct{}{}
	}
	if len(l.items) == maxItems || l.bytes+size > maxBytes {
		l.leftOut++
		return false
	}
	l.items, l.bytes = append(l.items, item), l.bytes+size
	return true
}

func (l *list[T]) all() []T { return append([]T{}, l.items...) }

// remove takes back an item that was kept.
func (l *list[T]) remove(item T, size int) {
	delete(l.seen, maphash.Comparable(seed, item))
	l.items, l.bytes = slices.DeleteFunc(l.items, func(each T) bool { return each == item }), l.bytes-size
}
