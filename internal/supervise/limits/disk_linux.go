package limits

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

const surveyEvery = time.Second

// A diskMeter finds how much space a run's writing takes up.
//
// Only a survey can tell, and that is slow. It waits until one of two cheap signs says that the
// limit may be passed: the file systems' growth, which takes in other programs', and the
// kernel's count of what processes wrote, which misses orphans and fallocate.
type diskMeter struct {
	limit policy.Limit
	*territory
	stage   *stage
	volumes map[uint64]*volume

	// written is the kernel's count at the last look, and mostWritten the highest yet.
	written, mostWritten int64
	// writtenSince and surveyed are the rise of that count since the last survey, and what that found.
	writtenSince, surveyed int64
	// firstSeen has the size of each older file when a survey first found it changed.
	firstSeen map[fileID]int64
	// No survey comes before rested, and with a fixed limit one comes at due, in case both signs fail.
	rested, due time.Time
}

// A volume is a file system that the run can write to.
type volume struct {
	path                string
	atStart, used, free int64
	// grown sums each rise since the last survey, so that what others remove hides little.
	grown, surveyed int64
}

// addVolumes notes how full the file systems of these paths are.
func (m *diskMeter) addVolumes(paths ...string) error {
	for _, path := range paths {
		stat, err := examine(unix.AT_FDCWD, path, 0)
		if isGone(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot examine %s: %w", path, err)
		}
		if m.volumes[deviceOf(&stat)] == nil {
			v := &volume{path: path}
			v.read()
			v.atStart, v.grown, m.volumes[deviceOf(&stat)] = v.used, 0, v
		}
	}
	return nil
}

// read leaves one that does not tell its size, as some FUSE ones, with room for anything.
func (v *volume) read() {
	var fs unix.Statfs_t
	if unix.Statfs(v.path, &fs) != nil || fs.Blocks == 0 {
		v.free = math.MaxInt64
		return
	}
	used := int64(fs.Blocks-fs.Bfree) * fs.Frsize
	v.grown, v.used, v.free = v.grown+max(used-v.used, 0), used, int64(fs.Bavail)*fs.Frsize
}

func (v *volume) growth() int64 { return v.used - v.atStart }

// check looks at the signs, and surveys if they call for it. isLast says that the run is over.
func (m *diskMeter) check(ctx context.Context, count func() (census, error), isLast bool) (*Breach, error) {
	var grown, inMemory int64
	suspect := false
	for _, v := range m.volumes {
		v.read()
		grown += v.grown
		suspect = suspect || m.limit.Auto && min(v.surveyed+v.grown, v.growth()) > autoCeiling(v.free)
	}
	if m.limit.Amount != 0 {
		tree, err := count()
		if err != nil {
			return nil, err
		}
		m.readWritten(tree)
		if inMemory = m.stage.used(tree); inMemory > m.limit.Amount {
			return &Breach{Resource: policy.Disk, Used: inMemory}, nil
		}
		suspect = suspect || inMemory+m.surveyed+max(grown, m.writtenSince) > m.limit.Amount || !isLast && time.Now().After(m.due)
	}
	if !suspect || !isLast && time.Now().Before(m.rested) {
		return nil, nil
	}
	tree, err := count()
	if err != nil || !m.survey(ctx, tree) {
		return nil, err
	}
	if m.limit.Amount != 0 && inMemory+m.surveyed > m.limit.Amount {
		return &Breach{Resource: policy.Disk, Used: inMemory + m.surveyed}, nil
	}
	for _, v := range m.volumes {
		if m.limit.Auto && min(v.surveyed, v.growth()) > autoCeiling(v.free) { // a rebuild frees as much as it takes
			return &Breach{Resource: policy.Disk, Used: v.surveyed, Auto: true}, nil
		}
	}
	return nil, nil
}

// readWritten does without the processes that it may not read.
func (m *diskMeter) readWritten(tree census) {
	var written int64
	for _, p := range append([]process{tree.init}, tree.processes...) {
		if text, err := readFile("/proc/" + strconv.Itoa(p.pid) + "/io"); err == nil {
			written += field(text, "write_bytes:") - field(text, "cancelled_write_bytes:")
		}
	}
	m.writtenSince += max(written-m.written, 0)
	m.written, m.mostWritten = written, max(m.mostWritten, written)
}

// survey reports whether it got to the end.
func (m *diskMeter) survey(ctx context.Context, tree census) bool {
	began, s := time.Now(), m.newSurvey()
	m.readWritten(tree)
	for _, root := range m.roots {
		s.walk(ctx, root)
	}
	s.countUnlinked(tree, func(device uint64) bool { return m.volumes[device] != nil })
	if ctx.Err() != nil {
		return false
	}
	took := time.Since(began)
	m.rested, m.due = time.Now().Add(3*took), time.Now().Add(max(surveyEvery, 100*took))

	// How much of an older file is new is known only from its first sight on.
	// Until then it is no more than the file holds, nor than the run wrote in all, nor than the disks have grown.
	used, grown := s.made, int64(0)
	for _, v := range m.volumes {
		grown += max(v.growth(), 0)
	}
	unexplained := min(m.mostWritten, grown)
	for _, size := range s.made {
		unexplained -= size
	}
	for id, size := range s.older {
		first, known := m.firstSeen[id]
		if !known || size < first {
			first, m.firstSeen[id] = size, size
		}
		share := max(min(first, unexplained), 0)
		unexplained -= share
		used[id.device] += min(share+size-first, size)
	}
	for device, v := range m.volumes {
		if s.blind { // then all growth is taken for the command's
			used[device] = max(used[device], v.growth())
		}
		v.surveyed, v.grown = used[device], 0
	}
	m.surveyed, m.writtenSince = 0, 0
	for _, size := range used {
		m.surveyed += size
	}
	return true
}
