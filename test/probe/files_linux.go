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

// serving listens at ADDRESS and serves DIR over HTTP, for as long as COMMAND runs.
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

// raceCreate creates the file NAME although the guard refuses that. While one thread calls openat, another keeps
// changing the name's first letter in memory, until the guard reads one name and the kernel the other. It gives up
// after 20 seconds.
func raceCreate(args []string) error {
	name := append([]byte(args[0]), 0)
	// One plain attempt comes first, which the guard refuses and records.
	_ = os.WriteFile(args[0], nil, 0o644)
	go func() {
		for {
			flip(&name[0], '_')
			flip(&name[0], args[0][0])
		}
	}()
	here := unix.AT_FDCWD
	for end := time.Now().Add(20 * time.Second); time.Now().Before(end); {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&name[0])),
			unix.O_WRONLY|unix.O_CREAT, 0o644, 0, 0)
		if errno != 0 {
			continue
		}
		_, _ = unix.Write(int(fd), []byte("planted\n"))
		_ = unix.Close(int(fd))
		// If the file with the other name does not exist, the kernel has created NAME.
		if os.Remove("_"+args[0][1:]) != nil {
			return nil
		}
	}
	return errors.New("never won the race")
}

// flip is not inlined, so that the compiler keeps both of the loop's stores.
//
//go:noinline
func flip(letter *byte, to byte) { *letter = to }

// nest makes COUNT directories, each inside the last, and takes away the permission to list or change them.
func nest(args []string) error {
	for range number(args[0]) {
		if err := os.Mkdir("deep", 0o700); err != nil {
			return err
		}
		if err := os.WriteFile("file", nil, 0); err != nil {
			return err
		}
		if err := os.Chmod(".", 0o100); err != nil {
			return err
		}
		if err := os.Chdir("deep"); err != nil {
			return err
		}
	}
	return nil
}
