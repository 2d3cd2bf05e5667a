package limits

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// scanInterval is the least time between two scans that nothing but the clock calls for.
const scanInterval = time.Second

// A diskMeter finds how much space a command's writing takes up.
//
// Only a scan of the writable paths can tell, and that is slow. So each poll makes a cheap estimate, which is what
// the last scan found plus what may have been added since, and scans only if that exceeds the limit. The estimate
// uses the larger of two figures: the growth of the file systems, which includes other programs' files and lags on
// some file systems, and the kernel's count of the processes' writes, which misses orphans and fallocate. Since both
// can be too low, a fixed limit also has a scan about every second.
type diskMeter struct {
	limit        policy.Limit
	area         *writableArea
	sampleWrites func() (writeSample, error)
	// volumes has the file systems that the command can write to, by device.
	volumes map[uint64]*volume

	// written is the kernel's count of writes at the last poll. It falls when a process ends unreaped or removes a
	// file, so mostWritten keeps the highest value, and writtenSinceScan adds up each rise since the last scan.
	written, mostWritten, writtenSinceScan int64
	// scanned is the space that the last scan found.
	scanned int64
	// firstSize has the size of each modified file when a scan first found it changed.
	firstSize map[fileID]int64
	// No scan starts before earliestScan. Under a fixed limit one starts at latestScan, whatever the estimate.
	earliestScan, latestScan time.Time
}

// A volume is a file system that the command can write to.
type volume struct {
	// path is any file on it.
	path                    string
	usedAtStart, used, free int64
	// grownSinceScan adds up each rise of used since the last scan, so that what others remove hides little.
	grownSinceScan int64
	// scanned is the space that the last scan found on this volume.
	scanned int64
}

func newDiskMeter(view *policy.View, area *writableArea, sampleWrites func() (writeSample, error)) (*diskMeter, error) {
	m := &diskMeter{
		limit:        view.Limits[policy.Disk],
		area:         area,
		sampleWrites: sampleWrites,
		volumes:      map[uint64]*volume{},
		firstSize:    map[fileID]int64{},
		latestScan:   time.Now().Add(scanInterval),
	}
	// The session's directory is named only once the command can write to it, which is too late to note how full its
	// file system was. It is most likely on that of the state directory. If not, the first poll adds it.
	_ = m.addVolumes(view.StateDir)
	return m, m.addVolumes(area.roots...)
}

// addVolumes notes how full the file systems of these paths are, unless they are known already.
func (m *diskMeter) addVolumes(paths ...string) error {
	for _, path := range paths {
		file, err := statAt(unix.AT_FDCWD, path, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot examine %s: %w", path, err)
		}
		if m.volumes[file.device] == nil {
			m.volumes[file.device] = newVolume(path)
		}
	}
	return nil
}

func newVolume(path string) *volume {
	v := &volume{path: path}
	v.refresh()
	v.usedAtStart = v.used
	v.grownSinceScan = 0
	return v
}

// refresh reads how full the file system is. One that does not tell its size, as some FUSE file systems do not,
// is taken to have room for anything.
func (v *volume) refresh() {
	var stat unix.Statfs_t
	if unix.Statfs(v.path, &stat) != nil || stat.Blocks == 0 {
		v.free = unlimited
		return
	}
	used := int64(stat.Blocks-stat.Bfree) * blockSize(&stat)
	v.grownSinceScan += max(used-v.used, 0)
	v.used = used
	v.free = int64(stat.Bavail) * blockSize(&stat)
}

// growth returns how much fuller the file system is than at the start of the run. It may be negative.
func (v *volume) growth() int64 { return v.used - v.usedAtStart }

// exceedsAuto reports whether a command that has written this much to the volume exceeds the "auto" limit. No more
// than the volume's growth counts, because a rebuild frees as much space as it takes.
func (v *volume) exceedsAuto(written int64) bool {
	return autoCeiling(policy.Disk, v.free).judge(min(written, v.growth())) != nil
}

// check is one poll.
func (m *diskMeter) check(ctx context.Context) (*Breach, error) {
	if err := m.addVolumes(m.area.sessionDirs...); err != nil {
		return nil, err
	}
	now := time.Now()
	mayScan := !now.Before(m.earliestScan)
	mustScan := m.limit.Amount != 0 && now.After(m.latestScan)
	return m.measure(ctx, mayScan, mustScan)
}

// checkAtEnd is the last look after the command has ended. It does not wait for the pause after the last scan.
func (m *diskMeter) checkAtEnd() (*Breach, error) {
	return m.measure(context.Background(), true, false)
}

