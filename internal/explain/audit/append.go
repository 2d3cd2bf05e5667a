package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// maxFileSize is where a new file is begun. None is ever removed.
const maxFileSize = 8 << 20

// A Log is where one run is recorded. Secrets are taken out of all that it is given.
type Log struct {
	dir     string
	secrets *Redactor
	id      string
}

// Folder returns where the log of spec's user is.
func Folder(spec *policy.Spec) string { return spec.StateDir + logFolder }

// Begin records the start of a run.
func Begin(spec *policy.Spec, start Start) (*Log, error) {
	l := &Log{dir: Folder(spec), secrets: NewRedactor(spec), id: start.ID}
	return l, appendEntry(l.dir, typeStart, start.redacted(l.secrets).fields())
}

// Finish records its end.
func (l *Log) Finish(end End) error {
	return appendEntry(l.dir, typeEnd, end.redacted(l.secrets).fields(l.id, time.Now().UTC()))
}

func appendEntry(dir, kind string, entry *fields) error {
	if entry.err != nil {
		return entry.err
	}
	endTurn, err := proc.LockFile(dir + turnFile)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			endTurn, err = proc.LockFile(dir + turnFile)
		}
	}
	if err != nil {
		return err
	}
	defer endTurn()
	headFD, err := open(dir+headFile, unix.O_RDWR|unix.O_CREAT)
	if err != nil {
		return err
	}
	defer unix.Close(headFD)
	if err := lock(headFD, unix.LOCK_EX); err != nil {
		return err
	}
	h, err := readHead(headFD)
	if err != nil {
		return err
	}
	end, err := findEnd(dir, h)
	if err != nil {
		return err
	}
	if end.size >= maxFileSize {
		end.file, end.size, end.unfinished = end.file+1, 0, false
	}

	text, next := seal(end.link, end.torn, kind, entry.Bytes())
	if end.unfinished {
		text = slices.Insert(text, 0, '\n')
	}
	if err := appendTo(fileName(dir, end.file), text); err != nil {
		return err
	}
	_, err = unix.Pwrite(headFD, head{next, end.file, end.size + int64(len(text))}.encode(), 0)
	return os.NewSyscallError("write", err)
}

// open does without os.File, whose set-up costs more than the append.
func open(path string, flags int) (int, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

func appendTo(path string, text []byte) error {
	fd, err := open(path, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT)
	if err != nil {
		return err
	}
	for n := 0; len(text) > 0 && err == nil; text = text[max(n, 0):] {
		n, err = unix.Write(fd, text)
	}
	return os.NewSyscallError("write", errors.Join(err, unix.Close(fd)))
}

// An ending is the real end of the log, which a crash leaves elsewhere than the head says.
type ending struct {
	head
	// torn counts the lines after the last entry.
	torn       int
	unfinished bool
	// edited is set if one of those lines is whole, which no crash leaves it.
	edited bool
}

// pass moves e past a line, and returns its header if it is an entry.
func (e *ending) pass(l line) (header, bool) {
	h, intact := l.unseal()
	if e.unfinished = !l.finished; intact {
		e.link, e.torn, e.edited = h.link, 0, false
	} else {
		e.torn, e.edited = e.torn+1, e.edited || json.Valid(l.text)
	}
	return h, intact
}

func findEnd(dir string, h head) (ending, error) {
	var stat unix.Stat_t
	if h.file > 0 && unix.Stat(fileName(dir, h.file), &stat) == nil && stat.Size == h.size &&
		(h.size < maxFileSize || unix.Access(fileName(dir, h.file+1), unix.F_OK) != nil) {
		return ending{head: h}, nil
	}
	numbers, err := fileNumbers(dir)
	if err != nil {
		return ending{}, err
	}
	end := ending{head: head{file: max(h.file, 1)}}
	// The last file may hold nothing but a torn line.
	for _, number := range numbers[max(len(numbers)-2, 0):] {
		if err := end.advance(dir, number); err != nil {
			return ending{}, err
		}
	}
	if !end.accountsFor(h) {
		end.link, end.torn = cmp.Or(h.link, end.link), 0 // so that what was done to the log still shows
	}
	return end, nil
}

// advance moves e to the end of a file.
func (e *ending) advance(dir string, number int) error {
	file, err := hostfs.Open(fileName(dir, number))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	e.file, e.size, e.unfinished = number, info.Size(), e.unfinished && info.Size() == 0
	return eachLine(file, func(l line) error {
		e.pass(l)
		return nil
	})
}

// accountsFor reports whether a crash explains the difference from h. It can
// leave the head behind, or after a loss of power, ahead of a torn line.
func (e *ending) accountsFor(h head) bool {
	return !e.edited && (e.link == h.link || e.Seq > h.Seq || e.Seq == h.Seq-1 && e.torn > 0 && e.unfinished)
}
