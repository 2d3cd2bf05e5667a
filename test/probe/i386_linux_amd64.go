package main

import "golang.org/x/sys/unix"

func getpidAsI386() int32

func callAsI386() error {
	if result := getpidAsI386(); result < 0 {
		return unix.Errno(-result)
	}
	return nil
}
