package audit

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// A run's end entry comes too late for somebody who watches, and never if cordon is killed. So until then the run keeps
// its denials, and the grants that have reached it, in a file of its own. It holds an flock on that while it lives.

const (
	// maxRunningSize bounds one run's file. The end entry has room for more.
	maxRunningSize = 1 << 20
	// keepKilledFor is how long the file of a killed run is kept.
	keepKilledFor = 30 * 24 * time.Hour
)

// An interim is one line of a run's file. It has either a denial or a grant.
type interim struct {
	store.Header
	Time   time.Time     `json:"time"`
	Denial *event.Denial `json:"denial,omitempty"`
	Grant  *Grant        `json:"grant,omitempty"`
}

// runningDir returns the directory of those files, given that of the log.
func runningDir(logDir string) string { return filepath.Dir(logDir) + "/running" }

func runningFile(logDir, id string) string { return runningDir(logDir) + "/" + filepath.Base(id) }

// Denied records a denial of a run that has not ended. It is safe for concurrent use.
func (l *Log) Denied(d event.Denial) error {
	return l.addInterim(interim{Denial: new(d.Map(l.secrets.text))})
}

// Granted records a grant that has reached the run since its start. It is safe for concurrent use.
func (l *Log) Granted(g Grant) error {
	g = g.forLog(l.secrets)
	l.mu.Lock()
	l.laterGrants = append(l.laterGrants, g)
	l.mu.Unlock()
	return l.addInterim(interim{Grant: &g})
}

func (l *Log) addInterim(entry interim) error {
	entry.Header = store.NewHeader()
	entry.Time = time.Now().UTC()
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runningSize+len(text) >= maxRunningSize {
		return nil
	}
	if l.running == nil {
		if l.running, err = createRunning(l.dir, l.id); err != nil {
			return err
		}
	}
	written, err := l.running.Write(append(text, '\n'))
	l.runningSize += written
	return err
}

func createRunning(logDir, id string) (*os.File, error) {
	if err := os.MkdirAll(runningDir(logDir), 0o700); err != nil {
		return nil, err
	}
	store.Sweep(context.Background(), runningDir(logDir), func(path string) bool {
		return store.ModifiedBefore(path, time.Now().Add(-keepKilledFor)) && !isHeld(path)
	}, os.Remove)

	file, err := os.OpenFile(runningFile(logDir, id), os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// A reader holds the lock only for a moment. Without the lock the run is merely taken for one that was killed.
	_ = store.WaitFlock(int(file.Fd()), store.Exclusive, time.Second)
	return file, nil
}

// removeRunning must be called only once the end entry is in the log.
func (l *Log) removeRunning() {
	if l.running != nil {
		// A file that stays is never read again, and is swept later.
		_ = os.Remove(l.running.Name())
		_ = l.running.Close()
	}
}

// isHeld reports whether the run that has made a file is alive.
func isHeld(path string) bool {
	fd, err := open(path, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(store.TryFlock(fd, store.Shared), unix.EWOULDBLOCK)
}

// runningIDs lists the runs that have a file.
func runningIDs(logDir string) ([]string, error) {
	entries, err := os.ReadDir(runningDir(logDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids, err
}

// readRunning returns the entries of a run's file from an offset on, and the offset of those that are still to come.
// It passes over a line that it cannot read, as the end entry is what counts.
func readRunning(logDir, id string, offset int64) (entries []interim, next int64, err error) {
	next, err = eachNewLine(runningFile(logDir, id), offset, func(l line) error {
		var entry interim
		if json.Unmarshal(l.text, &entry) == nil && entry.CheckVersion() == nil {
			entries = append(entries, entry)
		}
		return nil
	})
	if hostfs.IsMissing(err) {
		return nil, offset, nil // The run has just ended.
	}
	return entries, next, err
}

// addInterims gives the runs that have no end what their files hold.
func addInterims(logDir string, unended map[string]*Run) error {
	ids, err := runningIDs(logDir)
	if err != nil {
		return err
	}
	for _, id := range ids {
		run := unended[id]
		if run == nil {
			continue
		}
		entries, _, err := readRunning(logDir, id, 0)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Denial != nil {
				run.DenialsSoFar = append(run.DenialsSoFar, *entry.Denial)
			} else if entry.Grant != nil {
				run.Grants = append(run.Grants, *entry.Grant)
			}
		}
	}
	return nil
}
