package tracker

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/written"
)

// maxFiles bounds the files that one run follows, and with them the records that it stores.
const maxFiles = 2000

// An Authorship records what a command writes to secret files. It is safe for concurrent use.
//
// The watch sees a file being opened, but neither the writes that follow nor who else writes to it. So a state of the
// file counts as the command's if its ctime comes soon after the command's call. Any other state is the user's.
type Authorship struct {
	view  *policy.View
	began time.Time
	now   func() time.Time

	mu    sync.Mutex
	files map[string]*file
	// dirs has every directory above one of files, so that most renames cost one lookup.
	dirs map[string]bool
	// users has the user's values.
	users        valueSet
	knowsGranted bool
	// sources has the version of each secret file that a program was given to read.
	sources map[string]hostfs.Version
	// bytesRead and bytesKept count against maxRead and maxKept.
	bytesRead, bytesKept int
	// stored counts the records that were written.
	stored int
}

// NewAuthorship returns the Authorship of a run whose changes go to the host's files. Call it before the command starts.
func NewAuthorship(view *policy.View) *Authorship {
	// Files get their times from this clock, which lags behind the exact one.
	var coarse unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse) // Every kernel that cordon runs on has it.
	a := &Authorship{
		view: view, began: time.Unix(coarse.Unix()), now: time.Now,
		files: map[string]*file{}, dirs: map[string]bool{},
		sources: map[string]hostfs.Version{},
	}
	// No rule keeps such a file in its place, so it may not be found later.
	isMovable := func(rule policy.Rule) bool {
		return rule.Access == policy.Writable && !rule.IsDir && isWritable(view, filepath.Dir(rule.Path))
	}
	if len(view.Revealed) > 0 || slices.ContainsFunc(view.Rules, isMovable) {
		a.learnGranted()
	}
	return a
}

// Wrap returns a sink that shows the command's calls to a, and passes every event on to next.
func (a *Authorship) Wrap(next event.Sink) event.Sink { return authorshipSink{Sink: next, a: a} }

type authorshipSink struct {
	event.Sink
	a *Authorship
}

func (s authorshipSink) Changed(by event.Process, change event.Change, at event.Place) {
	if change != event.Adjust && !change.Fails(at) && s.a.follows(at.Path) {
		s.a.mu.Lock()
		if change == event.Remove {
			s.a.beforeRemoval(at.Path)
		} else {
			s.a.beforeWrite(by, at.Path)
		}
		s.a.mu.Unlock()
	}
	s.Sink.Changed(by, change, at)
}

func (s authorshipSink) Renamed(by event.Process, from, to event.Place) {
	if from.Exists {
		s.a.beforeRename(by, from.Path, to.Path)
	}
	s.Sink.Renamed(by, from, to)
}

func (s authorshipSink) Read(by event.Process, at event.Place, opens bool) {
	if _, isSecret := formatOf(at.Path); isSecret && at.Exists {
		s.a.learnSource(at.Path)
	}
	s.Sink.Read(by, at, opens)
}

// Passed stands in for the reads, which are not watched.
func (s authorshipSink) Passed(by event.Process, dir string) {
	for _, word := range by.Argv() {
		if _, isSecret := formatOf(word); isSecret && len(word) < unix.PathMax {
			s.a.learnSource(by.Find(hostfs.Absolute(dir, word)).Path)
		}
	}
	s.Sink.Passed(by, dir)
}

// follows reports whether a later run will want to know who has written path.
func (a *Authorship) follows(path string) bool {
	_, isSecret := formatOf(path)
	return isSecret && isWritable(a.view, path) && !isLeftOut(a.view, path)
}

// beforeWrite takes a call that is about to create, write or replace a file.
func (a *Authorship) beforeWrite(by event.Process, path string) {
	f := a.lookBeforeCall(path)
	if f == nil {
		return
	}
	f.lastCall, f.isPolled = a.now(), true
	f.isGits = by != nil && event.ProgramOf(by.Argv()) == "git"
	if process, hasProc := by.(interface{ ProcPath(entry string) string }); hasProc {
		f.descriptors = process.ProcPath("fd")
	}
}

