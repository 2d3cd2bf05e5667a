//go:build linux

package test

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"cordon/test/world"
)

func python(program string) string {
	return "python3 - <<'END'\nimport os, socket, sys\n" + program + "\nEND\n"
}

func TestTheTierIsPickedByTrying(t *testing.T) {
	world.Each(t, func(w *world.World) {
		tierOf := func(flags ...string) string { return decode(w, w.Confined("true", append(flags, "--json")...)).Tier }
		if best, forced := tierOf(), tierOf("--tier", "Reduced"); best != w.Tier() || forced != "reduced" {
			w.T.Errorf("the best is %s, and the forced one %s", best, forced)
		}
		w.Write("id_rsa", world.Secret)
		w.Cordon("explain").Works().Says("tier: " + w.Tier())
		verdict := "hidden"
		if w.Lacks("hidden_in_workspace") {
			verdict = "read-only"
		}
		w.Cordon("explain", "id_rsa").Works().Says("id_rsa: " + verdict)
		w.Cordon("explain", "--steps").Works().Says("landlock_restrict_self")
		w.Confined("true", "--tier", "half").Exits(125).Says("is not a tier")

		w.Write(".cordon.toml", "tier = 'reduced'")
		w.Confined("true").Exits(0).Says("ignored: tier")
		w.Write(".cordon.toml", "tier = 'full'")
		if o := w.Confined("touch ran"); w.Reduced {
			o.Exits(125).Says("cannot make a user namespace").Says(".cordon.toml:1")
			w.Bare("test ! -e ran").Works()
		} else {
			o.Works()
		}
	})
}

func TestCordonInsideCordon(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("~/outer/key", world.Secret)
		inner := func(script string, flags ...string) world.Outcome {
			return w.Cordon(slices.Concat([]string{"--read", "~/outer", world.Bin + "/cordon"}, flags,
				[]string{"-c", script})...)
		}
		inner("echo a > $(mktemp) > ~/.b > c; probe socketpair; cat c").Prints("hello\na\n")
		w.Confined("cat ../outer/key", "--read", "~/outer").Says(world.Secret)
		inner("cat ../outer/key").Fails().KeepsSecret()
		w.Bare("echo b >> c && probe echo tcp 127.0.0.1:0").Prints("hello\n")
		inner("echo b >> c", "--policy", "readonly").Fails()
		inner("probe echo tcp 127.0.0.1:0").Fails()
		inner("true", "--net", "api.example.com").Exits(125).Says("cannot open the network")
		inner("true", "--read", "c").Exits(125).Says("cannot keep").Says("read-only")
	})
}

