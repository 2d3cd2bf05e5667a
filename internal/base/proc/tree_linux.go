package proc

import (
	"os"
	"strings"
)

// A Tree is a process and its descendants at about one moment. The kernel offers no atomic snapshot, so a tree can
// miss a process that changes parents meanwhile, and can hold both a process that ended and one that began after it.
type Tree struct {
	Root Stat
	// Descendants lists each process after its parent.
	Descendants []Stat
	// Threads counts the threads of the descendants.
	Threads int64
}

// ReadTree reads root and its descendants. Unless maxThreads is 0, it stops as soon as it knows of more threads than
// that, because a fork bomb leaves the caller little CPU time. Descendants is then incomplete.
func ReadTree(root int, maxThreads int64) (Tree, error) {
	rootStat, err := ReadStat(root)
	if err != nil {
		return Tree{}, err
	}
	queue, err := childrenOfThread(root, root)
	if err != nil {
		return Tree{}, err
	}
	tree := Tree{Root: rootStat}
	seen := map[int]bool{}
	for len(queue) > 0 {
		knownThreads := tree.Threads + int64(len(queue)) // Each queued process has at least one.
		if maxThreads != 0 && knownThreads > maxThreads {
			tree.Threads = knownThreads
			break
		}
		pid := queue[0]
		queue = queue[1:]
		if seen[pid] {
			continue
		}
		seen[pid] = true

		stat, children, err := readWithChildren(pid)
		if IsGone(err) {
			continue
		}
		if err != nil {
			return Tree{}, err
		}
		tree.Descendants = append(tree.Descendants, stat)
		tree.Threads += stat.Threads
		queue = append(queue, children...)
	}
	return tree, nil
}

// readWithChildren reads a process, and lists the children of all its threads.
func readWithChildren(pid int) (Stat, []int, error) {
	stat, err := ReadStat(pid)
	if err != nil {
		return Stat{}, nil, err
	}
	threads := []int{pid}
	if stat.Threads > 1 {
		threads, err = Threads(pid)
		if err != nil {
			return Stat{}, nil, err
		}
		stat.useLivingThread(threads)
	}
	children, err := childrenOfThreads(pid, threads)
	return stat, children, err
}

// useLivingThread mends the Stat of a process whose first thread has ended. /proc/PID then shows neither memory nor
// file descriptors, but the directory of each living thread does.
func (s *Stat) useLivingThread(threads []int) {
	for _, thread := range threads {
		if s.Resident != 0 {
			return
		}
		if other, err := readStatIn(threadDirOf(s.PID, thread)); err == nil {
			s.Dir = other.Dir
			s.Resident = other.Resident
		}
	}
}

// Threads lists the ids of a process's threads.
func Threads(pid int) ([]int, error) { return numbersIn(Path(pid, "task")) }

// Children lists the children of all the threads of a process. A process that has ended has none.
func Children(pid int) []int {
	threads, _ := Threads(pid)
	children, _ := childrenOfThreads(pid, threads)
	return children
}

// Descendants lists the processes beneath pid, each after its parent. It may miss one that changes parents meanwhile.
// Unlike [ReadTree] it goes on after any error, for callers that signal as many processes as they can find.
func Descendants(pid int) []int {
	all := []int{pid}
	seen := map[int]bool{pid: true}
	for i := 0; i < len(all); i++ {
		for _, child := range Children(all[i]) {
			if !seen[child] {
				seen[child] = true
				all = append(all, child)
			}
		}
	}
	return all[1:]
}

// childrenOfThreads skips the threads that have ended. Beside any other error it returns the children that it found.
func childrenOfThreads(pid int, threads []int) (all []int, failure error) {
	for _, thread := range threads {
		children, err := childrenOfThread(pid, thread)
		if err != nil && !IsGone(err) {
			failure = err
		}
		all = append(all, children...)
	}
	return all, failure
}

func childrenOfThread(pid, thread int) ([]int, error) {
	text, err := os.ReadFile(threadDirOf(pid, thread) + "/children")
	var children []int
	for word := range strings.FieldsSeq(string(text)) {
		children = append(children, int(parseNumber(word)))
	}
	return children, err
}
