package review

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A Change is what is to become of one path.
type Change struct {
	// Path starts at the workspace.
	Path string
	// Conflict is set if the host has changed it too.
	Conflict bool
	// Refusal says why it can never be applied, or is empty.
	Refusal string

	host, next node
	// isCovered is set beneath a folder that hides the host's.
	isCovered bool
}

// Verb names the kind of change.
func (c *Change) Verb() string {
	switch {
	case c.host.Mode == 0:
		return "added"
	case c.next.Mode == 0:
		return "deleted"
	case c.host.kind() != c.next.kind():
		return "replaced"
	}
	return "modified"
}

// Detail tells what is not plain from that, or is empty.
func (c *Change) Detail() string {
	kinds := map[uint32]string{unix.S_IFDIR: "a folder", unix.S_IFLNK: "a symlink", unix.S_IFREG: "a file"}
	switch {
	case c.Verb() == "replaced":
		return "by " + kinds[c.next.kind()]
	case c.Verb() == "modified" && c.host.Mode != c.next.Mode:
		return fmt.Sprintf("mode %o to %o", c.host.Mode&0o7777, c.next.Mode&0o7777)
	case c.next.kind() == unix.S_IFREG && c.next.Mode&(unix.S_ISUID|unix.S_ISGID) != 0:
		return fmt.Sprintf("mode %o: it runs with your rights for anyone", c.next.Mode&0o7777)
	case c.next.kind() == unix.S_IFLNK:
		return kinds[unix.S_IFLNK]
	}
	return ""
}

// IsDir reports whether it is about a folder.
func (c *Change) IsDir() bool { return cmp.Or(c.next, c.host).isDir() }

// removes reports whether what the host has must first go.
func (c *Change) removes() bool {
	return c.host.Mode != 0 && (c.next.Mode == 0 || c.host.isDir() != c.next.isDir())
}

// Progress hears of each path. total is 0 while that is not known.
type Progress func(doing string, done, total int)

// Pending are a review's changes at one moment.
type Pending struct {
	*Review
	// Changes has each folder before what it holds.
	Changes []Change

	host, copy *tree
	progress   Progress
	// stored are the bases that there were, and bases those of the paths that were met.
	stored, bases map[string]base
}

// Pending compares the copy with the workspace, as far as commands have touched it. progress may be nil.
func (r *Review) Pending(progress Progress) (*Pending, error) {
	p := &Pending{Review: r, host: &tree{r.spec.Workspace, nil, map[string]uint32{}}, copy: &tree{r.upper(), nil, map[string]uint32{}}, progress: progress}
	if p.progress == nil {
		p.progress = func(string, int, int) {}
	}
	since, err := r.readSince()
	if err = cmp.Or(r.checkFormat(), err); err == nil {
		p.stored, err = readBases(r.dir)
	}
	if r.isForeign {
		since = 0 // No command has seen this folder's files, so none of them can serve as a base.
	}
	if err == nil {
		err = p.scan(since)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the changes under review: %w", err)
	}
	return p, nil
}

func (p *Pending) scan(since int64) error {
	if p.Changes, p.bases = nil, map[string]base{}; errors.Is(unix.Access(p.upper(), unix.F_OK), unix.ENOENT) {
		return nil
	}
	err := p.visit(".", place{true, true, false, since})
	if err == nil {
		p.vet()
	}
	return errors.Join(err, p.close())
}

func (p *Pending) close() error { return errors.Join(p.host.close(), p.copy.close()) }

// A place is a folder, as its entries need to know it.
type place struct {
	onHost, inCopy, covers bool
	// since is for new bases. It is 0 if no command can have changed anything that has none.
	since int64
}

