package survey

import (
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp tells one state of one directory from every other. The kernel sets a directory's ctime whenever an entry is
// added, removed or renamed, or its permissions change. Unlike the mtime, no process can set it back.
type stamp struct {
	device, inode uint64
	ctime         int64
}

// Two changes within one tick of the clock leave the same ctime. So a ctime proves something only once it is older
// than these margins.
const (
	// fineMargin is two ticks of the slowest kernel clock.
	fineMargin = 20 * time.Millisecond
	// coarseMargin is for a file system that rounds times to one or two seconds.
	coarseMargin = 3 * time.Second
)

// stampOf returns the stamp of the directory at the cursor, or zero if a change could leave the stamp as it is.
func (w *walk) stampOf(stat *unix.Stat_t) stamp {
	ctime := stat.Ctim.Nano()
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || !isSafelyOld(ctime, w.now) || !w.isReliable(deviceOf(stat)) {
		return stamp{}
	}
	return stamp{device: deviceOf(stat), inode: stat.Ino, ctime: ctime}
}

func isSafelyOld(ctime, now int64) bool {
	margin := fineMargin
	if ctime%int64(time.Second) == 0 {
		margin = coarseMargin
	}
	return ctime > 0 && ctime < now-int64(margin)
}

// checkStamps sets isUnchanged throughout a cached tree. The stat of each directory is nearly all that a later survey
// costs, so in a large tree several threads share them.
func checkStamps(root string, tree *dir, now int64) {
	const dirsForAThread, maxThreads = 250, 4
	threads := min(1+tree.count()/dirsForAThread, maxThreads, runtime.GOMAXPROCS(0))
	check := func(turn int) {
		c := checker{walk: walk{cursor: newCursor(root), now: now}, turn: turn, threads: threads}
		defer c.close()
		c.check(tree)
	}
	var others sync.WaitGroup
	for turn := 1; turn < threads; turn++ {
		others.Go(func() { check(turn) })
	}
	check(0)
	others.Wait()
}

func (d *dir) count() int {
	count := 1
	for i := range d.subdirs {
		count += d.subdirs[i].count()
	}
	return count
}

// A checker passes all directories, and examines those whose turn is its own. The turn changes with each batch.
type checker struct {
	walk
	turn, threads, passed int
}

func (c *checker) check(d *dir) {
	const batch = 64
	if c.passed/batch%c.threads == c.turn && d.stamp != (stamp{}) {
		var stat unix.Stat_t
		d.isUnchanged = c.stat(&stat) == nil && c.stampOf(&stat) == d.stamp
	}
	c.passed++
	for i := range d.subdirs {
		if c.enter(d.subdirs[i].name) {
			c.check(&d.subdirs[i])
			c.leave()
		}
	}
}
