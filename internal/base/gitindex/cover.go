package gitindex

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"
)

// A Covered index is the one that a command reads in place of the host's.
type Covered struct {
	Content []byte
	// ModTime must become the mtime of the file that holds Content. git reads every file that is not older than the
	// index, and with a later mtime it would miss a change that was made in the second in which the index was written.
	ModTime time.Time
}

// Cover returns a copy of the index, not split, in which every entry at or beneath paths has the skip-worktree bit,
// so that git takes those files for unchanged. isNeeded is false if no entry lacks the bit. The copy is good even
// then, unless there is no index.
func Cover(gitDir string, paths []string) (covered Covered, isNeeded bool, err error) {
	x, modTime, err := load(gitDir)
	if err != nil || x.checksum == nil {
		return Covered{}, false, err
	}
	for _, r := range x.at(paths) {
		if r.extended&skipWorktreeFlag == 0 {
			r.extended |= skipWorktreeFlag
			isNeeded = true
		}
	}
	return Covered{Content: x.encode(), ModTime: modTime}, isNeeded, nil
}

// An Uncovered index is the one that the host gets after a command's git has written one.
type Uncovered struct {
	// Content must be stored with the mtime of the file that git wrote, or an earlier one. See [Covered.ModTime].
	Content []byte
	// Added are the covered entries for files that the host's index does not track. Once it does, git reset --hard
	// overwrites such a file.
	Added []Entry
	// Changed are the other covered entries that differ from the host's in hash, mode or stage.
	Changed []Entry
	// Removed are the covered names that the host's index has, and this one lacks.
	Removed []string
}

// Uncover turns what a command's git has written to index.lock into an index for the host, which is not split.
//
// What is staged stays as it was written, at paths too, because it must agree with the HEAD that git has set. But
// the command's git has not seen the files at paths, so nothing that it says about them is kept. An entry there has
// the host's skip-worktree and assume-unchanged bits, and stat data only where the host's index vouches for it.
// A conflict there is not resolved by removing the file.
func Uncover(gitDir string, written []byte, paths []string) (Uncovered, error) {
	x, err := parse(written)
	if err == nil {
		err = x.join(gitDir)
	}
	if err != nil {
		return Uncovered{}, err
	}
	host, modTime, err := load(gitDir)
	if err != nil {
		return Uncovered{}, err
	}
	if host.checksum != nil && len(host.checksum) != len(x.checksum) {
		return Uncovered{}, fmt.Errorf("%w: it uses another hash function than the repository", ErrDamaged)
	}

	x.keepConflicts(host, paths)
	var result Uncovered
	for _, r := range x.at(paths) {
		old := host.lookUp(*r)
		isSame := old != nil && old.mode() == r.mode() && bytes.Equal(old.hash(), r.hash())
		if isSame {
			r.takeStat(old, modTime)
		} else {
			r.forgetStat()
		}
		r.flags &^= assumeUnchangedFlag
		r.extended &^= skipWorktreeFlag
		if old != nil {
			r.flags |= old.flags & assumeUnchangedFlag
			r.extended |= old.extended & skipWorktreeFlag
		}
		// git turns the directories of a sparse index into their files, and back, without changing what is staged.
		isSparse := r.mode()&typeMask == typeDirectory || old == nil && host.hasDirectoryAbove(r.name)
		switch {
		case isSparse:
			r.extended |= skipWorktreeFlag
		case !host.hasName(r.name):
			result.Added = append(result.Added, r.entry())
		case !isSame:
			result.Changed = append(result.Changed, r.entry())
		}
	}
	for _, old := range host.at(paths) {
		if old.mode()&typeMask != typeDirectory && !x.hasName(old.name) && !x.hasDirectoryAbove(old.name) {
			result.Removed = append(result.Removed, string(old.name))
		}
	}
	result.Removed = slices.Compact(result.Removed)
	result.Content = x.encode()
	return result, nil
}

// keepConflicts puts back the host's conflicts at paths whose files x has lost. git ignores skip-worktree in a
// conflict, and so git add -A takes a hidden file for deleted. If the current branch lacks the file, then aborting
// the merge removes it too, and that is left alone.
func (x *index) keepConflicts(host *index, paths []string) {
	const ours = 2 << stageShift
	var lost []record
	for _, r := range host.at(paths) {
		if host.lookUp(record{name: r.name, flags: ours}) != nil && !x.hasName(r.name) {
			lost = append(lost, *r)
		}
	}
	if len(lost) == 0 {
		return
	}
	x.records = merge(x.records, lost)
	// The cached trees lack these files.
	x.extensions = slices.DeleteFunc(x.extensions, func(e []byte) bool { return bytes.HasPrefix(e, []byte("TREE")) })
}

// takeStat gives r the stat data that old has in an index with the given mtime.
func (r *record) takeStat(old *record, indexTime time.Time) {
	r.fixed = slices.Clone(old.fixed)
	// A file that is not older than its index may have changed since, with no change to its stat data. Before git
	// writes a newer index it reads such a file, which the command's git could not. A size of zero makes the host's
	// git do so.
	if int64(binary.BigEndian.Uint32(r.fixed[mtimeOffset:])) >= indexTime.Unix() {
		clear(r.fixed[sizeOffset:statSize])
	}
}

// forgetStat clears the stat data, which makes git read the file to compare it.
func (r *record) forgetStat() {
	mode := r.mode()
	r.fixed = slices.Clone(r.fixed)
	clear(r.fixed[:statSize])
	binary.BigEndian.PutUint32(r.fixed[modeOffset:], mode)
}

// hasName reports whether there is an entry of any stage for name.
func (x *index) hasName(name []byte) bool {
	at, _ := slices.BinarySearchFunc(x.records, record{name: name}, compareRecords)
	return at < len(x.records) && bytes.Equal(x.records[at].name, name)
}

// hasDirectoryAbove reports whether name lies in a directory that a sparse index has as one entry.
func (x *index) hasDirectoryAbove(name []byte) bool {
	// Such a directory has no entries beneath it, so it comes directly before the place where name would be.
	at, _ := slices.BinarySearchFunc(x.records, record{name: name}, compareRecords)
	return at > 0 && x.records[at-1].mode()&typeMask == typeDirectory && bytes.HasPrefix(name, x.records[at-1].name)
}
