package limits

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/policy"
)

// write makes a file of random bytes, which no file system can compress.
func write(t *testing.T, path string, size int) {
	t.Helper()
	content := make([]byte, size)
	_, _ = rand.Read(content)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, content, 0o644))
}

// beginRun returns the area of a run that may write to root, and that has begun after all earlier changes to files.
func beginRun(t *testing.T, root string) *writableArea {
	t.Helper()
	const twoTicks = 25 * time.Millisecond
	time.Sleep(twoTicks)
	view := &policy.View{}
	view.Rules = []policy.Rule{{Path: root, Access: policy.Writable}}
	view.Reserved = []string{root + "/reserved"}
	area, err := newWritableArea(view)
	must(t, err)
	return area
}

// wholeMebibytes rounds down, which drops the space of directories and symlinks.
func wholeMebibytes(s *scan) int64 {
	total := s.totalCreated()
	for _, size := range s.modified {
		total += size
	}
	return total / mebibyte
}

func TestAScanCountsWhatHasChangedOnce(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	write(t, root+"/untouched", mebibyte)
	write(t, root+"/rewritten", 1)
	area := beginRun(t, root)
	area.addSessionDir(root + "/session")

	for _, counted := range []string{"rewritten", "a/b/new", "session/home/new"} {
		write(t, root+"/"+counted, mebibyte)
	}
	must(t, os.Link(root+"/a/b/new", root+"/second-name"))
	write(t, outside+"/new", mebibyte)
	must(t, os.Symlink(outside, root+"/symlink"))
	write(t, root+"/reserved/new", mebibyte)
	write(t, root+"/session/layers/home/work/new", mebibyte)

	files := (&diskMeter{area: area}).scan(t.Context(), writeSample{})
	if got := wholeMebibytes(files); got != 3 || files.isIncomplete {
		t.Errorf("the scan has found %d MiB, want 3; isIncomplete is %v", got, files.isIncomplete)
	}
}

func TestAScanKnowsWhenATreeIsTooDeep(t *testing.T) {
	root := t.TempDir()
	must(t, os.MkdirAll(root+strings.Repeat("/d", 130), 0o755))
	files := newScan(&writableArea{})
	files.walk(t.Context(), root)
	if !files.isIncomplete {
		t.Error("the scan counts as complete")
	}
}

func TestTheDiskLimit(t *testing.T) {
	for name, c := range map[string]struct {
		onDisk  int
		inTmpfs int64
		trips   bool
	}{
		"below it":           {onDisk: mebibyte},
		"above it":           {onDisk: 3 * mebibyte, trips: true},
		"in the tmpfs alone": {inTmpfs: 3 * mebibyte, trips: true},
		"both together":      {onDisk: mebibyte, inTmpfs: 3 * mebibyte / 2, trips: true},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			write(t, root+"/older", 3*mebibyte)
			view := &policy.View{}
			view.Limits = map[policy.Resource]policy.Limit{policy.Disk: {Amount: 2 * mebibyte}}
			writes := writeSample{written: int64(c.onDisk), hasCount: true, inTmpfs: c.inTmpfs}
			m, err := newDiskMeter(view, beginRun(t, root), func() (writeSample, error) { return writes, nil })
			must(t, err)
			write(t, root+"/new", c.onDisk)

			breach, err := m.checkAtEnd()
			must(t, err)
			if (breach != nil) != c.trips {
				t.Errorf("the breach is %+v", breach)
			}
		})
	}
}

func TestWhatAScanIsChargedFor(t *testing.T) {
	const device = 1
	older := map[fileID]int64{{device: device, inode: 1}: 1000}
	for name, c := range map[string]struct {
		files           scan
		growth, written int64
		want            int64
	}{
		"its own new files":          {scan{created: map[uint64]int64{device: 30}}, 500, 30, 30},
		"an old file, not grown":     {scan{modified: older}, 0, 1000, 0},
		"an old file, as written":    {scan{modified: older}, 500, 20, 20},
		"an old file, at most whole": {scan{modified: older}, 5000, 5000, 1000},
		"all growth if it may hide":  {scan{isIncomplete: true}, 500, 0, 500},
	} {
		m := &diskMeter{volumes: map[uint64]*volume{device: {used: c.growth}}, firstSize: map[fileID]int64{}}
		m.noteWritten(c.written)
		m.charge(&c.files, writeSample{hasCount: true})
		if got := m.estimate(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestTheAutoLimitOnDisk(t *testing.T) {
	const nineTenths = 900 * mebibyte
	filled := volume{used: 2 * nineTenths, free: 100 * mebibyte}
	if filled.exceedsAuto(nineTenths) || !filled.exceedsAuto(nineTenths+1) {
		t.Error("the limit is not at nine tenths")
	}
	rebuilt := volume{usedAtStart: 2 * nineTenths, used: 2 * nineTenths, free: 1}
	if rebuilt.exceedsAuto(nineTenths) {
		t.Error("a command that has freed as much as it has written exceeds the limit")
	}
}