// beforeRemoval takes note of what is the user's in a file, since the command may write the same again.
func (a *Authorship) beforeRemoval(path string) {
	if f := a.lookBeforeCall(path); f != nil {
		f.isPolled = true
	}
}

// lookBeforeCall returns nil if there is no room for another file.
func (a *Authorship) lookBeforeCall(path string) *file {
	a.learnGranted()
	f, isKnown := a.files[path]
	if !isKnown {
		f = a.newFile(path)
	}
	a.look(f)
	if !isKnown && !a.add(f) {
		a.keep(f, nil)
		return nil
	}
	return f
}

func (a *Authorship) add(f *file) (hasRoom bool) {
	const maxDirs = 10 * maxFiles
	if len(a.files) >= maxFiles || len(a.dirs) >= maxDirs {
		return false
	}
	a.files[f.path] = f
	for dir := filepath.Dir(f.path); !a.dirs[dir]; dir = filepath.Dir(dir) {
		a.dirs[dir] = true
	}
	return true
}

func (a *Authorship) beforeRename(by event.Process, from, to string) {
	followsSource, followsTarget := a.follows(from), a.follows(to)
	a.mu.Lock()
	defer a.mu.Unlock()
	if followsSource {
		a.beforeRemoval(from)
	}
	if followsTarget {
		a.beforeWrite(by, to)
	}
	if a.dirs[from] && isWritable(a.view, to) {
		a.followDirectory(from, to)
	}
}

// followDirectory follows the files in a directory under their new paths too. The rename may yet fail.
func (a *Authorship) followDirectory(from, to string) {
	var moved []file
	for path, f := range a.files {
		if name, isInside := strings.CutPrefix(path, from+"/"); isInside && !hostfs.Exists(to+"/"+name) {
			a.look(f)
			f.isPolled = true
			moved = append(moved, *f)
		}
	}
	for _, f := range moved {
		if earlier := a.files[to+strings.TrimPrefix(f.path, from)]; earlier != nil {
			a.forget(earlier)
		}
		settings := f.settings
		f.earlier = slices.Clone(f.earlier)
		f.path, f.settings, f.renamedAt = to+strings.TrimPrefix(f.path, from), nil, a.now()
		if a.add(&f) {
			a.keep(&f, settings)
		}
	}
}

// Poll looks at the files that the command has lately had a call on. It stores what is known of those that it is done
// with, as other runs may start before this one ends.
func (a *Authorship) Poll() {
	// The command's calls wait for this.
	const budget = 10 * time.Millisecond
	a.mu.Lock()
	defer a.mu.Unlock()
	deadline := time.Now().Add(budget)
	for _, f := range a.files {
		if f.isPolled && time.Now().Before(deadline) {
			a.poll(f)
		}
	}
}

func (a *Authorship) poll(f *file) {
	version, _ := hostfs.VersionAt(f.path) // A missing file has the zero version.
	now := a.now()
	if now.Sub(f.lastCall) > window/2 && f.awaitsContent(version) {
		f.lastCall = now
	}
	if now.Sub(f.lastCall) <= window || now.Sub(f.renamedAt) <= window {
		if version != f.version {
			a.look(f)
		}
		return
	}
	a.look(f)
	a.store(f)
	f.isPolled = false
	if f.version == (hostfs.Version{}) {
		a.forget(f)
	}
}

func (a *Authorship) forget(f *file) {
	a.keep(f, nil)
	delete(a.files, f.path)
}

// Finish stores the records. It comes once no process is left.
func (a *Authorship) Finish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.files) == 0 {
		return
	}
	// The user may have changed a granted file since it was read.
	a.knowsGranted = false
	a.learnGranted()
	for _, f := range a.files {
		a.look(f)
	}
	for _, f := range a.files {
		a.store(f)
	}
	if a.stored > 0 {
		written.Sweep(a.view.StateDir)
	}
}
