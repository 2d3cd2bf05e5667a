package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
)

// A snapshot is the log as it was at one moment. Runs go on appending meanwhile.
type snapshot struct {
	dir      string
	head     head
	numbers  []int
	lastSize int64
}

func takeSnapshot(dir string) (s snapshot, err error) {
	s.dir = dir
	// A log on a read-only or full disk can be read without taking a turn.
	if endTurn, err := proc.LockFile(dir + turnFile); err == nil {
		defer endTurn()
	}
	fd, err := open(dir+headFile, unix.O_RDONLY)
	if err == nil {
		defer unix.Close(fd)
		if err = lock(fd, unix.LOCK_SH); err == nil {
			s.head, err = readHead(fd)
		}
	}
	if err := ignoring(fs.ErrNotExist, err); err != nil {
		return s, err
	}
	if s.numbers, err = fileNumbers(dir); err != nil || len(s.numbers) == 0 {
		return s, err
	}
	var stat unix.Stat_t
	err = unix.Stat(fileName(dir, s.numbers[len(s.numbers)-1]), &stat)
	s.lastSize = stat.Size
	return s, err
}

func (s snapshot) eachLine(visit func(file string, l line) error) error {
	for i, number := range s.numbers {
		file, err := hostfs.Open(fileName(s.dir, number))
		if err != nil {
			return err
		}
		var content io.Reader = file
		if i == len(s.numbers)-1 {
			content = io.LimitReader(file, s.lastSize)
		}
		err = eachLine(content, func(l line) error { return visit(filepath.Base(file.Name()), l) })
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the runs whose start is wanted, oldest first. It leaves out, and
// counts, the entries that have been edited. The rest is for [Verify] to judge.
func Read(dir string, wanted func(*Start) bool) (runs []*Run, edited int, err error) {
	s, err := takeSnapshot(dir)
	if err != nil {
		return nil, 0, err
	}
	unended := map[string]*Run{}
	err = s.eachLine(func(_ string, l line) error {
		var entry struct {
			Version int    `json:"version"`
			Type    string `json:"type"`
			Start
			End
		}
		err := json.Unmarshal(l.text, &entry)
		switch run := unended[entry.ID]; {
		case entry.Version > version:
			return newerFormat(entry.Version)
		case err != nil:
		case !l.sealed():
			edited++
		case entry.Type == typeStart && wanted(&entry.Start):
			run = &Run{Version: version, Start: entry.Start}
			runs, unended[entry.ID] = append(runs, run), run
		case entry.Type == typeEnd && run != nil:
			run.End, run.Ended = new(entry.End), true
			delete(unended, entry.ID)
		}
		return nil
	})
	return runs, edited, err
}

// A Verdict is what [Verify] found.
type Verdict struct {
	Entries int
	// Torn counts the lines that a crash left unfinished, which is no fault.
	Torn int
	// Last is the hash of the last entry, which vouches for all of them.
	Last string
	// Faults holds the first few, of FaultCount.
	Faults     []string
	FaultCount int
}

func (v *Verdict) fault(place, text string) {
	const maxFaults = 10
	if v.FaultCount++; v.FaultCount <= maxFaults {
		v.Faults = append(v.Faults, place+": "+text)
	}
}

// Verify checks that each entry is as it was written and follows the one before it.
func Verify(dir string) (Verdict, error) {
	var v Verdict
	s, err := takeSnapshot(dir)
	if err != nil {
		return v, err
	}
	var end ending
	var firstBroken string
	err = s.eachLine(func(file string, l line) error {
		place := fmt.Sprintf("%s:%d", file, l.number)
		before := end
		h, intact := end.pass(l)
		if !intact {
			firstBroken = cmp.Or(firstBroken, place)
			return nil
		}
		switch {
		case h.Version > version:
			return newerFormat(h.Version)
		case before.torn > h.Torn || before.edited:
			v.fault(firstBroken, "this line was edited or inserted")
		case h.Seq <= before.Seq:
			v.fault(place, fmt.Sprintf("entry %d comes after entry %d, so it was moved or repeated", h.Seq, before.Seq))
		case h.Seq > before.Seq+1:
			v.fault(place, missing(before.Seq+1, h.Seq-1)+" before this line")
		case h.Prev != before.Hash:
			v.fault(place, "the entry before this one was replaced")
		case h.Seq == s.head.Seq && h.Hash != s.head.Hash:
			v.fault(place, "this entry was replaced")
		default:
			v.Torn += before.torn
		}
		v.Entries, firstBroken = v.Entries+1, ""
		return nil
	})
	switch {
	case end.torn > 0 && (!end.unfinished || !end.accountsFor(s.head)):
		v.fault(firstBroken, "this line was edited or inserted")
	case end.Seq < s.head.Seq && !end.accountsFor(s.head):
		v.fault("the end", missing(end.Seq+1, s.head.Seq))
	case s.head.Seq == 0 && end.Seq > 1: // only the very first append can be cut off without one
		v.fault("the end", "the file head is missing or damaged, so the last entries may be too")
	default:
		v.Torn += end.torn
	}
	v.Last = end.Hash
	return v, err
}

func missing(first, last int64) string {
	if first == last {
		return fmt.Sprintf("entry %d is missing", first)
	}
	return fmt.Sprintf("entries %d to %d are missing", first, last)
}
