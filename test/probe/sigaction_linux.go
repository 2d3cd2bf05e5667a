package main

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A sigaction is the kernel's struct of that name.
type sigaction struct{ handler, flags, restorer, mask uint64 }

// childAction calls rt_sigaction for SIGCHLD.
func childAction(action, old *sigaction) error {
	const maskSize = 8
	return errorOf(unix.Syscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0))
}

// catchChildren installs a SIGCHLD handler without SA_RESTART. The struct that it passes lies in one KIND of memory:
// anonymous, read-only, private-file or shared-file. It prints "unchanged", or "restarts" if cordon has added that flag
// and changed nothing else.
func catchChildren(args []string) error {
	const saRestart = 0x10000000
	var asked, installed sigaction
	if err := childAction(nil, &asked); err != nil {
		return err
	}
	asked.flags &^= saRestart

	page, err := mapPage(args[0])
	if err != nil {
		return err
	}
	inMemory := (*sigaction)(unsafe.Pointer(&page[0]))
	*inMemory = asked
	if args[0] == "read-only" {
		if err := unix.Mprotect(page, unix.PROT_READ); err != nil {
			return err
		}
	}
	// Before Linux 5.19, cordon adds the flag only if the calling thread has blocked its signals.
	var all unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil); err != nil {
		return err
	}
	if err := errors.Join(childAction(inMemory, nil), childAction(nil, &installed)); err != nil {
		return err
	}

	restarting := asked
	restarting.flags |= saRestart
	switch {
	case installed == asked && *inMemory == asked:
		fmt.Println("unchanged")
	case installed == restarting && *inMemory == restarting:
		fmt.Println("restarts")
	default:
		return fmt.Errorf("asked for %x, but memory has %x and the kernel %x", asked, *inMemory, installed)
	}
	return nil
}

func mapPage(kind string) ([]byte, error) {
	const readWrite = unix.PROT_READ | unix.PROT_WRITE
	size := os.Getpagesize()
	sharing, isFile := map[string]int{"private-file": unix.MAP_PRIVATE, "shared-file": unix.MAP_SHARED}[kind]
	if !isFile {
		return unix.Mmap(-1, 0, size, readWrite, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	}
	file, err := os.Create("page")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, size, readWrite, sharing)
}
