//go:build linux

package limits

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

var strict = []string{"--policy", "strict"}

func TestStrictHasAnEmptyWorkspace(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		w.Need("git")
		w.Bare("git init -q").Works()
		w.Write("source", world.Secret)
		w.Write(".env", world.Secret)
		w.Write("bin/tool", "#!/bin/sh\n")
		w.Write("script.sh", "ls -A; echo made > made; cat made")
		w.Setenv("PATH", w.Getenv("PATH")+":"+w.Path("bin"))
		w.Confined("echo kept > ${TMPDIR:-/tmp}/x").Works()

		w.Confined("pwd; test ! -e ${TMPDIR:-/tmp}/x", strict...).Exits(0).Says(w.Project + "\n")
		w.Confined("ls -A; nproc", strict...).Prints("1\n")
		for range 2 {
			w.Cordon("--policy", "strict", "--read", "script.sh", "sh", "script.sh").Prints("script.sh\nmade\n")
		}
		w.Confined("cat source", strict...).Fails().KeepsSecret().Says("--read source")
		w.Confined("cat "+w.Path("source")+" "+w.Path(".env"), strict...).Fails().KeepsSecret()
		w.Confined("echo > script.sh", "--policy", "strict", "--read", "script.sh").Fails()
		if w.Read("made") != "" {
			w.T.Error("a write reached the project")
		}

		// Granting the project makes it writable, but its protected paths stay protected.
		w.Confined("echo > .git/hooks/x", "--policy", "strict", "--write", ".").Fails()
	})
}

func TestStrictKeepsAPolicyFileSafeFromLaterRuns(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		w.Write("mine.toml", `extends = "strict"`)
		w.Confined("ls -A", "--policy", "mine.toml").Prints("")
		w.Confined("echo > mine.toml").Fails()
	})
}

func TestStrictLimits(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		wantEnd(w, "memory", "runaway touch 300 sleep 20", strict...)
		w.Confined("runaway ptrace").Works()
		w.Confined("runaway ptrace", strict...).Fails().Says("system call ptrace")
		wantEnd(w, "pids", "for i in $(seq 100); do sleep 20 & done; wait", strict...)
	})
}

func TestRawSocketTrips(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		ask := func(family, kind, protocol int) string { return fmt.Sprintln("runaway socket", family, kind, protocol) }
		for _, raw := range []string{
			ask(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP),
			ask(unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_ICMPV6),
			ask(unix.AF_PACKET, unix.SOCK_DGRAM, 0),
		} {
			w.Confined(raw).Exits(0)
			wantEnd(w, "tripwire", raw+linger, strict...)
		}
		wantEnd(w, "tripwire", ask(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP), strict...)
		w.Confined(ask(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE)+
			ask(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_AUDIT), strict...).Exits(0)
	})
}

// ownPort binds a port on the host's loopback, so that the tests never connect to another program's.
func ownPort(w *world.World, listens bool) int {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	w.Check(err)
	w.T.Cleanup(func() { _ = unix.Close(fd) })
	w.Check(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	if listens {
		w.Check(unix.Listen(fd, 1))
	}
	address, err := unix.Getsockname(fd)
	w.Check(err)
	return address.(*unix.SockaddrInet4).Port
}

func TestBurstOfRefusalsTrips(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		dial := func(port int) string { return fmt.Sprintf("{ true <> /dev/tcp/127.0.0.1/%d; } 2> /dev/null\n", port) }
		var scan string
		for range 30 {
			scan += dial(ownPort(w, false))
		}
		w.Confined(scan + "true").Works()
		wantEnd(w, "tripwire", scan+linger, strict...)

		hosts := ownPort(w, true)
		w.Confined(strings.Repeat(dial(hosts), 3)+"true", strict...).Exits(0)
		wantEnd(w, "tripwire", strings.Repeat(dial(hosts), 30)+linger, strict...)
		wantEnd(w, "tripwire", strings.Repeat(fmt.Sprintln("runaway ask-proxy", hosts), 30)+linger,
			"--policy", "strict", "--net", fmt.Sprint("127.0.0.1:", ownPort(w, true)))

		// The tripwire for port scans must ignore a command that retries one port, or that uses many servers of its
		// own.
		w.Confined(strings.Repeat(dial(ownPort(w, false)), 50)+"runaway own-servers 50", strict...).Works()
	})
}
