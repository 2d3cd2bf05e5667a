//go:build linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"cordon/test/world"
)

const sessions = "~/.local/state/cordon/sessions"

func TestSessionKeepsHomeAndTmp(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Setenv("TMPDIR", w.Mkdir(w.Top+"/scratch"))
		const look = `cd /; ls -d ~/.x /tmp/cordon-x /var/tmp/cordon-x "$TMPDIR/x" /dev/shm/cordon-x ` +
			`2> /dev/null | wc -l`
		const leave = `touch ~/.x /tmp/cordon-x /var/tmp/cordon-x "$TMPDIR/x" /dev/shm/cordon-x`
		w.Confined(leave, "--ephemeral").Works()
		w.Bare("test ! -e " + sessions).Works()
		w.Confined(look).Prints("0\n")
		w.Confined(leave).Works()
		w.Confined(look).Prints("4\n")
		w.Confined(look, "--session", "default").Prints("4\n")
		w.Bare(look).Prints("0\n")
		w.Confined(look, "--ephemeral").Prints("0\n")
		w.Confined(look, "--session", "../other one").Prints("0\n")

		w.Mkdir(".git")
		w.Dir = w.Mkdir("sub")
		w.Confined(look).Prints("4\n")
		for _, elsewhere := range []string{"~/other", "~/.", "/usr"} {
			w.Dir = w.Mkdir(elsewhere)
			w.Confined(look+"; "+leave, "-q").Prints("0\n")
		}
	})
}

func TestSessionKeysInAPolicy(t *testing.T) {
	w := world.Ordinary(t)
	w.Confined("touch /tmp/kept", "--session", "named").Works()
	w.Write(".cordon.toml", "session.name = 'named'")
	w.Confined("test ! -e /tmp/kept").Exits(0).Says("ignored: session.name")
	w.Cordon("trust").Works()
	w.Confined("test -e /tmp/kept").Works()
	w.Write(".cordon.toml", "session.ephemeral = true")
	w.Confined("touch /tmp/y").Works()
	w.Confined("test ! -e /tmp/y").Works()
	w.Confined("test -e /tmp/kept", "--session", "named").Works()
}

func TestOverlappingCommandsShareALoopback(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Need("curl")
		w.Write("page", "served\n")
		const serve, get = `exec probe serving 127.0.0.1:%d . bash -c "echo ready; ` +
			`sleep 60"`, "curl -s localhost:%d/page"
		first := w.Pause(fmt.Sprintf(serve, 38080))
		w.Confined(fmt.Sprintf(get, 38080)).Prints("served\n")
		w.Bare(fmt.Sprintf(get, 38080)).Fails()
		w.Confined(fmt.Sprintf(get, 38080), "--session", "other").Fails()
		w.Confined(fmt.Sprintf(get, 38080), "--ephemeral").Fails()
		w.Confined(fmt.Sprintf(get, 38080), "--root", w.Mkdir("~/other")).Fails()
		w.Confined("cat /proc/*/cmdline | grep -c 'servin[g]'").Says("0\n")

		// A stopped cordon must not block other runs, and the shared network namespace must outlive the run that made
		// it.
		w.Check(first.Cmd.Process.Signal(syscall.SIGSTOP))
		w.Pause(fmt.Sprintf(serve, 38081))
		w.Check(first.Cmd.Process.Kill())
		w.Confined(fmt.Sprintf(get, 38081)).Prints("served\n")
		w.Eventually("the first server is gone", func() bool { return w.Confined(fmt.Sprintf(get, 38080)).Code != 0 })
	})
}

func TestOverlappingCommandsShareSocketsInTmp(t *testing.T) {
	w := world.Ordinary(t)
	w.Need("python3")
	w.Home = w.TempDir("/var/tmp")
	w.Setenv("HOME", w.Home)
	w.Dir = w.Mkdir("~/project")
	w.Setenv("PATH", "/usr/bin:/bin")
	w.Pause(`python3 -c "import socket; s = socket.socket(socket.AF_UNIX); s.bind('/tmp/s'); s.listen(); ` +
		`print('ready', flush=True); input()"`)
	w.Confined(`python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('/tmp/s')"`).Works()
}

