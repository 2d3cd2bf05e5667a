package tracker

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// maxOriginals bounds the files whose text one run remembers, and also the texts that it saves. maxTexts bounds the
// texts of one file.
const maxOriginals, maxTexts = 200, 4

// Originals remembers the text of the secret files that a command may write, and puts their values back if it writes
// placeholders over them, as it does with a copy that was made in an earlier run. It is safe for concurrent use.
type Originals struct {
	view  *policy.View
	began time.Time

	mu    sync.Mutex
	files map[string]*original
	// bytesKept counts against maxKept, and saved against maxOriginals.
	bytesKept, saved int
}

// An original is a writable secret file that has had real values.
type original struct {
	path   string
	format mask.Format
	// texts has the oldest first. There are several if keys have gone, as they do while a file is written in parts.
	texts []string
	// source is the file from which the first of texts was read.
	source source
	// version is the one at the last look.
	version hostfs.Version

	isRestored bool
	// savedAs lists where the texts are that could not be put back.
	savedAs []string
	isLost  bool
}

// NewOriginals returns the Originals of a run whose changes go to the host's files. Call it before the command starts.
func NewOriginals(view *policy.View) *Originals {
	o := &Originals{view: view, began: time.Now(), files: map[string]*original{}}
	for _, path := range view.Revealed {
		o.beforeCall(path)
	}
	for _, rule := range view.Rules {
		if rule.Access == policy.Writable && !rule.IsDir {
			o.beforeCall(rule.Path)
		}
	}
	return o
}

// Wrap returns a sink that shows the command's calls to o, and passes every event on to next.
func (o *Originals) Wrap(next event.Sink) event.Sink { return originalsSink{Sink: next, o: o} }

type originalsSink struct {
	event.Sink
	o *Originals
}

func (s originalsSink) Changed(by event.Process, change event.Change, at event.Place) {
	if at.Exists && change != event.Adjust {
		s.o.beforeCall(at.Path)
	}
	s.Sink.Changed(by, change, at)
}

func (s originalsSink) Renamed(by event.Process, from, to event.Place) {
	if from.Exists {
		s.o.beforeCall(from.Path)
		s.o.beforeCall(to.Path)
	}
	s.Sink.Renamed(by, from, to)
}

func (o *Originals) beforeCall(path string) {
	format, isSecret := formatOf(path)
	if strings.Contains(path, ".git/") && gitrepo.IsConfigName(filepath.Base(path)) {
		format, isSecret = policy.GitConfigFormat, true
	}
	if !isSecret || !format.HasKeys() || !isWritable(o.view, path) {
		return
	}
	if format != policy.GitConfigFormat && isLeftOut(o.view, path) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if f := o.files[path]; f != nil {
		o.look(f, false)
	} else if len(o.files) < maxOriginals {
		f = &original{path: path, format: format}
		o.look(f, false)
		if len(f.texts) > 0 {
			o.files[path] = f
		}
	}
}

// Poll mends the files that have changed, unless a process still has them open.
func (o *Originals) Poll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.files {
		if version, _ := hostfs.VersionAt(f.path); version != f.version {
			o.look(f, false)
		}
	}
}

// Finish mends the rest, and returns a denial for each file that got placeholders. It comes once no process is left.
func (o *Originals) Finish() (denials []event.Denial) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.files {
		o.look(f, true)
		d := event.Denial{
			Kind: event.KindProtect, Reason: event.ReasonRestored, Target: f.path, Program: event.ProgramOf(nil),
			Rule: o.view.Decide(f.path).Origin.String(), Detail: strings.Join(f.savedAs, ", "),
		}
		if f.isLost {
			d.Reason = event.ReasonOverwritten
		}
		if f.isRestored || f.isLost {
			denials = append(denials, d)
		}
	}
	slices.SortFunc(denials, func(a, b event.Denial) int { return strings.Compare(a.Target, b.Target) })
	return denials
}

// look takes the file's present text. Unless isLast is set, what cannot be mended yet is left for a later look.
func (o *Originals) look(f *original, isLast bool) {
	file, err := hostfs.ReadExactly(f.path, mask.MaxSize)
	if err != nil {
		f.version, _ = hostfs.VersionAt(f.path) // A missing file has the zero version.
		return
	}
	text, lost := f.restore(file.Text)
	if text != file.Text {
		isWritten := file.IsWhole && f.source.rewrite(f.path, file, text, isLast) == nil
		if !isWritten && !isLast {
			return
		}
		if isWritten {
			f.isRestored = true
		} else {
			text, lost = file.Text, f.texts
		}
	}
	f.version = file.Version
	o.save(f, lost)
	o.remember(f, text)
}

// restore returns text with the values of f.texts in place of their placeholders, and the texts that have more.
func (f *original) restore(text string) (restored string, lost []string) {
	restored = text
	placeholders := mask.CountPlaceholders(text)
	for _, earlier := range slices.Backward(f.texts) {
		if placeholders == 0 || text == earlier {
			break
		}
		next, isWhole := restoreFrom(f.format, earlier, restored)
		hasMorePlaceholders := placeholders > mask.CountPlaceholders(earlier)
		if !isWhole && (next != restored || hasMorePlaceholders) {
			lost = append(lost, earlier)
		}
		restored = next
	}
	return restored, lost
}

func restoreFrom(format mask.Format, earlier, text string) (restored string, isWhole bool) {
	if format != policy.GitConfigFormat {
		return mask.Restore(format, earlier, text)
	}
	restored, err := gitrepo.UnmaskConfig(earlier, text)
	if err != nil {
		return text, false
	}
	return restored, supersedes(format, earlier, restored)
}

// supersedes reports whether nothing is lost if text takes the place of the earlier one.
func supersedes(format mask.Format, earlier, text string) bool {
	if format != policy.GitConfigFormat {
		return mask.Supersedes(format, earlier, text)
	}
	_, oldKeys := gitrepo.MaskConfig(earlier)
	_, keys := gitrepo.MaskConfig(text)
	return !slices.ContainsFunc(oldKeys, func(key string) bool { return !slices.Contains(keys, key) })
}

func (o *Originals) remember(f *original, text string) {
	hasValues := !supersedes(f.format, text, "")
	if !hasValues || o.bytesKept+len(text) > maxKept {
		return
	}
	o.bytesKept -= lengthOf(f.texts)
	f.texts = slices.DeleteFunc(f.texts, func(earlier string) bool { return supersedes(f.format, earlier, text) })
	// The oldest is the likeliest to be the user's.
	f.texts = append(f.texts[:min(len(f.texts), maxTexts-1)], text)
	o.bytesKept += lengthOf(f.texts)
	if f.source == (source{}) {
		f.source = sourceAt(f.path)
	}
}

func lengthOf(texts []string) (length int) {
	for _, text := range texts {
		length += len(text)
	}
	return length
}

// save stores texts where only the user can read them.
func (o *Originals) save(f *original, texts []string) {
	const hashLength = 8
	for _, text := range texts {
		f.isLost = true
		name := o.began.UTC().Format("20060102-150405-") + store.LongName(f.path + text)[:hashLength]
		path := filepath.Join(o.view.StateDir, "overwritten", name)
		if slices.Contains(f.savedAs, path) || o.saved >= maxOriginals {
			continue
		}
		if hostfs.Replace(path, []byte(text)) == nil {
			o.saved++
			f.savedAs = append(f.savedAs, path)
		}
	}
}
