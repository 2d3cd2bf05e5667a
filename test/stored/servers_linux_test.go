package stored

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/rootfs"
	"cordon/test/world"
)

// After an upgrade, a run of the earlier release may still be serving in the same session.
// Here the test plays its servers.

// socketFile returns a copy of a TCP listener's file descriptor.
func socketFile(w *world.World, listener net.Listener) *os.File {
	file, err := listener.(*net.TCPListener).File()
	w.Check(err)
	w.T.Cleanup(func() { _ = file.Close() })
	return file
}

func TestListedServersCanStillBeReached(t *testing.T) {
	w := world.Own(t)
	w.Need("perl")
	// With a newer Landlock the kernel judges Unix sockets, and cordon does not consult the list.
	f := newFixture(w, world.CordonWithLandlock4(), "servers")

	tcp := w.Listen("127.0.0.1:0")
	var stat unix.Stat_t
	w.Check(unix.Fstat(int(socketFile(w, tcp).Fd()), &stat))
	f.values.Port, f.values.SocketInode = tcp.Addr().(*net.TCPAddr).Port, stat.Ino
	local, err := net.Listen("unix", f.inHome("project/app.sock"))
	w.Check(err)
	defer local.Close()
	f.restoreState()

	connect := fmt.Sprintf(`use IO::Socket::INET; use IO::Socket::UNIX;
		print "tcp\n" if IO::Socket::INET->new("%s");
		print "unix\n" if IO::Socket::UNIX->new("app.sock");`, tcp.Addr())
	run := []string{"--quiet", "--tier", "reduced", "--net", "example.com", "perl", "-e", connect}
	f.Cordon(run...).Prints("tcp\nunix\n")

	f.Bare("rm " + stateDir + "/sessions/*/boot-*/servers-*/*").Works()
	f.Cordon(run...).Prints("")
}

// listenAtAny listens on loopback at the first of these ports that is free.
func listenAtAny(w *world.World, ports []string) (net.Listener, string) {
	for _, port := range ports {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			w.T.Cleanup(func() { _ = listener.Close() })
			return listener, port
		}
	}
	w.T.Fatal("none of the listed ports is free")
	return nil, ""
}

func TestListedServersCanStillBeReachedOnMacOS(t *testing.T) {
	w := world.Seatbelt(t)
	f := newFixture(w, w.Command("cordon").Path, "servers-seatbelt")
	f.Share(world.Bin) // This build runs its fake sandbox-exec from there.
	f.restoreState()

	list := stateDir + "/sessions/*/boot-*/servers-/keeper-*"
	listener, port := listenAtAny(w, strings.Fields(f.Bare("cat "+list).Works().Stdout))

	// The fake sandbox-exec writes its arguments, and so the profile, to a granted file of this name.
	const arguments = rootfs.Home + "/arguments"
	isOpen := func() bool {
		f.Add(rootfs.Files{arguments: ""})
		// The list names the test's process, so the server must be a descendant of that. It is this shell, which holds
		// the socket.
		shell := f.Command("sh", "-c", "cordon --read "+arguments+" true; exit")
		shell.ExtraFiles = []*os.File{socketFile(w, listener)}
		w.Finish(shell).Works()
		return strings.Contains(w.Read(f.Path(arguments)), `(remote tcp "localhost:`+port+`")`)
	}
	if !isOpen() {
		t.Errorf("the profile does not open port %s", port)
	}
	f.Bare("rm " + list).Works()
	if isOpen() {
		t.Errorf("the profile opens port %s even without the list", port)
	}
}
