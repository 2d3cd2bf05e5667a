package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// adviseOnNewFile is for a denial without a grant. A new file whose directory is too broad to grant could be granted
// itself if it existed. That is no help for a temporary file, which gets another name each time, or has to be renamed.
func (r *Recorder) adviseOnNewFile(by event.Process, d *event.Denial) {
	if !r.lacksOnlyTheFile(*d) {
		return
	}
	argv := by.Argv()
	isNamed := func(path string) bool {
		hasName := func(word string) bool { return strings.Contains(word, filepath.Base(path)) }
		return r.named[path] || slices.ContainsFunc(argv, hasName)
	}
	hasMadeUpName := isMadeLikeTemporary(by, d.Target) && !isNamed(d.Target)
	for _, file := range r.filesGrantedIn(filepath.Dir(d.Target)) {
		if isTemporaryNameFor(d.Target, file) || hasMadeUpName && isNamed(file) {
			d.Replaces = file
			return
		}
		if hasMadeUpName && d.Replaces == "" && r.isWritable(file) {
			d.Replaces = file
		}
	}
	if hasMadeUpName {
		return
	}
	grant := policy.Grant{Key: policy.GrantWrite, Value: d.Target}
	d.FixOnceCreated = config.FlagFor(grant, r.view)
}

// isMadeLikeTemporary reports whether a process creates path as mkstemp does, or under a name such as mkdtemp gives.
func isMadeLikeTemporary(by event.Process, path string) bool {
	creator, canTell := by.(event.Creator)
	return canTell && creator.CreatesExclusively() || strings.Contains(filepath.Base(path), "tmp")
}

// lacksOnlyTheFile reports whether a refused write could be granted if its target existed.
func (r *Recorder) lacksOnlyTheFile(d event.Denial) bool {
	byPolicy := []event.Reason{
		event.ReasonHidden, event.ReasonUnsaved, event.ReasonPrivate, event.ReasonReadOnly, event.ReasonProtected,
	}
	if d.Kind != event.KindWrite || d.IsRenameTarget || !slices.Contains(byPolicy, d.Reason) {
		return false
	}
	if r.view.IsReserved(d.Target) || r.view.HiddenByFlag(d.Target) || r.hints.MissesTemporaryDir(d.Target) {
		return false
	}
	return !hostfs.Exists(d.Target)
}

// filesGrantedIn returns the files in dir that the user has granted one by one, to read or to write.
func (r *Recorder) filesGrantedIn(dir string) (files []string) {
	for _, rule := range r.view.Rules {
		if !rule.IsDir && rule.Origin.IsUsers() && rule.Access.ShowsHost() && filepath.Dir(rule.Path) == dir {
			files = append(files, rule.Path)
		}
	}
	return files
}

// isTemporaryNameFor reports whether path is named after file in the way of notes.tmp or .notes.1234.new.
func isTemporaryNameFor(path, file string) bool {
	before, after, isNamedAfter := strings.Cut(filepath.Base(path), filepath.Base(file))
	isMarked := func(mark string) bool { return strings.Contains(before+after, mark) }
	return isNamedAfter && slices.ContainsFunc([]string{"tmp", "temp", ".new", ".lock", ".part"}, isMarked)
}
