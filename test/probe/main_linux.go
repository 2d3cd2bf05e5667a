// Command probe makes one system call, or a few, that a shell script cannot. The black-box tests run it with and
// without cordon. Its first argument picks an entry of probes. It exits 0 if the attempt worked, and otherwise prints
// the errno's name and the error, and exits 1.
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// probes maps each name to a function of the remaining arguments. Their comments give those in capitals.
var probes = map[string]func(args []string) error{
	"args":        func(args []string) error { _, err := fmt.Printf("%q\n", args); return err },
	"rename":      func(args []string) error { return unix.Rename(args[0], args[1]) },
	"setxattr":    func(args []string) error { return unix.Setxattr(args[0], "user.probe", []byte("x"), 0) },
	"swap":        swap,
	"send":        send,
	"echo":        echo,
	"socketpair":  socketpair,
	"lookup":      lookup,
	"interfaces":  interfaces,
	"signals":     signals,
	"shm":         readSharedMemory,
	"ptrace":      func(args []string) error { return unix.PtraceSeize(number(args[0])) },
	"with-key":    withKey,
	"read-key":    readKey,
	"syscall":     rawCall,
	"ioctl":       ioctl,
	"io_uring":    ioUring,
	"bpf":         makeBPFMap,
	"perf":        openPerfEvent,
	"i386":        func([]string) error { return callAsI386() },
	"userns":      userNamespace,
	"in-loopback": inLoopback,
	"listening":   holdingListener,
	"churn":       churn,
	"serving":     serving,
	"race-create": raceCreate,
	"nest":        nest,
	"sigchld":     catchChildren,
}

func main() {
	runtime.LockOSThread()
	// The tests link this program under cordon's name, to start cordon without user namespaces.
	if filepath.Base(os.Args[0]) == "cordon" {
		panic(asInDocker())
	}
	if err := probes[os.Args[1]](os.Args[2:]); err != nil {
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			fmt.Print(unix.ErrnoName(errno), ": ")
		}
		fmt.Println(err)
		os.Exit(1)
	}
}

// number parses a decimal or hexadecimal argument.
func number(text string) int {
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		panic(err)
	}
	return int(n)
}

// swap exchanges the paths A and B over and over, for a minute at most.
func swap(args []string) error {
	fmt.Println("ready")
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(200 * time.Microsecond) {
		if err := unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE); err != nil {
			return err
		}
	}
	return nil
}

// send connects to NETWORK ADDRESS, and writes a line.
func send(args []string) error {
	conn, err := net.DialTimeout(args[0], args[1], 5*time.Second)
	if err != nil {
		return err
	}
	_, err = io.WriteString(conn, "hello\n")
	return errors.Join(err, conn.Close())
}

// echo listens on NETWORK ADDRESS, has a child process send a line there, and prints that line.
func echo(args []string) error {
	listener, err := net.Listen(args[0], args[1])
	if err != nil {
		return err
	}
	defer listener.Close()
	if out, err := exec.Command(os.Args[0], "send", args[0], listener.Addr().String()).Output(); err != nil {
		return fmt.Errorf("%s: %w", out, err)
	}
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// socketpair sends a line through a pair of Unix sockets, and prints it.
func socketpair([]string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if _, err := unix.Write(pair[0], []byte("hello\n")); err != nil {
		return err
	}
	_, err = io.CopyN(os.Stdout, os.NewFile(uintptr(pair[1]), "pair"), 6)
	return err
}

// lookup resolves NAME, and fails unless the answer is a loopback address.
func lookup(args []string) error {
	addresses, err := net.LookupIP(args[0])
	if err == nil && !addresses[0].IsLoopback() {
		return fmt.Errorf("%s is %v", args[0], addresses)
	}
	return err
}

// interfaces prints the network interfaces that are up.
func interfaces([]string) error {
	all, err := net.Interfaces()
	for _, each := range all {
		if each.Flags&net.FlagUp != 0 {
			fmt.Println(each.Name)
		}
	}
	return err
}

// signals prints each signal that arrives, and exits on SIGUSR2.
func signals([]string) error {
	arrived := make(chan os.Signal, 64)
	signal.Notify(arrived, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1,
		unix.SIGUSR2, unix.SIGWINCH)
	fmt.Println("ready")
	for each := range arrived {
		if each == unix.SIGUSR2 {
			break
		}
		if _, err := fmt.Println("got", each); err != nil {
			return err
		}
	}
	return nil
}

// readSharedMemory prints the text in the System V shared memory segment ID.
func readSharedMemory(args []string) error {
	memory, err := unix.SysvShmAttach(number(args[0]), 0, unix.SHM_RDONLY)
	if err == nil {
		fmt.Println(unix.ByteSliceToString(memory))
	}
	return err
}

// withKey puts SECRET into a new session keyring, and executes COMMAND.
func withKey(args []string) error {
	if _, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0); err != nil {
		return err
	}
	if _, err := unix.AddKey("user", "probe-key", []byte(args[0]), unix.KEY_SPEC_SESSION_KEYRING); err != nil {
		return err
	}
	return execute(args[1:])
}

// readKey prints the secret that withKey has stored.
func readKey([]string) error {
	key, err := unix.KeyctlSearch(unix.KEY_SPEC_SESSION_KEYRING, "user", "probe-key", 0)
	if err != nil {
		return err
	}
	secret := make([]byte, 64)
	n, err := unix.KeyctlBuffer(unix.KEYCTL_READ, key, secret, 0)
	if err == nil {
		fmt.Println(string(secret[:n]))
	}
	return err
}

// userNamespace starts a child in a new user namespace.
func userNamespace([]string) error {
	cmd := exec.Command("true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
	return cmd.Run()
}

// inLoopback brings loopback up in the current network namespace, drops the ambient capabilities that this needed, and
// executes COMMAND.
func inLoopback(args []string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	if err := errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)); err != nil {
		return err
	}
	return execute(args)
}

// churn calls mkdir COUNT times on paths that all differ, to fill the supervisor's records. Half of the calls fail with
// ENOENT, and half are under DIR, where cordon must refuse them.
func churn(args []string) error {
	for i := range number(args[0]) / 2 {
		name := "/missing/" + strconv.Itoa(i)
		if unix.Mkdir("."+name, 0o755) == nil || unix.Mkdir(args[1]+"/"+strconv.Itoa(i), 0o755) == nil {
			return errors.New("a directory was made")
		}
	}
	return nil
}

// execute replaces this process with a command.
func execute(argv []string) error {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, argv, os.Environ())
}
