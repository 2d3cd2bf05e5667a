package audit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// A Log records one run. It takes the secrets out of all that it is given.
type Log struct {
	dir     string
	secrets *redactor
	id      string

	// mu guards the rest. running is the run's own file, which is nil until there is something to put there.
	mu          sync.Mutex
	running     *os.File
	runningSize int
	laterGrants []Grant
}

// Begin records the start of a run.
func Begin(spec *policy.Spec, start Start) (*Log, error) {
	log := &Log{dir: Folder(spec), secrets: newRedactor(spec), id: start.ID}
	fields, err := encodeFields(start.forLog(log.secrets))
	if err != nil {
		return log, err
	}
	// encoding/json is slow the first time that it meets a type. Here that delays nothing, as the sandbox is still
	// being built, while in Finish the user would wait for it.
	if _, err := encodeFields(endEntry{}); err != nil {
		return log, err
	}
	return log, appendEntry(log.dir, typeStart, fields)
}

// Finish records the end of the run.
func (l *Log) Finish(end End) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := endEntry{ID: l.id, Time: time.Now().UTC(), Grants: l.laterGrants, End: end.forLog(l.secrets)}
	fields, err := encodeFields(entry)
	if err != nil {
		return err
	}
	if err := appendEntry(l.dir, typeEnd, fields); err != nil {
		return err
	}
	l.removeRunning()
	return nil
}

// appendEntry locks the log, which it creates if need be, and adds an entry to the chain.
func appendEntry(dir, entryType string, fields []byte) error {
	unlock, err := store.Lock(dir + turnFile)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		unlock, err = store.Lock(dir + turnFile)
	}
	if err != nil {
		return err
	}
	defer unlock()

	headFD, err := open(dir+headFile, unix.O_RDWR|unix.O_CREAT)
	if err != nil {
		return err
	}
	defer unix.Close(headFD)
	if err := store.WaitFlock(headFD, store.Exclusive, lockTimeout); err != nil {
		return err
	}
	oldHead, err := readHead(headFD)
	if err != nil {
		return err
	}
	end, err := findTail(dir, oldHead)
	if err != nil {
		return err
	}
	newHead, err := writeEntry(dir, end, entryType, fields)
	if err != nil {
		return err
	}
	return writeHead(headFD, newHead)
}

// writeEntry writes a line after the end of the log, and returns the head that goes with it.
func writeEntry(dir string, end tail, entryType string, fields []byte) (head, error) {
	next := header{Version: version, Seq: end.seq + 1, Prev: end.hash, Torn: end.brokenLines, Type: entryType}
	text, written, err := encodeLine(next, fields)
	if err != nil {
		return head{}, err
	}
	file, size := end.file, end.size
	if size >= maxFileSize {
		file, size = file+1, 0
	} else if end.lacksNewline {
		text = slices.Insert(text, 0, '\n')
	}
	if err := appendToFile(fileName(dir, file), text); err != nil {
		return head{}, err
	}
	return head{link: written, file: file, size: size + int64(len(text))}, nil
}
