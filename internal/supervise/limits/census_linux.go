package limits

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A process is what anyone may read of one, even if it is undumpable.
type process struct {
	identity
	parent int
	// folder is its own in /proc, or a living thread's if the first has ended.
	folder            string
	threads, resident int64
	// hasExecuted is set once it has memory that no other such process shares.
	hasExecuted bool
	// reaped is the CPU time of the children that it has waited for.
	cpu, reaped time.Duration
}

// An identity tells a process from a later one with the same pid.
type identity struct {
	pid     int
	started int64
}

// A census is a tree at about one moment.
type census struct {
	init process
	// processes are the command's, each after its parent.
	processes []process
	threads   int64
}

// takeCensus reads the tree beneath init. It stops once it knows of more than most threads,
// unless that is 0: a storm leaves it little time to run.
func takeCensus(init int, most int64) (c census, err error) {
	var queue []int
	if c.init, err = readProcess(init); err == nil {
		queue, err = childrenOf(init, init)
	}
	if err != nil {
		return c, fmt.Errorf("cannot list the command's processes: %w", err)
	}
	seen := map[int]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if known := c.threads + int64(len(queue)); most != 0 && known > most {
			c.threads = known
			break
		}
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		p, err := readProcess(queue[0])
		var children []int
		if err == nil {
			children, err = p.visitThreads()
		}
		if isGone(err) {
			continue
		}
		if err != nil {
			return c, fmt.Errorf("cannot list the command's processes: %w", err)
		}
		c.processes, c.threads, queue = append(c.processes, p), c.threads+p.threads, append(queue, children...)
	}
	return c, nil
}

func isGone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) }

func readProcess(pid int) (process, error) {
	p, err := readStat("/proc/" + strconv.Itoa(pid))
	p.pid = pid
	return p, err
}

func readStat(folder string) (process, error) {
	// As proc_pid_stat(5) numbers them.
	const state, ppid, flags, utime, stime, cutime, cstime, threads, starttime, rss = 3, 4, 9, 14, 15, 16, 17, 20, 22, 24
	const tick, forkedOnly = 10 * time.Millisecond, 0x40 // PF_FORKNOEXEC
	text, err := readFile(folder + "/stat")
	if err != nil {
		return process{}, err
	}
	// The name before them is the process's own choice.
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= rss-state {
		return process{}, fmt.Errorf("%s/stat has too few fields", folder)
	}
	at := func(index int) int64 { return number(fields[index-state]) }
	return process{
		identity: identity{started: at(starttime)}, parent: int(at(ppid)), folder: folder, hasExecuted: at(flags)&forkedOnly == 0,
		threads: at(threads), resident: at(rss) * int64(os.Getpagesize()),
		cpu: time.Duration(at(utime)+at(stime)) * tick, reaped: time.Duration(at(cutime)+at(cstime)) * tick,
	}, nil
}

// visitThreads lists the children of each. If the first thread has ended, the
// process shows neither memory nor files, so another one stands in.
func (p *process) visitThreads() ([]int, error) {
	if p.threads <= 1 {
		return childrenOf(p.pid, p.pid)
	}
	tasks := p.folder + "/task/"
	threads, err := namesIn(tasks)
	if err != nil {
		return nil, err
	}
	var all []int
	for _, thread := range threads {
		children, err := childrenOf(p.pid, int(number(thread)))
		if err != nil && !isGone(err) {
			return nil, err
		}
		if all = append(all, children...); p.resident == 0 {
			if other, err := readStat(tasks + thread); err == nil {
				p.folder, p.resident = other.folder, other.resident
			}
		}
	}
	return all, nil
}

func childrenOf(pid, thread int) (children []int, err error) {
	text, err := readFile("/proc/" + strconv.Itoa(pid) + "/task/" + strconv.Itoa(thread) + "/children")
	for word := range strings.FieldsSeq(text) {
		children = append(children, int(number(word)))
	}
	return children, err
}

func namesIn(path string) ([]string, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

// isAlive reports whether the process still has memory. One that is ending closes its folder as an undumpable one does.
func (p *process) isAlive() bool {
	now, err := readStat(p.folder)
	return !isGone(err) && (err != nil || now.resident > 0)
}
