package proc

import (
	"encoding/binary"
	"errors"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func processOf(info *unix.KinfoProc) (p Process, isAlive bool) {
	const stopped, zombie = 4, 5
	return Process{
		Identity{int(info.Proc.P_pid), info.Proc.P_starttime.Nano()}, int(info.Eproc.Ppid), int(info.Eproc.Pgid),
		info.Proc.P_stat == stopped, unix.ByteSliceToString(info.Proc.P_comm[:]),
	}, info.Proc.P_stat != zombie
}

// Find returns a process, unless that has ended.
func Find(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return processOf(info)
}

// Table lists the processes that have not ended.
func Table() (all []Process, err error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		if p, isAlive := processOf(&infos[i]); isAlive {
			all = append(all, p)
		}
	}
	return all, err
}

// The calls of libproc, which takes cgo, and their flavours.
const (
	pidInfo, taskInfo, vnodePaths, programPath = 2, 4, 9, 11
	pidUsage, firstUsage                       = 9, 0
)

// ask fills buffer, whose size is in bytes.
func ask(call, pid, flavour int, buffer unsafe.Pointer, size uintptr) error {
	_, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, uintptr(call), uintptr(pid), uintptr(flavour), 0, uintptr(buffer), size) //nolint:staticcheck // x/sys has no wrapper
	if errno != 0 {
		return errno
	}
	return nil
}

var ticksPerSecond = sync.OnceValues(func() (uint64, error) { return unix.SysctlUint64("hw.tbfrequency") })

// UsageOf fails with ESRCH for a process that has ended.
func UsageOf(pid int) (Usage, error) {
	var task struct { // proc_taskinfo
		_       [6]uint64
		_       [9]int32
		threads int32
		_       [2]int32
	}
	var usage struct { // rusage_info_v0
		_            [16]byte
		user, system uint64
		_            [5]uint64
		footprint    uint64
		_            [2]uint64
	}
	rate, err := ticksPerSecond()
	err = errors.Join(err, ask(pidInfo, pid, taskInfo, unsafe.Pointer(&task), unsafe.Sizeof(task)), ask(pidUsage, pid, firstUsage, unsafe.Pointer(&usage), 0))
	if err != nil {
		return Usage{}, err
	}
	return Usage{int64(usage.footprint), int64(task.threads), time.Duration(float64(usage.user+usage.system) / float64(rate) * float64(time.Second))}, nil
}

// FreeMemory returns what is left for programs.
func FreeMemory() (int64, error) {
	size, sizeErr := unix.SysctlUint64("hw.memsize")
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	return int64(size / 100 * uint64(percent)), errors.Join(sizeErr, err)
}

// Numbers returns those that a process may have. It works where no list of processes is to be had.
func Numbers() []int {
	pids := make([]int, 100_000)
	for pid := range pids {
		pids[pid] = pid
	}
	return pids
}

// RusageUnit is that of the memory in a rusage, in bytes.
const RusageUnit = 1

// ListensOn returns a process's TCP ports, as far as they can be told.
func ListensOn(pid int) (ports []uint16) {
	const listDescriptors, aSocket, descriptorInfo, socketInfo, tcp, listening = 1, 2, 3, 3, 2, 1
	var descriptors [4096]struct{ fd, kind int32 } // proc_fdinfo
	_ = ask(pidInfo, pid, listDescriptors, unsafe.Pointer(&descriptors), unsafe.Sizeof(descriptors))
	for _, d := range descriptors {
		var socket struct { // socket_fdinfo
			_     [256]byte
			kind  int32
			_     [8]byte
			port  [4]byte
			_     [72]byte
			state int32
			_     [444]byte
		}
		if d.kind != aSocket {
			continue
		}
		_, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, descriptorInfo, uintptr(pid), socketInfo, uintptr(d.fd), uintptr(unsafe.Pointer(&socket)), unsafe.Sizeof(socket)) //nolint:staticcheck // x/sys has no wrapper
		if errno == 0 && socket.kind == tcp && socket.state == listening {
			ports = append(ports, binary.BigEndian.Uint16(socket.port[:]))
		}
	}
	return ports
}
