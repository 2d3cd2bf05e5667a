package tracker

import (
	"os"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// outputs lists the host's files that the command has written.
type outputs struct {
	// Those with the name of a secret file are kept apart, so that a build's other files cannot crowd them out.
	secret, others event.List[string]
	// dirRenames are in the order in which they were made.
	dirRenames []event.Rename
}

// Wrap returns a sink that shows the command's writes to c, and passes every event on to next.
func (c *Copies) Wrap(next event.Sink) event.Sink {
	if len(c.copies) == 0 || c.view.Review {
		return next
	}
	return copiesSink{Sink: next, c: c}
}

type copiesSink struct {
	event.Sink
	c *Copies
}

func (s copiesSink) Changed(by event.Process, change event.Change, at event.Place) {
	if change == event.Write || change == event.Create || change == event.Make {
		s.c.addOutput(at.Path)
	}
	s.Sink.Changed(by, change, at)
}

func (s copiesSink) Renamed(by event.Process, from, to event.Place) {
	if o := &s.c.outputs; from.Exists && s.c.addOutput(to.Path) && len(o.dirRenames) < event.MaxItems {
		if info, err := os.Lstat(from.Path); err == nil && info.IsDir() {
			o.dirRenames = append(o.dirRenames, event.Rename{From: from.Path, To: to.Path})
		}
	}
	s.Sink.Renamed(by, from, to)
}

// addOutput reports whether path is worth a look at the end, and there was room for it.
func (c *Copies) addOutput(path string) bool {
	list := &c.outputs.others
	if _, isSecret := formatOf(path); isSecret {
		list = &c.outputs.secret
	}
	if list.LeftOut > 0 || !isWritable(c.view, path) || isAmongDependencies(c.view, path) {
		return false
	}
	list.Add(path, len(path))
	return true
}

// finalPath returns where a file is after the renames of the directories above it.
func (o *outputs) finalPath(path string) string {
	if len(o.dirRenames) == 0 || hostfs.Exists(path) {
		return path
	}
	for _, rename := range o.dirRenames {
		if hostfs.Within(path, rename.From) {
			path = rename.To + strings.TrimPrefix(path, rename.From)
		}
	}
	return path
}

// Left returns a denial for each file that the command has written and that has a line with a placeholder, just as a
// masked copy has it.
func (c *Copies) Left(program string) (denials []event.Denial) {
	const maxFileSize, maxBytes = 256 << 10, 16 << 20
	paths := slices.Concat(c.outputs.secret.Items, c.outputs.others.Items)
	if len(paths) == 0 {
		return nil
	}
	sources := c.placeholderLines()
	bytesRead := 0
	for _, path := range paths {
		if len(sources) == 0 || bytesRead > maxBytes {
			break
		}
		path = c.outputs.finalPath(path)
		if !isWritable(c.view, path) {
			continue
		}
		file, _ := hostfs.ReadExactly(path, maxFileSize) // Many were temporary files.
		bytesRead += len(file.Text)
		if source := sourceOf(file.Text, sources); source != nil {
			denials = append(denials, event.Denial{
				Kind: event.KindWrite, Reason: event.ReasonPlaceholders, Target: path, Program: program,
				Rule: source.Origin.String(), Detail: source.Path,
			})
		}
	}
	return denials
}

// placeholderLines maps each line with a placeholder that the command may have read to the rule of its masked copy.
func (c *Copies) placeholderLines() map[string]*policy.Rule {
	sources := map[string]*policy.Rule{}
	for _, m := range c.copies {
		if !m.wasRead && m.rule.Masking.RecordsReads {
			continue
		}
		for line := range strings.Lines(m.rule.Content) {
			if mask.HasPlaceholder(line) {
				sources[strings.TrimSpace(line)] = m.rule
			}
		}
	}
	return sources
}

func sourceOf(text string, sources map[string]*policy.Rule) *policy.Rule {
	if !mask.HasPlaceholder(text) {
		return nil
	}
	for line := range strings.Lines(text) {
		if source := sources[strings.TrimSpace(line)]; source != nil {
			return source
		}
	}
	return nil
}
