package proc

import "golang.org/x/sys/unix"

// Find returns a process, and false if it has ended.
func Find(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return processOf(info)
}

// Table lists all the processes that have not ended.
func Table() ([]Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Process
	for i := range infos {
		if process, isAlive := processOf(&infos[i]); isAlive {
			all = append(all, process)
		}
	}
	return all, err
}

func processOf(info *unix.KinfoProc) (process Process, isAlive bool) {
	const (
		stopped = 4 // SSTOP
		zombie  = 5 // SZOMB
	)
	process = Process{
		Identity:  Identity{PID: int(info.Proc.P_pid), Started: info.Proc.P_starttime.Nano()},
		Parent:    int(info.Eproc.Ppid),
		Group:     int(info.Eproc.Pgid),
		IsStopped: info.Proc.P_stat == stopped,
		Name:      unix.ByteSliceToString(info.Proc.P_comm[:]),
	}
	return process, info.Proc.P_stat != zombie
}

// Numbers returns every pid that a process can have. It is for a caller whose sandbox refuses [Table].
func Numbers() []int {
	const pidLimit = 100_000 // PID_MAX + 1
	pids := make([]int, pidLimit)
	for pid := range pids {
		pids[pid] = pid
	}
	return pids
}
