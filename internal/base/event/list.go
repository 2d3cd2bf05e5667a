package event

import (
	"hash/maphash"
	"slices"
)

// The bounds of each list.
const (
	MaxItems = 1000
	maxBytes = 256 << 10
	// Past this many, an item that is left out twice counts twice.
	maxRemembered = 50_000
)

var seed = maphash.MakeSeed()

// A List holds distinct items in the order of their arrival, and counts those that do not fit.
type List[T comparable] struct {
	Items   []T
	bytes   int
	seen    map[uint64]struct{}
	LeftOut int
}

func (l *List[T]) Has(item T) bool {
	_, found := l.seen[maphash.Comparable(seed, item)]
	return found
}

// Add takes an item of size bytes, and reports whether it is new and was kept.
func (l *List[T]) Add(item T, size int) bool {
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
	if len(l.Items) == MaxItems || l.bytes+size > maxBytes {
		l.LeftOut++
		return false
	}
	l.Items, l.bytes = append(l.Items, item), l.bytes+size
	return true
}

func (l *List[T]) All() []T { return append([]T{}, l.Items...) }

// Remove takes back an item that was kept.
func (l *List[T]) Remove(item T, size int) {
	delete(l.seen, maphash.Comparable(seed, item))
	l.Items, l.bytes = slices.DeleteFunc(l.Items, func(each T) bool { return each == item }), l.bytes-size
}