func (p *Pending) visit(path string, in place) (err error) {
	c := Change{Path: path, isCovered: in.covers}
	if in.onHost {
		c.host, err = p.host.stat(path)
	}
	if in.inCopy && err == nil {
		c.next, err = p.copy.stat(path)
	}
	// A device stands for what was deleted. Sockets and FIFOs are not kept.
	isSpecial := func(n node) bool { return n.Mode != 0 && !n.isDir() && !n.hasContent() }
	if err != nil || isSpecial(c.host) && c.host.kind() == c.next.kind() || filepath.Base(path) == scratchName && c.next.Mode == 0 && !in.covers {
		return err
	}
	if isSpecial(c.next) {
		c.next = node{}
	}
	was, err := p.baseOf(&c, in.since)
	if err != nil {
		return err
	}
	p.progress("reading", len(p.bases), 0)
	isChange, err := p.judge(&c, was)
	at := len(p.Changes)
	if isChange {
		p.Changes = append(p.Changes, c)
	}
	if err == nil && (c.host.isDir() || c.next.isDir()) {
		err = p.visitFolder(&c, was, in)
	}
	// The host has removed a folder that commands had only passed through.
	if isChange && len(p.Changes) == at+1 && c.host.Mode == 0 && was.isDir() && was.Mode == c.next.Mode {
		p.Changes = p.Changes[:at]
	}
	return err
}

func (p *Pending) visitFolder(c *Change, was base, in place) (err error) {
	inner := place{c.host.isDir(), c.next.isDir(), in.covers || !c.next.isDir(), in.since}
	var names, hosts []string
	if inner.inCopy {
		var mark [1]byte
		if names, err = p.copy.names(c.Path); err != nil {
			return err
		}
		fd, _ := p.copy.folder(c.Path) // it is open
		size, _ := unix.Fgetxattr(fd, "user.overlay.opaque", mark[:])
		inner.covers = inner.covers || size == 1 && mark[0] == 'y'
	}
	// No command has seen what the host has put in a folder since that was hidden, nor what is in one that it has just moved here.
	if was.sum == covering || c.host.Changed > in.since && c.host.Modified <= in.since && c.Path != "." {
		inner.since = 0
	}
	if inner.covers && inner.onHost {
		was.sum = covering
		p.bases[c.Path] = was
		hosts, err = p.host.names(c.Path)
	}
	names = append(names, hosts...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err == nil {
			err = p.visit(filepath.Join(c.Path, name), inner)
		}
	}
	return err
}

func (p *Pending) baseOf(c *Change, since int64) (b base, err error) {
	b, isKnown := p.stored[c.Path]
	if !isKnown {
		b = base{c.host, since, "-"}
	}
	if b.sum == "-" && b.hasContent() && c.next.hasContent() && !b.isRaced() && b.stillHolds(c.host) {
		b.sum, err = p.host.sum(c.Path, c.host)
	}
	p.bases[c.Path] = b
	return b, err
}

// judge compares three ways, and sets Conflict. What an interrupted apply has left is none.
func (p *Pending) judge(c *Change, was base) (isChange bool, err error) {
	host, next := c.host, c.next
	switch {
	case next.Mode == 0 && (host.Mode == 0 || filepath.Base(c.Path) == scratchName):
		return host.Mode != 0, nil
	case host.isDir() && next.isDir():
		isHosts := was.isDir() && host.Mode != was.Mode && host.Mode != was.Mode|0o700
		c.Conflict = isHosts
		return host.Mode != next.Mode && (!isHosts || next.Mode != was.Mode), nil
	}
	sum := func(t *tree, n node) string {
		text, sumErr := t.sum(c.Path, n)
		err = cmp.Or(err, sumErr)
		return text
	}
	mayEqual := func(a, b node) bool {
		return a.hasContent() && a.Mode == b.Mode && (a.Size == b.Size || isIndex(c.Path))
	}
	isBase := func(t *tree, n node) bool { return was.sum != "-" && mayEqual(n, was.node) && sum(t, n) == was.sum }
	switch {
	case was.stillHolds(host) && !was.isRaced():
		isChange = !isBase(p.copy, next)
	case isBase(p.copy, next), mayEqual(host, next) && sum(p.host, host) == sum(p.copy, next):
	default:
		isHalfReplaced := host.Mode == 0 && next.Mode != 0 && was.isDir() != next.isDir()
		isChange, c.Conflict = true, !isHalfReplaced && !isBase(p.host, host)
	}
	return isChange, err
}
