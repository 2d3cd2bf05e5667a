package review

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/filetree"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// A Change is what applying would do to one path.
type Change struct {
	// Path is relative to the workspace.
	Path string
	// Conflict is set if the host has changed the path too.
	Conflict bool
	// Refusal says why the change can never be applied, or is empty.
	Refusal string

	// host is what the workspace has at the path, and next is what it would have afterwards.
	host, next filetree.Node
	// isUnderOpaque is set if the upper directory hides a directory of the host's that is above the path.
	isUnderOpaque bool
	// hasPlaceholders is set for a secret file whose new text comes from a masked copy.
	hasPlaceholders bool
}

// Verb names the kind of change.
func (c *Change) Verb() string {
	switch {
	case !c.host.Exists():
		return "added"
	case !c.next.Exists():
		return "deleted"
	case c.host.Kind() != c.next.Kind():
		return "replaced"
	}
	return "modified"
}

var kindNames = map[uint32]string{unix.S_IFDIR: "a folder", unix.S_IFLNK: "a symlink", unix.S_IFREG: "a file"}

// Detail says what the user should know beyond the verb, or is empty.
func (c *Change) Detail() string {
	bothExist := c.host.Exists() && c.next.Exists()
	switch {
	case bothExist && c.host.Kind() != c.next.Kind():
		return "by " + kindNames[c.next.Kind()]
	case bothExist && c.host.Mode != c.next.Mode:
		return fmt.Sprintf("mode %o to %o", c.host.Perm(), c.next.Perm())
	case c.next.IsRegular() && c.next.Mode&(unix.S_ISUID|unix.S_ISGID) != 0:
		return fmt.Sprintf("mode %o: it runs with your rights for anyone", c.next.Perm())
	case c.next.IsSymlink():
		return kindNames[unix.S_IFLNK]
	case c.hasPlaceholders && c.Refusal == "":
		return "it has a masked copy's placeholders, not the real values"
	}
	return ""
}

// Line describes the change as the list shows it.
func (c *Change) Line() string {
	var remarks []string
	if detail := c.Detail(); detail != "" {
		remarks = append(remarks, detail)
	}
	if c.Refusal != "" {
		remarks = append(remarks, "NEVER APPLIED: "+c.Refusal)
	} else if c.Conflict {
		remarks = append(remarks, "CONFLICT: changed on the host too")
	}
	text := fmt.Sprintf("%-9s %s", c.Verb(), shell.Quote(c.Path))
	if c.IsDir() {
		text += "/"
	}
	if len(remarks) > 0 {
		text += "  (" + strings.Join(remarks, "; ") + ")"
	}
	return text
}

// IsDir reports whether the path will be a directory, or was one if it is deleted.
func (c *Change) IsDir() bool { return cmp.Or(c.next, c.host).IsDir() }

// IsGits reports whether the path is a .git or lies in one. git applies no patch there.
func (c *Change) IsGits() bool { return strings.Contains("/"+strings.ToLower(c.Path)+"/", "/.git/") }

// needsRemoval reports whether what the host has must be unlinked. A rename can replace one file with another, but
// not a file with a directory or the reverse.
func (c *Change) needsRemoval() bool {
	return c.host.Exists() && (!c.next.Exists() || c.host.IsDir() != c.next.IsDir())
}

// A Progress is called for each path that is read or applied. total is 0 while it is not known.
type Progress func(doing string, done, total int)

// Pending holds a review's changes as they were at one moment.
type Pending struct {
	*Review
	// Changes lists each directory before its contents.
	Changes []Change

	// host is the workspace, and upper is the overlay's upper directory.
	host, upper *filetree.Tree
	progress    Progress
	// stored has the bases that were known before the scan, and bases has those of the paths that it visited.
	stored, bases map[string]base
}

// Pending compares the upper directory with the workspace. progress may be nil.
func (r *Review) Pending(progress Progress) (*Pending, error) {
	if progress == nil {
		progress = func(string, int, int) {}
	}
	p := &Pending{Review: r, host: filetree.New(r.spec.Workspace), upper: filetree.New(r.upperDir()), progress: progress}
	if err := p.load(); err != nil {
		return nil, fmt.Errorf("cannot read the changes under review: %w", err)
	}
	return p, nil
}

func (p *Pending) load() error {
	if err := p.checkFormat(); err != nil {
		return err
	}
	since, err := p.readSince()
	if err != nil {
		return err
	}
	if p.isForeign {
		// No command has seen this directory's files, so none of them can serve as a base.
		since = 0
	}
	p.stored, err = readBases(p.dir)
	if err != nil {
		return err
	}
	return p.scan(since)
}

func (p *Pending) close() error { return errors.Join(p.host.Close(), p.upper.Close()) }

// Select returns the changes at and beneath the absolute paths, with those that create the directories above them.
// Without paths it returns all changes. It fails if a path matches none.
func (p *Pending) Select(paths []string) ([]Change, error) {
	if len(paths) == 0 {
		return p.Changes, nil
	}
	isNamed := map[string]bool{}
	isAboveNamed := map[string]bool{}
	for _, path := range paths {
		isNamed[path] = true
		addParents(isAboveNamed, path)
	}
	var chosen []Change
	hasMatched := map[string]bool{}
	for _, c := range p.Changes {
		path := filepath.Join(p.spec.Workspace, c.Path)
		isChosen := isAboveNamed[path] && c.next.IsDir() && !c.host.IsDir()
		for ; path != "/"; path = filepath.Dir(path) {
			if isNamed[path] {
				hasMatched[path] = true
				isChosen = true
			}
		}
		if isChosen {
			chosen = append(chosen, c)
		}
	}
	for _, path := range paths {
		if !hasMatched[path] {
			return nil, &policy.Error{
				Cause: "no change is pending at " + hostfs.Shorten(path, p.spec.Home),
				Hint:  p.command + " lists them",
			}
		}
	}
	return chosen, nil
}

// addParents adds every directory above path to set. It stops at "/" or ".", each of which is its own parent.
func addParents(set map[string]bool, path string) {
	for dir := filepath.Dir(path); !set[dir]; dir = filepath.Dir(dir) {
		set[dir] = true
	}
}