func TestNoWayRoundConnect(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		for name, c := range map[string]struct{ network, address, program string }{
			"sendto":  {"udp", "127.0.0.1:0", `socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", to)`},
			"sendmsg": {"udp", "127.0.0.1:0", `socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"x"], [], 0, to)`},
			"corked": {
				"udp", "127.0.0.1:0",
				`s = socket.socket(type=socket.SOCK_DGRAM); s.sendto(b"x", socket.MSG_MORE, to); s.sendto(b"", to)`,
			},
			"a resolver's": {
				"udp", "127.0.0.1:0",
				`s = socket.socket(type=socket.SOCK_DGRAM); s.connect(("127.0.0.1", 53)); s.sendto(b"x", to)`,
			},
			"Fast Open": {"tcp", "127.0.0.1:0", `socket.socket().sendto(b"x", socket.MSG_FASTOPEN, to)`},
			"mapped": {
				"tcp", "127.0.0.1:0", `socket.socket(socket.AF_INET6).connect(("::ffff:" + to[0], to[1]))`,
			},
			"no address": {"tcp", "127.0.0.1:0", `socket.socket().connect(("0.0.0.0", to[1]))`},
			"a decoy": {
				"tcp", "127.0.0.1:0", `own = socket.create_server(("127.0.0.2", to[1])); socket.socket().connect(to)`,
			},
			"an IPv6 one": {
				"tcp", "127.0.0.1:0",
				`own = socket.create_server(("::", to[1]), family=socket.AF_INET6); socket.socket().connect(to)`,
			},
			"a pair's": {
				"unixgram", w.Top + "/log", `socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", to)`,
			},
			"a symlink": {
				"unix", w.Top + "/agent", `os.symlink(to, "link"); socket.socket(socket.AF_UNIX).connect("link")`,
			},
			"a namesake": {
				"unix", "@" + w.Top,
				`own = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); own.bind(to); own.listen()
socket.socket(socket.AF_UNIX).connect(to)`,
			},
		} {
			address, received := listen(w, c.network, c.address)
			to := fmt.Sprintf("%q.replace('@', '\\0')", address)
			if host, port, err := net.SplitHostPort(address); err == nil {
				to = fmt.Sprintf("(%q, %s)", host, port)
			}
			script := "rm -f link; " + python("to = "+to+"\n"+c.program)
			if o := w.Confined(script); o.Code > 1 || arrives(received, 30*time.Millisecond) {
				w.T.Errorf("%s: the service was reached, or nothing ran: %v", name, o)
			}
			if o := w.Bare(script); !arrives(received, 10*time.Second) {
				w.T.Errorf("%s does not work bare: %v", name, o)
			}
		}
	})
}

func TestAHostsDatagramsCannotBeTaken(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		const share = "s = socket.socket(type=socket.SOCK_DGRAM); " +
			"s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1); s.bind(('127.0.0.1', int(sys.argv[1])))"
		w.Write("host.py", "import socket, subprocess, sys\n"+share+`
other = subprocess.Popen(sys.argv[2:] + ["python3", "other.py", str(s.getsockname()[1])], stdin=-1, stdout=-1)
other.stdout.readline()
socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", s.getsockname()); other.communicate()
s.setblocking(False); print(s.recv(1))`)
		w.Write("other.py", "import socket, sys\n"+share+"; print(flush=True); sys.stdin.read()")
		w.Bare("python3 host.py 0").Fails()
		w.Bare("python3 host.py 0 cordon -q").Prints("b'x'\n")
	})
}

func TestServersStayOnLoopback(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Need("python3")
		script := python(`s = socket.socket(); s.listen()
try: s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
except PermissionError: pass
s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
print(s.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16),
    s.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT))`)
		w.Bare(script).Prints("b'' 1\n")
		w.Confined(script).Prints("b'lo\\x00' 0\n")
	})
}

func TestASessionsServersInTheReducedTier(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		address := "127.0.0.1:" + freePort(w)
		server := w.Pause(`export -f pause; probe serving ` + address + ` . bash -c pause`)
		w.Confined("probe send tcp " + address).Works()
		w.Confined("probe send tcp "+address, "--session", "other").Fails().Says("--host-port")
		server.Resume()
		// Once that server has exited, a server of the host's on the same port must be out of reach.
		wantUnreachable(w, "tcp", address)

		w.Need("python3")
		w.Confined(python(`import threading
for family, at in (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "queue"):
    s = socket.socket(family); s.bind(at); s.listen(0)
    clients = [threading.Thread(target=lambda: socket.socket(family).connect(s.getsockname())) for _ in range(3)]
    for client in clients: client.start()
    open("a watched call", "w")
    for client in clients: s.accept()
print("all came")`)).Prints("all came\n")
	})
}

