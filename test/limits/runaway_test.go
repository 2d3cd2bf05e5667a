//go:build linux

package limits

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// runAway is the program runaway. It performs one action, whose arguments are numbers; sizes are in MiB. If a command
// follows those, it runs that while it still holds what it has taken.
func runAway(action string, args []string) {
	number := func() int {
		n, err := strconv.Atoi(args[0])
		check(err)
		args = args[1:]
		return n
	}
	switch action {
	case "undumpable":
		check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
		runAway(args[0], args[1:])
		return
	case "reserve":
		mapMemory(-1, number(), unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	case "touch":
		touch(mapMemory(-1, number(), unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
	case "touch-aloud": // It prints a line for each MiB.
		for part := range slices.Chunk(mapMemory(-1, number(), unix.MAP_PRIVATE|unix.MAP_ANONYMOUS), 1<<20) {
			touch(part)
			fmt.Println()
		}
	case "touch-shared":
		touch(mapMemory(-1, number(), unix.MAP_SHARED|unix.MAP_ANONYMOUS))
	case "map-stdin":
		touch(mapMemory(0, number(), unix.MAP_SHARED))
	case "memfd":
		fd, err := unix.MemfdCreate("hog", 0)
		check(err)
		for range number() {
			_, err = unix.Write(fd, bytes.Repeat([]byte{1}, 1<<20))
			check(err)
		}
	case "threads":
		for range number() {
			go func() { _ = unix.Pause() }()
		}
	case "unwaited": // Each child uses less CPU time than the limit, and is never waited for.
		signal.Ignore(unix.SIGCHLD)
		for range number() {
			_ = exec.Command("runaway", "spin", "300").Run() // With SIGCHLD ignored, wait fails with ECHILD.
		}
	case "spin":
		spinUntil(number())
	case "spin-aloud": // It prints a line for each millisecond.
		for i := range number() {
			spinUntil(i + 1)
			fmt.Println()
		}
	case "socket":
		_, err := unix.Socket(number(), number(), number())
		fmt.Println(err)
	case "ptrace": // Where ptrace is allowed, this request fails with ESRCH, since nothing is traced.
		_, _, errno := unix.Syscall(unix.SYS_PTRACE, unix.PTRACE_PEEKUSR, uintptr(os.Getpid()), 0)
		if errno != unix.ESRCH {
			check(errno)
		}
	case "own-servers":
		for range number() {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			check(err)
			conn, err := net.Dial("tcp", listener.Addr().String())
			check(err)
			check(conn.Close())
			check(listener.Close())
		}
	case "ask-proxy":
		askProxy(number())
	default:
		check(fmt.Errorf("no action is named %q", action))
	}
	if len(args) > 0 {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		check(cmd.Run())
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "runaway:", err)
		os.Exit(1)
	}
}

func mapMemory(fd, mebibytes, flags int) []byte {
	memory, err := unix.Mmap(fd, 0, mebibytes<<20, unix.PROT_READ|unix.PROT_WRITE, flags)
	check(err)
	return memory
}

func touch(memory []byte) {
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
}

// spinUntil spins until the process has used this much CPU time in all.
func spinUntil(milliseconds int) {
	for now := new(unix.Timespec); now.Nano() < int64(milliseconds)*1e6; {
		check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, now))
	}
}

// askProxy asks the run's own proxy for a port on loopback.
func askProxy(port int) {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	check(err)
	conn, err := net.DialTimeout("tcp", proxy.Host, time.Minute)
	check(err)
	_, err = fmt.Fprintf(conn, "CONNECT 127.0.0.1:%d HTTP/1.1\r\nHost: 127.0.0.1:%[1]d\r\n\r\n", port)
	check(err)
	line, err := bufio.NewReader(conn).ReadString('\n')
	check(err)
	fmt.Print(line)
}
