package question

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// attendedName is the directory in which each process that can ask a person holds a lock on a file of its own.
const attendedName = "attended"

// Claim takes the right to show a question. A conversation has one question on show at a time, whoever shows it.
// It fails if the question is not open. The claim lasts until release is called or the process ends.
func (s Store) Claim(q Question) (release func(), ok bool) {
	file, err := createLockFile(string(s.folder(q.Conversation)) + "/asking")
	if err != nil {
		return nil, false
	}
	release = func() { _ = file.Close() } // Nothing was written.
	if store.TryFlock(int(file.Fd()), store.Exclusive) != nil || !s.IsOpen(q) {
		release()
		return nil, false
	}
	return release, true
}

// Attend says that a person can be asked a conversation's questions, until leave is called or the process ends.
// Only then does a refused connection wait. "" stands for all conversations of the repository.
func (s Store) Attend(conversation string) (leave func(), err error) {
	// A file that is younger than this may be one that another process is just about to lock.
	const grace = time.Minute
	dir := s.dir() + "/" + attendedName
	isLeftOver := func(path string) bool {
		return store.ModifiedBefore(path, time.Now().Add(-grace)) && !isLocked(path)
	}
	store.Sweep(context.Background(), dir, isLeftOver, os.Remove)

	file, err := createLockFile(dir + "/" + store.Name(conversation) + "-" + rand.Text())
	if err != nil {
		return nil, fmt.Errorf("cannot wait for questions: %w", err)
	}
	leave = func() {
		// A file that stays has no lock, and so does not count.
		_ = os.Remove(file.Name())
		_ = file.Close()
	}
	if err := store.WaitFlock(int(file.Fd()), store.Exclusive, grace); err != nil {
		leave()
		return nil, fmt.Errorf("cannot wait for questions: %w", err)
	}
	return leave, nil
}

// IsAttended reports whether a person can be asked a conversation's questions at this moment.
func (s Store) IsAttended(conversation string) bool {
	dir := s.dir() + "/" + attendedName
	entries, _ := os.ReadDir(dir) // If it cannot be listed, nothing waits.
	for _, entry := range entries {
		attended, _, _ := strings.Cut(entry.Name(), "-")
		isMeant := attended == store.Name(conversation) || attended == store.Name("")
		if isMeant && isLocked(dir+"/"+entry.Name()) {
			return true
		}
	}
	return false
}

func createLockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

// isLocked reports whether somebody has an exclusive lock on a file. It tries a shared one, so that two processes
// which look at the same time do not take each other for the holder.
func isLocked(path string) bool {
	file, err := hostfs.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(store.TryFlock(int(file.Fd()), store.Shared), unix.EWOULDBLOCK)
}