func TestManyCommandsAtOnceShareOneSession(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write("~/.cache/go-build/count", "0\n")
		const commands = 40
		var group sync.WaitGroup
		outcomes := make([]world.Outcome, commands)
		for i := range commands {
			group.Go(func() {
				// Staggering the runs makes some join the session while others leave it.
				time.Sleep(time.Duration(i) * 7 * time.Millisecond)
				outcomes[i] = w.Confined(`cd ~/.cache/go-build; exec 3>> count; flock 3; read -r n < count; ` +
					`echo $((n+1)) > count`)
			})
		}
		group.Wait()
		for _, o := range outcomes {
			o.Works()
		}
		w.Confined("cat ~/.cache/go-build/count").Prints(fmt.Sprintln(commands))
		w.Bare("cat ~/.cache/go-build/count").Prints("0\n")
	})
}

func TestARunThatCannotJoinSaysSo(t *testing.T) {
	w := world.Ordinary(t)
	w.Need("unshare")
	w.Write("~/.cache/pip/file", "host\n")
	w.Pause("touch /tmp/kept; pause")
	r := decode(w, w.Bare("unshare -c -pf --mount-proc cordon --json -c 'test -e /tmp/kept && "+
		"touch ~/.cache/pip/new && cat ~/.cache/pip/file'"))
	if r.Stdout != "host\n" || !slices.Contains(r.NotEnforced, "session") || len(r.Notes) != 1 {
		t.Errorf("unexpected %+v", r)
	}
}

func TestAGrantLeavesNoTraceInTheSession(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write("~/a/b/data", "one\n")
		w.Write("~/file", "two\n")
		w.Link("~/link", "file")
		grants := []string{"--read", "~/a/b", "--read", "~/link"}
		const look = "cd; ls -d * | xargs"
		running := w.Pause("pause; cat ~/a/b/data ~/link", grants...)
		w.Confined("true").Works()
		if got := running.Resume(); got != "one\ntwo\n" {
			w.T.Errorf("another run took its mounts away: %s", got)
		}
		w.Confined(look).Prints("project\n")
		w.Confined("cat ~/file").Fails().Says("--read ~/file")
	})
}

func TestPlantingInThePrivateHome(t *testing.T) {
	for _, plant := range []string{
		"ln -s ~/private .cargo", "mkdir .cargo; ln -s ~/private .cargo/bin", "echo mine > .cargo",
		"mkdir -p .gitconfig/mine",
		"ln -s ~/private/key .gitconfig", "mkfifo .gitconfig", "mkdir -p .cargo/bin; chmod 0 .cargo/bin .cargo . /tmp",
		"ln -s ../../../../../../private .cargo",
	} {
		t.Run(plant, func(t *testing.T) {
			w := world.Ordinary(t)
			w.Write("~/private/key", world.Secret)
			w.Confined("cd; "+plant, "-q").Works()
			w.Write("~/.cargo/bin/tool", "tool\n")
			w.Write("~/.gitconfig", "[user]\nname = Dev\n")
			w.Confined("cat ~/.cargo/bin/tool ~/.gitconfig ~/private/key ~/.cargo/key ~/.cargo/bin/key").Says("tool\n").
				Says("Dev").KeepsSecret()
			w.Bare("ls -A ~/private").Prints("key\n")
			if strings.Contains(plant, "mine") {
				w.Confined("ls -d ~/.*.displaced-*").Works()
			}
		})
	}
}

// While cordon sets up, an unwatched command keeps swapping the workspace's parent directory with a decoy. The mask
// over .env must not land in the decoy and leave the real file open.
func TestMovingTheWorkspaceDuringSetUp(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	w.Dir = w.Mkdir("~/src/project")
	w.Write("~/src/project/.env", world.Secret)
	w.Write("~/src/project/.git/config", "")
	w.Confined("mv ~/src ~/.moved").Fails().Says("may not rename or remove ~/src")
	off := w.Write("~/off.toml", "record.watch = 'off'")
	w.Pause(`mkdir -p ~/decoy/project/.git; touch ~/decoy/project/{.env,.git/config}; exec probe swap ~/src ~/decoy`,
		"--policy", off)
	ran := 0
	for range 200 {
		// The watch is off because it would mask the file again before cat starts, and so hide a fault in the set-up.
		o := w.Confined("cat ~/*/project/.env ~/*/project/.env", "--policy", off)
		if strings.Contains(o.Stdout, world.Secret) {
			t.Fatalf("the secret came out of %v", o)
		}
		ran += strings.Count(o.Stdout, "hidden-by-cordon")
	}
	if ran == 0 {
		t.Error("no run saw the workspace")
	}
}

