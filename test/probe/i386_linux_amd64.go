package main

import "golang.org/x/sys/unix"

// getpidAsI386 calls getpid with int $0x80, the 32-bit entry, whose system call numbers differ from amd64's.
func getpidAsI386() int32

func callAsI386() error {
	if result := getpidAsI386(); result < 0 {
		return unix.Errno(-result)
	}
	return nil
}