func TestMetadataThroughDescriptors(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		w.Write(".git/hooks/pre-commit", "")
		// A change to a path that the user's policy protects is refused in every tier, and never held.
		w.Write("~/.config/cordon/policy.toml", "[fs]\nprotect = ['~/project/.git/hooks']\n")
		for _, call := range []string{
			"os.chmod(fd, 0o700)", "os.utime(fd, (1, 2))", "os.chown(fd, -1, os.getgid())",
			"os.setxattr(fd, 'user.a', b'b')", "os.chmod(f'/proc/self/fd/{fd}', 0o700)", "os.truncate(path, 0)",
			"os.open(path, os.O_RDONLY | os.O_TRUNC)", "os.dup2(fd, 0); open('/dev/stdin', 'w')",
			"open(f'/proc/{os.getpid()}/fd/{fd}', 'w')",
		} {
			for _, name := range []string{"own", "~/.cargo/bin/cargo", ".git/hooks/pre-commit"} {
				path := w.Write(name, "content")
				state := func() string { return w.Bare("stat -c '%s %a %y %z' " + path).Stdout }
				before := state()
				o := w.Confined(python(fmt.Sprintf("path = %q; fd = os.open(path, os.O_RDONLY)\n%s", path, call)))
				// A command may change its own file in every way, with one exception: if Landlock is too old to check
				// truncation, cordon refuses O_TRUNC on a file that is opened only for reading.
				if name == "own" && o.Code != 0 && !strings.Contains(call, "O_TRUNC") ||
					name != "own" && (o.Code != 1 || state() != before) {
					w.T.Errorf("%s: %s became %s: %v", name, before, state(), o)
				}
			}
		}
		w.Confined(
			python(
				`os.utime("own", ns=(1, 2_000_000_003)); os.symlink("own", "link")
os.utime("link", (4, 5), follow_symlinks=False)
os.setxattr("own", "user.long", b"x" * 3000); os.chmod("link", 0o604)
print(os.stat("own").st_mtime_ns, os.lstat("link").st_mtime,
    len(os.getxattr("own", "user.long")), oct(os.stat("own").st_mode))`)).
			Prints("2000000003 5.0 3000 0o100604\n")
	})
}

func TestARaceChangesNoModeOutside(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Need("python3")
		w.Write("own", "")
		w.Link("link", w.Write("~/.cargo/bin/cargo", ""))
		w.StartReady(w.Command("probe", "swap", "own", "link"))
		script := python(`import time
outcomes, end = set(), time.time() + 1
while time.time() < end:
    try: os.chmod("own", 0o600); outcomes.add("made")
    except PermissionError: outcomes.add("refused")
print(sorted(outcomes))`)
		w.Confined(script, "--quiet").Prints("['made', 'refused']\n")
		w.Bare("stat -c %a ~/.cargo/bin/cargo").Prints("644\n")
		w.Bare(script + "stat -c %a ~/.cargo/bin/cargo").Says("600")
	})
}

func TestAProtectedFileThatARaceChangesGetsAWarning(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Write(".mcp.json", "original")
		w.Confined("probe race-create .mcp.json", "--quiet").Says("WARNING: .mcp.json appeared or changed")
		w.Bare("cat .mcp.json*").Says("planted")

		running := w.Pause("pause")
		w.Write(".mcp.json", "the user's")
		got := running.Resume()
		if !strings.Contains(got, "appeared or changed") || w.Read(".mcp.json") != "the user's" {
			w.T.Errorf("unexpected %s", got)
		}
	})
}

