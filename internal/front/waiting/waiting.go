// Package waiting stores requests that wait for a person: approvals of commands, and questions about refusals.
//
// A request is a file ID.waiting, whose ID is a hash of what is asked. So equal requests are one file, and any number
// of processes can put them without a lock. The file's mtime is when the request was last made.
// What is in the file, and what an answer is, is the business of the package that asks.
package waiting

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

const (
	// Longest is how long a request waits.
	Longest = 24 * time.Hour

	suffix      = ".waiting"
	maxFileSize = 8 << 20
)

// A Dir is a directory of requests. It may hold other files too, such as the answers, and need not exist yet.
type Dir string

// A Request is a stored request.
type Request struct {
	ID    string
	Text  string
	Asked time.Time
}

func (d Dir) file(id string) string { return string(d) + "/" + id + suffix }

// Put stores a request, in place of an earlier one with the same id.
func (d Dir) Put(id string, text []byte) error { return hostfs.Replace(d.file(id), text) }

// Renew records that a request which is stored already has been made again.
func (d Dir) Renew(id string, now time.Time) error { return os.Chtimes(d.file(id), now, now) }

// Remove deletes a request. If that fails, the request is merely listed until it expires.
func (d Dir) Remove(id string) { _ = os.Remove(d.file(id)) }

// Get returns a request, unless it is missing, cannot be read, or has expired.
func (d Dir) Get(id string, now time.Time) (r Request, found bool) {
	info, err := os.Lstat(d.file(id))
	if err != nil || now.Sub(info.ModTime()) > Longest {
		return Request{}, false
	}
	text, err := hostfs.Read(d.file(id), maxFileSize)
	return Request{ID: id, Text: text, Asked: info.ModTime()}, err == nil
}

// List returns the requests that have not expired, the oldest first. With an error it returns those that it could read.
func (d Dir) List(now time.Time) ([]Request, error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var requests []Request
	for _, entry := range entries {
		id, isRequest := strings.CutSuffix(entry.Name(), suffix)
		if !isRequest {
			continue
		}
		if r, found := d.Get(id, now); found {
			requests = append(requests, r)
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return a.Asked.Compare(b.Asked) })
	return requests, err
}

// Sweep deletes every file and empty directory in d that was last modified before a time.
func (d Dir) Sweep(before time.Time) {
	isOld := func(path string) bool { return store.ModifiedBefore(path, before) }
	store.Sweep(context.Background(), string(d), isOld, os.Remove)
}
