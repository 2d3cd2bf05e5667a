// Package proc reads what /proc says of other processes.
package proc

import (
	"os"
	"strconv"
	"strings"
)

// Children lists the processes that any thread of pid is the parent of. One that is gone has none.
func Children(pid int) []int {
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(tasks)
	var children []int
	for _, thread := range threads {
		list, _ := os.ReadFile(tasks + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// Descendants lists the processes beneath pid, each after its parent. It may miss one that changes parents meanwhile.
func Descendants(pid int) []int {
	all, seen := []int{pid}, map[int]bool{pid: true}
	for i := 0; i < len(all); i++ {
		for _, child := range Children(all[i]) {
			if !seen[child] {
				all, seen[child] = append(all, child), true
			}
		}
	}
	return all[1:]
}
