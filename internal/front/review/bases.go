package review

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"cordon/internal/base/filetree"
	"cordon/internal/base/hostfs"
)

// A base is the state that a path had on the host when a command first changed it. It has the part of the merge base
// in a three-way merge: it tells the command's changes from those that the host has made since.
type base struct {
	filetree.Node
	// since is when that command's run began, in nanoseconds since 1970.
	since int64
	// sum is the digest of the content, or noSum, or hiddenDirSum.
	sum string
}

const (
	// noSum means that the content was not read. That is done only if the upper directory has a file to compare it
	// with, and only while the host still has the version that the command saw.
	noSum = "-"
	// hiddenDirSum marks a directory of the host's that the upper directory hides, with all that is in it.
	hiddenDirSum = "+"
)

// isRaced reports whether the host changed the file after the run began. Bases are taken when a run ends, so such a
// base may not be the version that the command saw.
func (b base) isRaced() bool { return b.HasContent() && b.Changed > b.since }

// isCurrent reports whether host is certainly the version that the command saw.
func (b base) isCurrent(host filetree.Node) bool { return !b.isRaced() && b.IsUnchangedIn(host) }

// readBases returns the bases of the review in dir, by their paths relative to the workspace.
func readBases(dir string) (map[string]base, error) {
	const maxSize = 1 << 32
	bases := map[string]base{}
	text, err := hostfs.Read(dir+basesFile, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return bases, nil
	}
	for line := range strings.Lines(text) {
		// A line that a crash has damaged is skipped. At worst its path is then reported as a conflict.
		if path, b, ok := parseBase(line); ok {
			bases[path] = b
		}
	}
	return bases, err
}

// parseBase reads a line that [appendBase] has written.
func parseBase(line string) (path string, b base, ok bool) {
	const fieldCount = 9
	fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", fieldCount)
	if len(fields) != fieldCount {
		return "", base{}, false
	}
	path, err := strconv.Unquote(fields[8])
	if err != nil {
		return "", base{}, false
	}
	number := func(i int) int64 {
		value, _ := strconv.ParseInt(fields[i], 10, 64) // A damaged number gives a base that the host does not match.
		return value
	}
	n := filetree.Node{
		Mode:     uint32(number(0)),
		Size:     number(1),
		Inode:    uint64(number(2)),
		Links:    uint64(number(3)),
		Modified: number(4),
		Changed:  number(5),
	}
	return path, base{Node: n, since: number(6), sum: fields[7]}, true
}

func appendBase(text []byte, path string, b base) []byte {
	return fmt.Appendf(text, "%d %d %d %d %d %d %d %s %q\n",
		b.Mode, b.Size, int64(b.Inode), b.Links, b.Modified, b.Changed, b.since, b.sum, path)
}

// saveBases stores the bases, or discards the layer if it changes nothing. The caller holds the exclusive lock.
func (p *Pending) saveBases() error {
	if len(p.Changes) == 0 {
		return p.discardLayer()
	}
	var text []byte
	for path, b := range p.bases {
		text = appendBase(text, path, b)
	}
	if err := hostfs.Replace(p.dir+basesFile, text); err != nil {
		return err
	}
	// Every change has its base, which the absence of this file records.
	err := os.Remove(p.dir + sinceFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
