package main

import (
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// serving serves a folder at an address for as long as a command runs.
func serving(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "max-age=86400")
			http.FileServer(http.Dir(args[1])).ServeHTTP(w, r)
		}))
	}()
	cmd := exec.Command(args[2], args[3:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// raceCreate makes a file past the watch: another thread keeps changing the first
// letter of its name. It tries for 20 seconds at most.
func raceCreate(args []string) error {
	name := append([]byte(args[0]), 0)
	_ = os.WriteFile(args[0], nil, 0o644)
	go func() {
		for {
			flip(&name[0], '_')
			flip(&name[0], args[0][0])
		}
	}()
	here := unix.AT_FDCWD
	for end := time.Now().Add(20 * time.Second); time.Now().Before(end); {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&name[0])), unix.O_WRONLY|unix.O_CREAT, 0o644, 0, 0)
		if errno != 0 {
			continue
		}
		_, _ = unix.Write(int(fd), []byte("planted\n"))
		_ = unix.Close(int(fd))
		if os.Remove("_"+args[0][1:]) != nil {
			return nil
		}
	}
	return errors.New("never won the race")
}

//go:noinline
func flip(letter *byte, to byte) { *letter = to }

// nest makes so many folders, each in the last, and closes them.
func nest(args []string) error {
	for range number(args[0]) {
		if err := errors.Join(os.Mkdir("deep", 0o700), os.WriteFile("file", nil, 0), os.Chmod(".", 0o100), os.Chdir("deep")); err != nil {
			return err
		}
	}
	return nil
}
