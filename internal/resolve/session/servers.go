package session

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/proc"
)

// macOS has no network namespace in which the runs of a session could share a loopback. Instead each run registers
// its init process in [Layout.Servers], and later runs may connect to the ports on which its descendants listen.

// initFileName returns the name of the file that registers an init process. The file holds a list of ports.
func initFileName(initProcess proc.Identity) string {
	return fmt.Sprintf("keeper-%d-%d", initProcess.PID, initProcess.Started)
}

// RegisterInit lists a run's init process, until unregister is called. The session's other runs with equal network
// rules may then reach its descendants' servers on freePorts, which are the ports that were free when the run began.
func (s *Session) RegisterInit(initProcess proc.Identity, freePorts []uint16) (unregister func(), err error) {
	file := s.Servers() + "/" + initFileName(initProcess)
	unregister = func() { _ = os.Remove(file) } // A file that stays behind matches no process.
	if err := os.MkdirAll(s.Servers(), 0o700); err != nil {
		return unregister, err
	}
	var ports []string
	for _, port := range freePorts {
		ports = append(ports, strconv.Itoa(int(port)))
	}
	return unregister, os.WriteFile(file, []byte(strings.Join(ports, " ")), 0o600)
}

// ServedPorts returns the ports on which the descendants of registered init processes listen. A port counts only if it
// was free when that run began. Otherwise a command could open a service of the host's by listening on the same port.
func (s *Session) ServedPorts() (ports []uint16) {
	files, _ := os.ReadDir(s.Servers()) // Usually there is no such directory.
	if len(files) == 0 {
		return nil
	}
	processes, _ := proc.Table() // If this fails, no port is opened.
	parents := map[int]int{}
	freePorts := map[int][]string{} // The keys are the pids of the registered init processes.
	for _, process := range processes {
		parents[process.PID] = process.Parent
		name := initFileName(process.Identity)
		if slices.ContainsFunc(files, func(file os.DirEntry) bool { return file.Name() == name }) {
			text, _ := os.ReadFile(s.Servers() + "/" + name) // The run may have just ended.
			freePorts[process.PID] = strings.Fields(string(text))
		}
	}
	for _, process := range processes {
		for _, ancestor := range ancestors(process.PID, parents) {
			free, isInit := freePorts[ancestor]
			if !isInit {
				continue
			}
			for _, port := range proc.ListensOn(process.PID) {
				if slices.Contains(free, strconv.Itoa(int(port))) {
					ports = append(ports, port)
				}
			}
		}
	}
	return ports
}

// ancestors lists the processes above pid, without pid 1. The process table is not read atomically,
// so parents may hold a cycle, and the length of the list is bounded.
func ancestors(pid int, parents map[int]int) (list []int) {
	for pid = parents[pid]; pid > 1 && len(list) < len(parents); pid = parents[pid] {
		list = append(list, pid)
	}
	return list
}
