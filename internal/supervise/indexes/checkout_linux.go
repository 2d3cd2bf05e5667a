package indexes

import (
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const (
	// Name is that of the index in a git directory.
	Name = "index"
)

// A View is the command's mount namespace.
type View interface {
	// IsMountPoint reports whether something is mounted on path.
	IsMountPoint(path string) bool
	// Mount mounts a rule on top of what is at its path.
	Mount(rule policy.Rule) error
}

// A Checkout looks after the index of one work tree. It is not safe for concurrent use.
type Checkout struct {
	policy.Checkout
	view View
	// seen is the version of the host's index that was last examined.
	seen hostfs.Version
	// isCovered is set if a copy was mounted on that version.
	isCovered bool
	// failure says why no copy could be made of that version.
	failure error
	// tracked holds the covered names that the host's index has had at some time during the run.
	tracked map[string]bool
	// compared holds the names for which a new entry has turned out to differ from the host's file.
	compared map[string]bool
}

// New returns a Checkout whose index is not covered until [Checkout.Refresh] is called.
func New(checkout policy.Checkout, view View) *Checkout {
	c := &Checkout{Checkout: checkout, view: view, tracked: map[string]bool{}, compared: map[string]bool{}}
	if !checkout.TracksCovered {
		c.seen = checkout.Index
	}
	return c
}

// IndexPath returns the path of the index.
func (c *Checkout) IndexPath() string { return c.GitDir + "/" + Name }

// Refresh covers the host's index if that has changed, and needs it. If that fails the command reads the index as it
// is, and only the guard's refusal to store a masked copy protects the repository.
func (c *Checkout) Refresh() {
	// The host may replace the index between the reading and the mounting, so the result is checked.
	const maxAttempts = 5
	for range maxAttempts {
		version, _ := hostfs.VersionAt(c.IndexPath()) // A new repository has no index.
		hasLostCopy := c.isCovered && !c.view.IsMountPoint(c.IndexPath())
		if version == c.seen && !hasLostCopy {
			return
		}
		c.seen, c.isCovered, c.failure = version, false, nil
		if version != (hostfs.Version{}) {
			c.failure = c.cover()
		}
	}
}

func (c *Checkout) cover() error {
	dir, err := openDir(c.GitDir)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	entries, err := gitindex.Find(pathOf(dir), c.Covered)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		c.tracked[entry.Name] = true
	}
	// A change in place leaves the old copy mounted, and then a new one has to go on top.
	if len(entries) == 0 && !c.view.IsMountPoint(c.IndexPath()) {
		return nil
	}
	covered, _, err := gitindex.Cover(pathOf(dir), c.Covered)
	if err != nil {
		return err
	}
	err = c.view.Mount(policy.Rule{
		Path:    c.IndexPath(),
		Access:  policy.Replaced,
		Content: string(covered.Content),
		Masking: &policy.Masking{Source: hostfs.Version{Modified: covered.ModTime.UnixNano()}},
	})
	c.isCovered = err == nil
	return err
}

// openDir follows no symlink, since a running command can turn any part of a path into one.
func openDir(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

// pathOf returns a path that leads to an open directory, wherever that is moved.
func pathOf(dir int) string { return "/proc/self/fd/" + strconv.Itoa(dir) }
