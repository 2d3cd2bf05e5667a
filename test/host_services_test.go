//go:build linux

package test

import (
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

// listen starts a server outside the sandbox, and returns its address and a channel with what it receives.
func listen(w *world.World, network, address string) (string, <-chan string) {
	received := make(chan string, 16)
	if network == "udp" || network == "unixgram" {
		conn, err := net.ListenPacket(network, address)
		w.Check(err)
		w.T.Cleanup(func() { _ = conn.Close() })
		go func() {
			for buffer := make([]byte, 512); ; {
				n, _, err := conn.ReadFrom(buffer)
				if err != nil {
					return
				}
				received <- string(buffer[:n])
			}
		}()
		address = conn.LocalAddr().String()
	} else {
		listener, err := net.Listen(network, address)
		w.Check(err)
		w.T.Cleanup(func() { _ = listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				text, _ := io.ReadAll(conn)
				_ = conn.Close()
				received <- string(text)
			}
		}()
		address = listener.Addr().String()
	}
	if address[0] == '/' {
		w.Check(os.Chmod(address, 0o777))
	}
	return address, received
}

func arrives(received <-chan string, within time.Duration) bool {
	select {
	case <-received:
		return true
	case <-time.After(within):
		return false
	}
}

func wantUnreachable(w *world.World, network, address string, flags ...string) {
	w.T.Helper()
	address, received := listen(w, network, address)
	script := "probe send " + network + " " + address
	if o := w.Confined(script, flags...); o.Code > 1 || arrives(received, 50*time.Millisecond) {
		w.T.Errorf("the service was reached, or nothing ran: %v", o)
	}
	if o := w.Bare(script); !arrives(received, 10*time.Second) {
		w.T.Errorf("the probe does not work bare: %v", o)
	}
}

func TestHostServicesAreOutOfReach(t *testing.T) {
	world.Each(t, func(w *world.World) {
		wantUnreachable(w, "tcp", "127.0.0.1:0")
		wantUnreachable(w, "tcp", "[::1]:0")
		wantUnreachable(w, "udp", "127.0.0.1:0")
		wantUnreachable(w, "unix", "@"+w.Top)
		wantUnreachable(w, "unix", w.Top+"/agent.sock")
		wantUnreachable(w, "unixgram", w.Top+"/log.sock")
		wantUnreachable(w, "unix", w.Mkdir("~/.docker")+"/docker.sock", "--read", "~")
	})
}

func TestSocketsInGrantedFolders(t *testing.T) {
	world.Each(t, func(w *world.World) {
		if slices.Contains(decode(w, w.Cordon("--json", "true")).NotEnforced, "sockets_in_granted_folders") {
			// cordon declares that it cannot block this here, and that declaration must be true.
			address, _ := listen(w, "unix", w.Path("tmux.sock"))
			w.Confined("probe send unix " + address).Works()
			return
		}
		wantUnreachable(w, "unix", w.Path("tmux.sock"))
		wantUnreachable(w, "unix", w.Mkdir("~/run")+"/bus", "--read", "~/run")
	})
}

func TestGrantedSocket(t *testing.T) {
	world.Each(t, func(w *world.World) {
		address, received := listen(w, "unix", w.Mkdir("~/run")+"/agent")
		w.Setenv("SSH_AUTH_SOCK", address)
		w.Confined(`probe send unix "$SSH_AUTH_SOCK"`, "--socket", "$SSH_AUTH_SOCK").Works()
		if !arrives(received, 10*time.Second) {
			w.T.Error("nothing arrived")
		}
		w.Confined("chmod 700 "+address, "--socket", address).Fails()
		wantUnreachable(w, "unix", w.Path("~/run/other"), "--socket", address)
	})
}

// This test runs its own DNS resolver, in new user, mount and network namespaces.
func TestDNS(t *testing.T) {
	if !world.HasNamespaces() {
		t.Skip("this test needs a user namespace")
	}
	w := world.Own(t)
	w.Need("unshare", "python3")
	w.Write("~/resolv.conf", "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
	w.Write("~/resolver.py", `import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("127.0.0.1", 53)); s.settimeout(15); open("up", "w")
query, sender = s.recvfrom(512)
print("asked about", query[13:13 + query[12]].decode())`)
	w.Write("~/script", `#!/bin/sh -e
		mount --bind ~/resolv.conf /etc/resolv.conf
		python3 ~/resolver.py &
		until [ -e up ]; do sleep 0.01; done
		cordon --quiet getent hosts confined.example || echo "exit $?"
		getent hosts bare.example || wait`)
	w.Bare("unshare -Urmn probe in-loopback ~/script").Prints("exit 2\nasked about bare\n")
}

func TestSystemVAndKeyring(t *testing.T) {
	world.Each(t, func(w *world.World) {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, unix.IPC_CREAT|0o644)
		w.Check(err)
		defer func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) }()
		memory, err := unix.SysvShmAttach(id, 0, 0)
		w.Check(err)
		copy(memory, world.Secret)
		w.Check(unix.SysvShmDetach(memory))
		wantUnreadable(w, fmt.Sprint("probe shm ", id))

		w.Bare("probe with-key " + world.Secret + " probe read-key").Prints(world.Secret + "\n")
		w.Bare("probe with-key " + world.Secret + " cordon probe read-key").Fails().KeepsSecret()
		w.Require("process_list")
		w.Bare("probe with-key " + world.Secret + " grep -c probe-key /proc/keys").Works()
		w.Bare("probe with-key " + world.Secret + " cordon grep -c probe-key /proc/keys").Fails()
	})
}

func TestHostProcessesCannotBeTouched(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("renice")
		other := w.Command("probe", "signals")
		out := w.StartReady(other)
		pid := other.Process.Pid
		for _, script := range []string{fmt.Sprint("kill -USR1 ", pid), fmt.Sprint("probe ptrace ", pid)} {
			w.Confined(script).Fails()
		}
		w.Confined("kill -USR1 -1; kill -KILL 1; echo survived").Says("survived")
		w.Bare(fmt.Sprint("kill -INT ", pid)).Works()
		w.WantLine(out, "got "+syscall.SIGINT.String())
		// With Yama, a process may attach only to its descendants, so the control attaches to its own child.
		w.Bare(`sleep 5 > /dev/null 2>&1 & exec probe ptrace $!`).Works()

		// kill and renice take 0 for the caller's process group, so they can reach it without knowing a pid.
		const group = `trap 'echo signalled' USR1; %s bash -c 'trap "" USR1; kill -USR1 0; ` +
			`renice -n 5 -g 0' > /dev/null 2>&1; echo "$(($(nice) - before))"`
		w.Bare("before=$(nice); " + fmt.Sprintf(group, "cordon")).Prints("0\n")
		w.Bare("before=$(nice); " + fmt.Sprintf(group, "")).Prints("signalled\n5\n")
	})
}