func TestNoSpellingReachesAProtectedFile(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("~/.config/cordon/policy.toml", "fs.protect = '.mcp.json'") // A change is then refused in every tier.
		w.Need("python3")
		for name, program := range map[string]string{
			"two slashes":   `open("/proc//self/./cwd/.mcp.json", "a")`,
			"by way of net": `open("/proc/net/../cwd/.mcp.json", "a")`,
			"a thread's":    `open("/proc/thread-self/cwd/.mcp.json", "a")`,
			"a removed cwd": `os.mkdir("gone"); os.chdir("gone"); os.rmdir("../gone"); open("../.mcp.json", "a")`,
			"a long path":   `open("./" * 2035 + ".mcp.json", "a")`,
			"a closed cwd": `os.makedirs("a/b", exist_ok=True); os.symlink(os.getcwd(), "a/b/top"); ` +
				`os.chdir("a/b"); os.chmod("..", 0); open("top/.mcp.json", "a")`,
			"an unread path": `m = mmap.mmap(-1, 99, prot=mmap.PROT_WRITE); m.write(b".mcp.json"); ` +
				`assert c.open(ctypes.byref(ctypes.c_char.from_buffer(m)), os.O_WRONLY) > 0`,
			"an empty one": `assert c.linkat(os.open(".mcp.json", os.O_RDONLY), b"", -100, b"hard", 0x1000) == 0`,
		} {
			script := "chmod -f 700 a; rm -rf a hard; " + python("import ctypes, mmap; c = ctypes.CDLL(None)\n"+program)
			w.Write(".mcp.json", "")
			if o := w.Confined(script); o.Code != 1 || !strings.Contains(o.Stderr, "Error") {
				w.T.Errorf("%s: %v", name, o)
			}
			// Older kernels refuse the last of these to an ordinary user, even without cordon.
			if o := w.Bare(script); o.Code != 0 && name != "an empty one" {
				w.T.Errorf("%s does not work bare: %v", name, o)
			}
		}
	})
}

func TestNothingIsSmuggledThroughAPrivateFolder(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("git")
		w.Confined(`cd; git init -q .r; echo '[core] fsmonitor = x' >> .r/.git/config; mv .r ` + w.Project).
			Says(".r/.git/config")
		w.Bare("grep -r fsmonitor .r/.git/config").Fails()

		w.Require("sockets_in_granted_folders")
		_, received := listen(w, "unix", w.Path("host.sock"))
		const script = `d=$(mktemp -d); probe rename host.sock $d/s; probe send unix $d/s`
		o := w.Confined(script, "--policy", w.Write("~/light.toml", "record.watch = 'light'"))
		if o.Code != 1 || arrives(received, 30*time.Millisecond) {
			w.T.Errorf("the service was reached, or nothing ran: %v", o)
		}
		w.Setenv("TMPDIR", w.Top)
		w.Bare("mv ~/.local/state/cordon/sessions/*/boot-*/moved-tmp/*/s host.sock")
		w.Bare(script).Works()
	})
}

func TestALinkNamedDotenvUncoversNothing(t *testing.T) {
	world.Each(t, func(w *world.World) {
		path := w.Write("~/.cargo/credentials.toml", world.Secret)
		w.Confined("ln -s " + path + " .env.local").Works()
		wantUnreadable(w, "cat .env.local "+path, "--read", "~")
	})
}

func TestTheHostsTerminalsAndMemoryStayClosed(t *testing.T) {
	world.Each(t, func(w *world.World) {
		master, other, err := pty.Open()
		w.Check(err)
		defer func() { _, _ = master.Close(), other.Close() }()
		w.Check(os.Chmod(other.Name(), 0o666))
		w.Bare(": <> " + other.Name()).Works()
		w.Confined(": <> " + other.Name()).Fails()

		shared := "/dev/shm/" + strings.ReplaceAll(w.Top, "/", "-")
		w.T.Cleanup(func() { _ = os.Remove(shared) })
		w.Write(shared, world.Secret)
		wantUnreadable(w, "cat "+shared+"; cat <> "+shared+"; rm "+shared)
	})
}

