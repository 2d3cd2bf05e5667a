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

// A draft is the file that a program gets when it opens one of these files for writing. The watch sees neither writes
// nor reads, nor a close. So a draft is committed when it is found to be closed, or when git locks the file. Until
// then it is mounted on the path, for a reader to find what has been written.
//
// Without mounts, a rebase's draft is the host's file itself, as git reads the list as soon as the editor has ended.
type draft struct {
	// file is open for reading only, as the kernel tells whether any writer is left.
	file *os.File
	// base is the text that the draft had at its start.
	base string
	// stored is the path of a draft that is mounted.
	stored   string
	isOnHost bool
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
	k.Protect(path)
	text, err := k.currentText(path)
	if err != nil {
		return err
	}
	d := &draft{base: text, isOnHost: k.Holder == nil && gitrepo.IsRebaseFile(path)}
	if d.isOnHost {
		d.file, err = hostfs.OpenExactly(path)
	} else {
		err = k.fill(d)
	}
	if k.drafts == nil {
		k.drafts, k.refusals = map[string]*draft{}, map[string]*RefusedError{}
	}
	k.drafts[path] = d
	if err == nil && d.stored != "" {
		k.setCover(path, cover{})
		err = k.Holder.CoverWith(path, d.stored)
	}
	if err != nil {
		k.closeDraft(path)
	}
	return err
}

// fill makes the file of a draft. One that is only in memory cannot be mounted.
func (k *Keeper) fill(d *draft) (err error) {
	var file *os.File
	if k.Holder == nil {
		fd, err := unix.MemfdCreate("draft", unix.MFD_CLOEXEC)
		if err != nil {
			return err
		}
		file = os.NewFile(uintptr(fd), "draft")
	} else {
		if file, err = k.store().CreateTemp(); err != nil {
			return err
		}
		d.stored = file.Name()
	}
	defer file.Close()
	if _, err := file.WriteString(d.base); err != nil {
		return err
	}
	d.file, err = reopen(file, os.O_RDONLY)
	return err
}

// currentText returns what the command finds at path. It makes the host's file if that is missing.
func (k *Keeper) currentText(path string) (string, error) {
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

func (d *draft) read() (string, error) {
	text, err := io.ReadAll(io.NewSectionReader(d.file, 0, gitrepo.MaxConfigSize+1))
	if len(text) > gitrepo.MaxConfigSize {
		return "", unix.EFBIG
	}
	return string(text), err
}

// commitClosedDrafts also checks the drafts on the host, which must not wait for their writers.
func (k *Keeper) commitClosedDrafts() {
	for path, d := range k.drafts {
		if d.isClosed() {
			k.commitDraft(path)
		} else if d.isOnHost {
			k.noteRefusal(path, k.checkOnHost(path, d))
		}
	}
}

// commitDraft ends the draft of a file, if there is one. A writer that is left then has a file that has been replaced.
func (k *Keeper) commitDraft(path string) {
	d := k.drafts[path]
	if d == nil {
		return
	}
	if d.isOnHost {
		isClosed := d.isClosed()
		k.noteRefusal(path, k.checkOnHost(path, d))
		if isClosed {
			k.closeDraft(path)
		}
		return
	}
	written, err := d.read()
	k.closeDraft(path)
	if err == nil && written != d.base {
		err = k.commitSince(path, d.base, written)
	}
	k.noteRefusal(path, errors.Join(err, k.show(path)))
}

// noteRefusal is for an error that no call is left to return.
func (k *Keeper) noteRefusal(path string, err error) {
	if err == nil {
		return
	}
	refusal, isRefusal := errors.AsType[*RefusedError](err)
	if !isRefusal {
		refusal = refusalOfText(path)
		refusal.Rule = hostfs.Cause(err)
	}
	k.refusals[path] = refusal
}

// commitSince commits a text that was made from base. The settings that have changed meanwhile stay.
func (k *Keeper) commitSince(path, base, written string) error {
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
	d := k.drafts[path]
	if d == nil {
		return
	}
	_ = d.file.Close() // It was only read.
	if d.stored != "" {
		_ = os.Remove(d.stored) // The store sweeps up what is left.
	}
	delete(k.drafts, path)
}

// Truncate is the call of that name.
func (k *Keeper) Truncate(path string, length int64) error {
	file, err := k.Open(path, unix.O_WRONLY)
	if err != nil {
		return err
	}
	err = errors.Join(file.Truncate(length), file.Close())
	k.commitClosedDrafts()
	return err
}

// CommitAt commits the drafts at and beneath a path that is about to be renamed or locked.
func (k *Keeper) CommitAt(dir string) {
	for path := range k.drafts {
		if hostfs.Within(path, dir) {
			k.commitDraft(path)
		}
	}
}
