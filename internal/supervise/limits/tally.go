package limits

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// A Tally holds a run to its limits with only what macOS tells of processes and disks.
type Tally struct {
	spec *policy.View
	// cpu has what was last seen of each living process, and used adds up all that ever was.
	cpu  map[proc.Identity]time.Duration
	used time.Duration
	// PeakMemory is that of the largest process.
	PeakMemory int64

	began time.Time
	roots []string
	disks map[uint64]*disk
	// surveyed is what the last survey found.
	surveyed int64
}

// A disk's grown sums each rise since the last survey.
type disk struct {
	path                 string
	atStart, free, grown int64
}

// NewTally notes how things stand before the command starts.
func NewTally(spec *policy.View) *Tally {
	const tick = 20 * time.Millisecond // of the clock that stamps files
	t := &Tally{spec: spec, began: time.Now().Add(-tick), disks: map[uint64]*disk{}}
	for _, rule := range spec.Rules {
		var stat unix.Stat_t
		isCovered := slices.ContainsFunc(t.roots, func(root string) bool { return hostfs.Within(rule.Path, root) })
		if rule.Access != policy.Writable && rule.Access != policy.Private || unix.Lstat(rule.Path, &stat) != nil {
			continue
		}
		free := freeOn(rule.Path)
		if t.disks[uint64(stat.Dev)] = (&disk{rule.Path, free, free, 0}); !isCovered { //nolint:unconvert,nolintlint // narrower on macOS
			t.roots = append(t.roots, rule.Path)
		}
	}
	return t
}

// freeOn finds room for anything on a disk that does not tell its size.
func freeOn(path string) int64 {
	var system unix.Statfs_t
	if unix.Statfs(path, &system) != nil || system.Blocks == 0 {
		return math.MaxInt64 / 2
	}
	return int64(system.Bavail) * int64(system.Bsize) //nolint:unconvert,nolintlint // narrower on macOS
}

// Pause is the time between two calls of Check.
func (t *Tally) Pause() time.Duration {
	if IsChosen(t.spec) {
		return chosenPause
	}
	return defaultPause
}

// CPU returns what the processes were seen to use.
func (t *Tally) CPU() time.Duration { return t.used }

// Check judges the command's processes as they are now.
func (t *Tally) Check(processes []proc.Process) (*Breach, error) {
	var memory, threads int64
	cpu := make(map[proc.Identity]time.Duration, len(processes))
	for _, p := range processes {
		usage, err := proc.UsageOf(p.PID)
		if errors.Is(err, unix.ESRCH) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot tell what %s uses: %w", p.Name, err)
		}
		memory, threads, t.PeakMemory = memory+usage.Memory, threads+usage.Threads, max(t.PeakMemory, usage.Memory)
		cpu[p.Identity], t.used = usage.CPU, t.used+max(usage.CPU-t.cpu[p.Identity], 0)
	}
	t.cpu = cpu
	for _, b := range []Breach{{policy.Pids, threads, false}, {policy.Memory, memory, false}, {policy.CPUTime, int64(t.used), false}} {
		if most := t.spec.Limits[b.Resource].Amount; most != 0 && b.Used > most {
			return &b, nil
		}
	}
	if !t.spec.Limits[policy.Memory].Auto || memory <= autoCeiling("", 0).amount {
		return nil, nil
	}
	free, err := proc.FreeMemory()
	if err != nil || memory <= autoCeiling("", free).amount {
		return nil, err
	}
	return &Breach{policy.Memory, memory, true}, nil
}

// WatchDisk returns a breach, or nil once ctx has ended and a last look has found none. It may run beside Check.
func (t *Tally) WatchDisk(ctx context.Context) *Breach {
	limit, pause := t.spec.Limits[policy.Disk], defaultDiskPause
	if limit.Amount != 0 {
		pause = chosenPause
	}
	for rest := pause; limit.Auto || limit.Amount != 0; {
		select {
		case <-ctx.Done():
			if limit.Amount == 0 {
				return nil
			}
			return t.checkDisk(limit)
		case <-time.After(rest):
		}
		began := time.Now()
		if breach := t.checkDisk(limit); breach != nil {
			return breach
		}
		rest = max(pause, 3*time.Since(began))
	}
	return nil
}

// checkDisk surveys only if the disks have grown by enough, which takes in other programs' files.
func (t *Tally) checkDisk(limit policy.Limit) *Breach {
	var grown, sinceStart int64
	room := int64(math.MaxInt64)
	for _, d := range t.disks {
		free := freeOn(d.path)
		d.grown, d.free = d.grown+max(d.free-free, 0), free
		if grown, sinceStart = grown+d.grown, sinceStart+max(d.atStart-free, 0); free < d.atStart {
			room = min(room, free)
		}
	}
	passes := func(used int64) *Breach {
		if isFixed := limit.Amount != 0 && used > limit.Amount; isFixed || limit.Auto && used > autoCeiling("", room).amount {
			return &Breach{policy.Disk, used, !isFixed}
		}
		return nil
	}
	if passes(t.surveyed+grown) == nil {
		return nil
	}
	for _, d := range t.disks {
		d.grown = 0
	}
	changed, isBlind := t.survey()
	// An old file that has changed counts whole, but no more than the disks have grown.
	if t.surveyed = min(changed, max(sinceStart, t.surveyed+grown)); isBlind {
		t.surveyed = max(t.surveyed, sinceStart)
	}
	return passes(t.surveyed)
}

// survey adds up the files that have changed during the run. It is blind if a folder that has changed is closed.
func (t *Tally) survey() (size int64, isBlind bool) {
	const block = 512
	for _, root := range t.roots {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error { // which goes on after any error
			var stat unix.Stat_t
			if statErr := unix.Lstat(path, &stat); statErr == nil && time.Unix(stat.Ctim.Unix()).After(t.began) {
				size, isBlind = size+stat.Blocks*block, isBlind || errors.Is(err, fs.ErrPermission)
			} else if statErr != nil && !errors.Is(statErr, unix.ENOENT) {
				isBlind = true
			}
			return nil
		})
	}
	return size, isBlind
}