func TestSessionListAndRemove(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write("~/outside/file", "kept\n")
		w.Write("~/.cache/go-build/a/file", "")
		w.Confined("head -c 3000000 /dev/zero > /tmp/big; ln -s ~/outside /tmp/link; rm -r ~/.cache/go-build/a; "+
			"mkdir /tmp/d; cd /tmp/d; probe nest 1200", "-q").Works()
		running := w.Pause("pause", "--session", "busy")
		w.Confined("true", "--root", w.Mkdir("~/gone")).Works()
		w.Check(os.Remove(w.Path("~/gone")))
		list := w.Cordon("session", "list").Works().Says(" MB").Says("in use").
			Says(time.Now().Format("2006-01")).Says("~/project")

		w.Cordon("session", "rm", "busy").Exits(125).Says("a command is running in it")
		w.Cordon("session", "rm", "default", "typo").Exits(125).Says(`has no session "typo"`)
		w.Bare("ulimit -n 64; cordon session rm").Prints("removed session \"default\" of ~/project\n")
		for line := range strings.Lines(list.Stdout) {
			if strings.Contains(line, "~/gone") {
				w.Cordon("session", "rm", strings.Fields(line)[0]).Works()
			}
		}
		running.Resume()
		w.Cordon("session", "rm", "--all").Prints("removed session \"busy\" of ~/project\n")
		w.Bare("cat ~/outside/file; find " + sessions + " " + sessions + "/../trash -mindepth 1").Prints("kept\n")
		w.Confined("test ! -e /tmp/big").Works()
	})
}

func TestUnusedSessionsExpire(t *testing.T) {
	w := world.Ordinary(t)
	for _, name := range []string{"old", "recent"} {
		w.Confined("mkdir /tmp/d; cd /tmp/d; probe nest 50", "--session", name).Works()
	}
	w.Pause("pause", "--session", "running")
	w.Eventually("the first sweep is over", func() bool { return w.Read(sessions+"-swept") != "" })
	w.Bare(`cd ` + sessions + `; touch -d '15 days ago' */session; ` +
		`touch -d '13 days ago' $(grep -l recent */session) ../sessions-swept`).Works()
	w.Eventually("the trash is empty", func() bool {
		// Even a command that exits at once must remove expired sessions.
		w.Cordon("--", "true").Works()
		return w.Bare("cd "+sessions+"; ! grep -q '\"old' */session && test ! -e ../trash").Code == 0
	})
	w.Bare("cut -d' ' -f2 " + sessions + "/*/session | sort | xargs").Prints("default recent running\n")
}

func TestAReboot(t *testing.T) {
	w := world.Ordinary(t)
	w.Mkdir("~/.cache/pip")
	reboot := func() { w.Bare("cd " + sessions + "/* && mv boot-* boot-earlier").Works() }
	const look = "ls /tmp/kept ~/.x ~/.cache/pip/x 2> /dev/null | sed 's|.*home/||' | xargs"
	w.Confined("touch /tmp/kept ~/.x ~/.cache/pip/x").Works()
	reboot()
	w.Confined(look).Prints(".cache/pip/x .x\n")

	// Killing cordon loses nothing. But a cache layer that was mounted when the machine went down may be half written,
	// and must be discarded.
	for _, want := range []string{".cache/pip/x .x\n", ".x\n"} {
		running := w.Pause("pause")
		w.Check(running.Cmd.Process.Kill())
		running.Resume()
		if want == ".x\n" {
			reboot()
		}
		w.Confined(look).Prints(want)
	}
}

func TestASessionThatCannotBeOpened(t *testing.T) {
	w := world.Ordinary(t)
	w.Confined("touch /tmp/kept").Works()
	files, _ := filepath.Glob(w.Path(sessions + "/*/session"))
	if want := fmt.Sprintf("1 \"default\" %q\n", w.Project); len(files) != 1 || w.Read(files[0]) != want {
		t.Fatalf("want one file with %q, have %q", want, files)
	}
	w.Write(files[0], "2 something else\n")
	w.Confined("test ! -e /tmp/kept && touch /tmp/y").Exits(0).Says("from a later release")
	w.Cordon("session", "rm", filepath.Base(filepath.Dir(files[0]))).Works()
	w.Confined("true").Works()
}

func TestANewProjectInAnOldPlaceSharesNothing(t *testing.T) {
	w := world.Ordinary(t)
	w.Dir = w.Mkdir(w.TempDir("/dev/shm") + "/project")
	if w.Bare("stat -c %W .").Stdout == "0\n" {
		t.Skip("this test needs a tmpfs that knows when a folder was made")
	}
	w.Confined("touch /tmp/kept").Works()
	w.Bare(`cd ..; rmdir project; sleep 0.02; mkdir project`).Works()
	w.Confined("test ! -e /tmp/kept").Works()
}
