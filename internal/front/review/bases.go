package review

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
)

// A base is how the host had a path when a command first changed it.
type base struct {
	node
	// since is when that command began. A file that has changed since then may not be the one that it saw.
	since int64
	// sum is "-" unless the command left a file there too, or it is covering.
	sum string
}

// covering marks a folder of the host's that the copy hides, with all in it.
const covering = "+"

func (b base) isRaced() bool { return b.hasContent() && b.Changed > b.since }

// stillHolds reports whether a node is the very one.
func (n node) stillHolds(now node) bool {
	if n.Links > 1 { // which changes with each of its other names
		now.Links, now.Changed = n.Links, n.Changed
	}
	return n == now || n.isDir() && now.isDir()
}

func readBases(dir string) (map[string]base, error) {
	bases := map[string]base{}
	text, err := hostfs.Read(dir+basesFile, 1<<32)
	if errors.Is(err, fs.ErrNotExist) {
		return bases, nil
	}
	// A line that a crash has torn costs a conflict at most.
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 9)
		if path, err := strconv.Unquote(fields[len(fields)-1]); err == nil && len(fields) == 9 {
			number := func(i int) int64 {
				value, _ := strconv.ParseInt(fields[i], 10, 64)
				return value
			}
			bases[path] = base{node{uint32(number(0)), number(1), uint64(number(2)), uint64(number(3)), number(4), number(5)}, number(6), fields[7]}
		}
	}
	return bases, err
}

// keep stores the bases, or drops a layer that changes nothing. It takes the lock alone.
func (p *Pending) keep() error {
	if len(p.Changes) == 0 {
		return p.drop()
	}
	var text []byte
	for path, b := range p.bases {
		text = fmt.Appendf(text, "%d %d %d %d %d %d %d %s %q\n", b.Mode, b.Size, int64(b.Inode), b.Links, b.Modified, b.Changed, b.since, b.sum, path)
	}
	err := hostfs.Replace(p.dir+basesFile, text)
	if err == nil {
		if err = os.Remove(p.dir + sinceFile); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return err
}
