package audit

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// Read returns the runs whose start is wanted, oldest first. It leaves out the entries that have been edited, and
// counts them. Only [Verify] finds other kinds of tampering.
func Read(dir string, wanted func(*Start) bool) (runs []*Run, edited int, err error) {
	log, err := takeSnapshot(dir)
	if err != nil {
		return nil, 0, err
	}
	awaitingEnd := map[string]*Run{}
	err = log.eachLine(func(_ string, l line) error {
		entry, state, err := parseEntry(l)
		switch {
		case state == torn:
		case state == tampered:
			edited++
		case entry.Type == typeStart && wanted(&entry.Start):
			run := &Run{Version: version, Start: entry.Start}
			runs = append(runs, run)
			awaitingEnd[entry.ID] = run
		case entry.Type == typeEnd && awaitingEnd[entry.ID] != nil:
			run := awaitingEnd[entry.ID]
			run.End = new(entry.End)
			run.Ended = true
			run.Grants = append(run.Grants, entry.Grants...)
			delete(awaitingEnd, entry.ID)
		}
		return err
	})
	if err != nil {
		return nil, edited, err
	}
	return runs, edited, addInterims(dir, awaitingEnd)
}

// An anyEntry is an entry of either type. Both have an id, a time and grants, which land in Start.
type anyEntry struct {
	Version int    `json:"version"`
	Type    string `json:"type"`
	Start
	End
}

// A lineState says whether a line of the log can be believed.
type lineState int

const (
	torn     lineState = iota // It is no entry. A crash may have cut it short.
	tampered                  // It does not match its hash.
	intact
)

// parseEntry fails only for an entry that a later release has written.
func parseEntry(l line) (*anyEntry, lineState, error) {
	entry := new(anyEntry)
	parseErr := json.Unmarshal(l.text, entry)
	if entry.Version > version {
		return entry, torn, newerFormatError(entry.Version)
	}
	if parseErr != nil {
		return entry, torn, nil
	}
	if _, matches := l.checkHash(); !matches {
		return entry, tampered, nil
	}
	return entry, intact, nil
}

// A snapshot is the extent of the log at one moment. The log only grows, so a snapshot can be read without a lock
// while other runs append.
type snapshot struct {
	dir     string
	head    head
	numbers []int
	// lastSize is the size of the last file.
	lastSize int64
}

func takeSnapshot(dir string) (snapshot, error) {
	s := snapshot{dir: dir}
	// On a read-only or full disk this lock cannot be had, and the log must still be readable.
	if unlock, err := store.Lock(dir + turnFile); err == nil {
		defer unlock()
	}
	headFD, err := open(dir+headFile, unix.O_RDONLY)
	if err == nil {
		defer unix.Close(headFD)
		if err := store.WaitFlock(headFD, store.Shared, lockTimeout); err != nil {
			return s, err
		}
		s.head, err = readHead(headFD)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	s.numbers, err = fileNumbers(dir)
	if err != nil || len(s.numbers) == 0 {
		return s, err
	}
	var stat unix.Stat_t
	err = unix.Stat(fileName(dir, s.numbers[len(s.numbers)-1]), &stat)
	s.lastSize = stat.Size
	return s, err
}

// eachLine calls visit for every line of the snapshot, with the name of its file.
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
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