// measure makes the estimate, and scans if that or mustScan calls for it and mayScan allows it.
func (m *diskMeter) measure(ctx context.Context, mayScan, mustScan bool) (*Breach, error) {
	for _, v := range m.volumes {
		v.refresh()
	}
	// The auto limit alone needs nothing from the processes until it scans.
	scansForAuto := mayScan && m.mayExceedAuto()
	if m.limit.Amount == 0 && !scansForAuto {
		return nil, nil
	}
	writes, err := m.sampleWrites()
	if err != nil {
		return nil, err
	}
	m.noteWritten(writes.written)
	fixed := fixedCeiling(policy.Disk, m.limit)
	if breach := fixed.judge(writes.inTmpfs); breach != nil {
		return breach, nil
	}

	needsScan := mustScan || writes.inTmpfs+m.estimate() > fixed.amount || scansForAuto
	if !needsScan || !mayScan {
		return nil, nil
	}
	files := m.scan(ctx, writes)
	if ctx.Err() != nil {
		return nil, nil // The run is over, and the scan was cut short.
	}
	m.charge(files, writes)

	if breach := fixed.judge(writes.inTmpfs + m.scanned); breach != nil {
		return breach, nil
	}
	for _, v := range m.volumes {
		if m.limit.Auto && v.exceedsAuto(v.scanned) {
			return &Breach{Resource: policy.Disk, Used: v.scanned, Auto: true}, nil
		}
	}
	return nil, nil
}

func (m *diskMeter) noteWritten(written int64) {
	m.writtenSinceScan += max(written-m.written, 0)
	m.written = written
	m.mostWritten = max(m.mostWritten, written)
}

// estimate returns the most space that the command is likely to take up on all volumes together.
func (m *diskMeter) estimate() int64 {
	var grown int64
	for _, v := range m.volumes {
		grown += v.grownSinceScan
	}
	return m.scanned + max(grown, m.writtenSinceScan)
}

// mayExceedAuto reports whether the command would exceed the "auto" limit if all growth since the last scan were its.
func (m *diskMeter) mayExceedAuto() bool {
	for _, v := range m.volumes {
		if m.limit.Auto && v.exceedsAuto(v.scanned+v.grownSinceScan) {
			return true
		}
	}
	return false
}

// scan walks the writable paths, and sets the times for the next scan. Scans that the estimate calls for take at
// most a quarter of the time, and those that only the clock calls for a hundredth.
func (m *diskMeter) scan(ctx context.Context, writes writeSample) *scan {
	began := time.Now()
	files := newScan(m.area)
	for _, root := range m.area.roots {
		files.walk(ctx, root)
	}
	if writes.addUnlinked != nil {
		writes.addUnlinked(files, func(device uint64) bool { return m.volumes[device] != nil })
	}
	took := time.Since(began)
	m.earliestScan = time.Now().Add(3 * took)
	m.latestScan = time.Now().Add(max(scanInterval, 100*took))
	return files
}

// charge works out from a scan how much space is the command's, and starts the next estimate from there.
func (m *diskMeter) charge(files *scan, writes writeSample) {
	charged := m.addedToModifiedFiles(files, writes)
	for device, size := range files.created {
		charged[device] += size
	}
	for device, v := range m.volumes {
		if files.isIncomplete {
			// The command may be hiding files, so all growth is taken to be its own.
			charged[device] = max(charged[device], v.growth())
		}
		v.scanned = charged[device]
		v.grownSinceScan = 0
	}
	m.writtenSinceScan = 0
	m.scanned = 0
	for _, size := range charged {
		m.scanned += size
	}
}

// addedToModifiedFiles returns, by device, how much the command has added to files that are older than the run.
//
// What a file has gained since a scan first found it changed is known. What it gained before that is not, since
// nothing recorded its size at the start. That part is taken to be as large as it can be: all such parts together
// are at most what the volumes have grown and the processes have written, less the files that were created.
func (m *diskMeter) addedToModifiedFiles(files *scan, writes writeSample) map[uint64]int64 {
	var addedInAll int64
	for _, v := range m.volumes {
		addedInAll += max(v.growth(), 0)
	}
	if writes.hasCount {
		addedInAll = min(addedInAll, m.mostWritten)
	}
	unassigned := max(addedInAll-files.totalCreated(), 0)

	added := map[uint64]int64{}
	for id, size := range files.modified {
		firstSize, isKnown := m.firstSize[id]
		if !isKnown || size < firstSize {
			firstSize = size
			m.firstSize[id] = size
		}
		gainedBefore := min(firstSize, unassigned)
		unassigned -= gainedBefore
		added[id.device] += gainedBefore + size - firstSize
	}
	return added
}
