package audit

import (
	"encoding/json"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// A tail is the end of the log as its files show it. After a crash or an edit, that differs from the stored head.
type tail struct {
	head
	// brokenLines counts the lines after the last intact entry.
	brokenLines int
	// isEdited is set if one of those is valid JSON. A crash leaves only the first part of a line, which never is.
	isEdited bool
	// lacksNewline is set if the very last line has none.
	lacksNewline bool
}

// advance moves t past a line, and returns its entry if it is intact.
func (t *tail) advance(l line) (entry chainedEntry, isIntact bool) {
	t.lacksNewline = !l.hasNewline
	entry, isIntact = l.parse()
	if !isIntact {
		t.brokenLines++
		t.isEdited = t.isEdited || json.Valid(l.text)
		return entry, false
	}
	t.link = link{entry.Seq, entry.hash}
	t.brokenLines = 0
	t.isEdited = false
	return entry, true
}

// advanceOverFile moves t to the end of one of the log's files.
func (t *tail) advanceOverFile(dir string, number int) error {
	file, err := hostfs.Open(fileName(dir, number))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	t.file = number
	t.size = info.Size()
	return eachLine(file, func(l line) error {
		t.advance(l)
		return nil
	})
}

// fits reports whether the log ends where the stored head says, or a crash explains the difference.
func (t *tail) fits(stored head) bool {
	// cordon was killed after it had written a line, and before it could write the head.
	headIsBehind := t.seq > stored.seq
	// The power failed when the head had reached the disk, and only a part of the line had.
	headIsAhead := t.seq == stored.seq-1 && t.brokenLines > 0 && t.lacksNewline
	return !t.isEdited && (t.link == stored.link || headIsBehind || headIsAhead)
}

// findTail returns the place where the next entry goes, and the entry to which it is chained.
func findTail(dir string, stored head) (tail, error) {
	if isCurrent(dir, stored) {
		return tail{head: stored}, nil
	}
	numbers, err := fileNumbers(dir)
	if err != nil {
		return tail{}, err
	}
	end := tail{head: head{file: max(stored.file, 1)}}
	// Read the last two files, as the last one may hold nothing but a broken line.
	for _, number := range numbers[max(len(numbers)-2, 0):] {
		if err := end.advanceOverFile(dir, number); err != nil {
			return tail{}, err
		}
	}
	if !end.fits(stored) {
		// Someone has changed the log. Go on from the stored head, and excuse no broken line, so that Verify still
		// finds the change afterwards.
		end.brokenLines = 0
		if stored.link != (link{}) {
			end.link = stored.link
		}
	}
	return end, nil
}

// isCurrent reports whether nothing has been written since the head was, which is the usual case.
func isCurrent(dir string, stored head) bool {
	var stat unix.Stat_t
	if stored.file == 0 || unix.Stat(fileName(dir, stored.file), &stat) != nil || stat.Size != stored.size {
		return false
	}
	// After a full file, a cordon may have begun the next one and then been killed.
	return stored.size < maxFileSize || unix.Access(fileName(dir, stored.file+1), unix.F_OK) != nil
}
