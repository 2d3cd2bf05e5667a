package gitfiles

import (
	"errors"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
)

// A draft is a file in memory that a program gets when it opens one of these files for writing. The watch does not see
// writes, nor a close. So a draft is committed when the file is next read or locked, or is found to be closed.
type draft struct {
	// file is open for reading only, as the kernel tells whether any writer is left.
	file *os.File
	// base is the text that the draft had at its start or its last commit.
	base string
}

// Open is open for writing, with that call's flags. The caller must close the file.
func (k *Keeper) Open(path string, flags int) (*os.File, error) {
	const maxDrafts = 64
	k.commitClosedDrafts()
	if k.drafts[path] == nil {
		if len(k.drafts) == maxDrafts {
			return nil, unix.ENFILE
		}
		if err := k.beginDraft(path); err != nil {
			return nil, err
		}
	}
	return reopen(k.drafts[path].file, flags&(unix.O_ACCMODE|unix.O_APPEND|unix.O_TRUNC))
}

func reopen(file *os.File, flags int) (*os.File, error) {
	return os.OpenFile("/proc/self/fd/"+strconv.Itoa(int(file.Fd())), flags, 0)
}

func (k *Keeper) beginDraft(path string) error {
	text, err := k.currentText(path)
	if err != nil {
		return err
	}
	fd, err := unix.MemfdCreate("draft", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	memory := os.NewFile(uintptr(fd), path)
	defer memory.Close()
	if _, err := memory.WriteString(text); err != nil {
		return err
	}
	file, err := reopen(memory, os.O_RDONLY)
	if err != nil {
		return err
	}
	if k.drafts == nil {
		k.drafts, k.refusals = map[string]*draft{}, map[string]*RefusedError{}
	}
	k.drafts[path] = &draft{file: file, base: text}
	return nil
}

// currentText returns what the command finds at path. It makes the host's file if that is missing.
func (k *Keeper) currentText(path string) (string, error) {
	k.Protect(path)
	file, err := readHost(path)
	if err != nil {
		return "", err
	}
	if err := writeHost(path, file, file.text); err != nil {
		return "", err
	}
	text, _, err := k.textToShow(path, file.text)
	return text, err
}

// isClosed asks for a read lease, which the kernel gives only on a file that nobody has open for writing.
func (d *draft) isClosed() bool {
	if _, err := unix.FcntlInt(d.file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return false
	}
	_, err := unix.FcntlInt(d.file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil
}

func (k *Keeper) commitClosedDrafts() {
	for path, d := range k.drafts {
		if d.isClosed() {
			k.commitDraft(path)
		}
	}
}

// commitDraft commits what has been written so far, if path has a draft.
func (k *Keeper) commitDraft(path string) {
	d := k.drafts[path]
	if d == nil {
		return
	}
	if d.isClosed() {
		defer k.closeDraft(path)
	}
	written, err := io.ReadAll(io.NewSectionReader(d.file, 0, gitrepo.MaxConfigSize+1))
	if err == nil && string(written) == d.base {
		return
	}
	if err == nil {
		err = k.commitSince(path, d.base, string(written))
	}
	delete(k.refusals, path)
	if err == nil {
		d.base = string(written)
		return
	}
	refusal, isRefusal := errors.AsType[*RefusedError](err)
	if !isRefusal {
		refusal = refusalOfText(path)
		refusal.Rule = err.Error()
	}
	k.refusals[path] = refusal
}

// commitSince commits a text that was made from base. The settings that have changed meanwhile stay.
func (k *Keeper) commitSince(path, base, written string) error {
	if len(written) > gitrepo.MaxConfigSize {
		return unix.EFBIG
	}
	current, err := k.currentText(path)
	if err != nil {
		return err
	}
	if current == base || gitrepo.IsRebaseFile(path) {
		return k.commit(path, written)
	}
	if _, isExact := gitrepo.ParseConfig(written); !isExact {
		return refusalOfText(path)
	}
	before := gitrepo.ConfigValues(base)
	edits := before.ChangesTo(gitrepo.ConfigValues(written))
	for key := range before.ChangesTo(gitrepo.ConfigValues(current)) {
		delete(edits, key)
	}
	merged, err := gitrepo.EditConfig(current, edits)
	if err != nil {
		return err
	}
	return k.commit(path, merged)
}

func (k *Keeper) closeDraft(path string) {
	if d := k.drafts[path]; d != nil {
		_ = d.file.Close() // It was only read.
		delete(k.drafts, path)
	}
}

// Truncate is the call of that name.
func (k *Keeper) Truncate(path string, length int64) error {
	file, err := k.Open(path, unix.O_WRONLY)
	if err != nil {
		return err
	}
	err = errors.Join(file.Truncate(length), file.Close())
	k.commitDraft(path)
	return err
}

// CommitAt commits the drafts at and beneath a path that is about to be renamed.
func (k *Keeper) CommitAt(dir string) {
	for path := range k.drafts {
		if hostfs.Within(path, dir) {
			k.commitDraft(path)
		}
	}
}