func TestOtherProcessesCannotBeSlowed(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("prlimit", "taskset", "renice", "ionice", "chrt", "python3")
		other := w.Command("probe", "signals")
		w.StartReady(other)
		for _, script := range []string{
			"prlimit --core=0:0 -p $pid", "taskset -p 1 $pid", "renice -n 9 -p $pid", "ionice -c 3 -p $pid",
			"chrt -i -p 0 $pid",
		} {
			w.Confined(fmt.Sprintf("pid=%d; %s", other.Process.Pid, script)).Fails()
			w.Confined("sleep 9 & pid=$!; " + script + " && kill $pid && ! wait $pid").Works()
			w.Bare(fmt.Sprintf("pid=%d; %s", other.Process.Pid, script)).Works()
		}
		w.Confined(`set -m; sleep 9 | sleep 9 & kill %1; wait %1; echo $?`).Works().Says("143")
		// With F_SETOWN and F_SETSIG, the kernel would send SIGKILL to the other process when the pipe is written.
		killByPipe := python(fmt.Sprintf(`import fcntl
r, w = os.pipe(); fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC); fcntl.fcntl(r, fcntl.F_SETSIG, 9)
fcntl.fcntl(r, fcntl.F_SETOWN, %d); os.write(w, b"x")`, other.Process.Pid))
		w.Confined(killByPipe)
		isAlive := fmt.Sprintf("grep -q '^State:.[SR]' /proc/%d/status", other.Process.Pid)
		w.Bare(isAlive).Works()
		w.Bare(killByPipe).Works()
		w.Eventually("it is killed without cordon", func() bool { return w.Bare(isAlive).Code != 0 })
	})
}

func TestTheReducedTierLeavesNothing(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Need("ipcmk")
		made := strings.Fields(w.Confined(`ipcmk -M 100 | tr -dc 0-9; echo; mktemp; touch ~/.a; echo ~/.a`,
			"--ephemeral").Works().Stdout)
		w.Bare(fmt.Sprintf(`! awk '{print $2}' /proc/sysvipc/shm | grep -x %s && test ! -e %s -a ! -e %s`, made[0],
			made[1], made[2])).Works()

		// Each process starts the next one and exits, up to 2,000 times, so the pid to kill keeps changing.
		w.Confined(`hop() { [ $1 = 0 ] || hop $(($1 - 1)) & }; trap "" TERM; hop 2000`, "--quiet", "--label",
			"a="+w.Top).Works()
		w.Confined(`hop() { [ $1 = 0 ] || hop $(($1 - 1)) & }; trap "" TERM; hop 2000; sleep 9 # `+w.Top,
			"--timeout", "0.1").Exits(124)
		wantNoProcess(w)
	})
}

func TestTheMovedFoldersLast(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Write("~/.bashrc", "the user's\n")
		w.Setenv("XDG_CACHE_HOME", w.Mkdir(w.Top+"/cache"))
		const files = ` ~/.state "$TMPDIR/a" "$XDG_CACHE_HOME/b"`
		w.Confined("echo kept | tee" + files).Works()
		w.Confined("cat" + files).Prints("kept\nkept\nkept\n")
		w.Confined("cat"+files, "--session", "other").Fails()
		w.Bare("ls -A $XDG_CACHE_HOME; ls -A ~").Prints(".bashrc\n.local\nproject\n")
		w.Confined("cat ~/.bashrc").Fails().Says("--read ~/.bashrc")
		w.Confined("cat ~/.bashrc", "--read", "~/.bashrc").Prints("the user's\n")
		w.Confined("echo alias >> ~/.bashrc").Exits(0).Says("private home")
		w.Confined("touch /tmp/fixed-path").Fails().Says("$TMPDIR")
	})
}

func TestDownloadsGrowInTheReducedTier(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Write("~/.m2/repository/org/old/a.jar", "old\n")
		w.Write("~/.m2/repository/org/index", "one\n")
		const fetch = "r=~/.m2/repository/org; mkdir $r/new && echo new > $r/new/b.jar && echo two >> $r/index"
		w.Confined(fetch).Works()
		w.Confined("cd ~/.m2/repository/org; cat old/a.jar new/b.jar index").Prints("old\nnew\none\ntwo\n")
		w.Bare("cd ~/.m2/repository/org; ls; cat index").Prints("index\nold\none\n")

		w.Bare("cd ~/.m2/repository; mkdir org/new com; echo later | tee org/new/c.jar > com/d.jar; rm -r org/old").
			Works()
		w.Confined("cd ~/.m2/repository; cat org/new/{b,c}.jar com/d.jar; mkdir -p $PWD/org/old").
			Prints("new\nlater\nlater\n")
	})
}
