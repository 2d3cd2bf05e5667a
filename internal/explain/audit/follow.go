package audit

import (
	"io"
	"os"
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
)

// A Refusal is one denial of one run.
type Refusal struct {
	Run *Start
	// Time is when the denial was recorded, which for some is the end of the run.
	Time time.Time
	event.Denial
	// IsRunning is set if the run was still going on when the denial was read.
	IsRunning bool
}

// A Follower reads the denials of runs as they are recorded. It takes no lock that a run needs, so it delays no run
// even if it is stopped.
type Follower struct {
	dir    string
	wanted func(*Start) bool
	// read says, for each file of the log, how far it has been read.
	read map[int]position
	// unended has the wanted runs whose end has not been read.
	unended map[string]*followedRun
}

type position struct {
	file   os.FileInfo
	offset int64
}

type followedRun struct {
	start *Start
	// offset is how far the run's own file has been read.
	offset int64
	// seen has the denials in that file, which the end entry repeats.
	seen []event.Denial
}

// Follow returns a Follower of the runs whose start is wanted.
func Follow(dir string, wanted func(*Start) bool) *Follower {
	return &Follower{dir: dir, wanted: wanted, read: map[int]position{}, unended: map[string]*followedRun{}}
}

// Next returns the denials that it has not returned before, oldest first. The first call returns all that there are.
func (f *Follower) Next() ([]Refusal, error) {
	ofEnded, err := f.readLog()
	if err != nil {
		return nil, err
	}
	ofUnended, err := f.readUnended()
	refusals := slices.Concat(ofEnded, ofUnended)
	slices.SortStableFunc(refusals, func(a, b Refusal) int { return a.Time.Compare(b.Time) })
	return refusals, err
}

func (f *Follower) readLog() (refusals []Refusal, err error) {
	numbers, err := fileNumbers(f.dir)
	if err != nil {
		return nil, err
	}
	for _, number := range numbers {
		path := fileName(f.dir, number)
		file, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		at := f.read[number]
		// The user may have moved the log away, to start afresh.
		if !os.SameFile(at.file, file) || file.Size() < at.offset {
			at = position{file: file}
		}
		if file.Size() == at.offset {
			continue
		}
		at.offset, err = eachNewLine(path, at.offset, func(l line) error {
			entry, state, err := parseEntry(l)
			if state == intact {
				refusals = append(refusals, f.take(entry)...)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		f.read[number] = at
	}
	return refusals, nil
}

// take returns the denials that are new in an entry of the log.
func (f *Follower) take(entry *anyEntry) (refusals []Refusal) {
	if entry.Type == typeStart && f.wanted(&entry.Start) {
		f.unended[entry.ID] = &followedRun{start: new(entry.Start)}
	}
	run := f.unended[entry.ID]
	if entry.Type != typeEnd || run == nil {
		return nil
	}
	delete(f.unended, entry.ID)
	for _, d := range entry.Denials {
		isSame := func(seen event.Denial) bool { return seen.Kind == d.Kind && seen.Target == d.Target }
		if !slices.ContainsFunc(run.seen, isSame) {
			refusals = append(refusals, Refusal{Run: run.start, Time: entry.Time, Denial: d})
		}
	}
	return refusals
}

func (f *Follower) readUnended() (refusals []Refusal, err error) {
	ids, err := runningIDs(f.dir)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		run := f.unended[id]
		if run == nil {
			continue
		}
		entries, next, err := readRunning(f.dir, id, run.offset)
		if err != nil {
			return nil, err
		}
		run.offset = next
		isRunning := len(entries) > 0 && isHeld(runningFile(f.dir, id))
		for _, entry := range entries {
			if entry.Denial != nil {
				run.seen = append(run.seen, *entry.Denial)
				refusals = append(refusals, Refusal{run.start, entry.Time, *entry.Denial, isRunning})
			}
		}
	}
	return refusals, nil
}

// eachNewLine calls visit for each whole line of a file from an offset on. It returns the offset of what follows them,
// which may be a line that is still being written.
func eachNewLine(path string, offset int64, visit func(line) error) (next int64, err error) {
	file, err := hostfs.Open(path)
	if err != nil {
		return offset, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return offset, err
	}
	next = info.Size()
	err = eachLine(io.NewSectionReader(file, offset, max(next-offset, 0)), func(l line) error {
		if !l.hasNewline {
			next -= int64(len(l.text))
			return nil
		}
		return visit(l)
	})
	return next, err
}
