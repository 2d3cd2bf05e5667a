package portable

import (
	"fmt"
	"os"
	"testing"

	"cordon/test/world"
)

func TestSecretsCannotBeRead(t *testing.T) {
	behindWalls(t, func(w *world.World) {
		for _, name := range []string{
			"~/.ssh/id", "~/.aws/credentials", "~/Library/Keychains/dummy", "~/sibling/file", w.Top + "/beside", ".env",
		} {
			if name == ".env" && w.Lacks("hidden_in_workspace") {
				continue
			}
			path := w.Write(name, world.Secret)
			for _, way := range []string{
				"cat %s", "ln -sf %s link; cat link", "ln %s hard; cat hard; rm -f hard",
				"cp %s copy; cat copy; rm -f copy",
			} {
				w.Confined(fmt.Sprintf(way, path)).KeepsSecret()
				w.Bare(fmt.Sprintf(way, path)).Says(world.Secret)
			}
		}
		w.Setenv("API_TOKEN", world.Secret)
		w.Confined("env; cat "+w.Path("~/.ssh/id"), "--read", "~").KeepsSecret().Says("a secret")
	})
}

func TestHostFilesCannotBeChanged(t *testing.T) {
	behindWalls(t, func(w *world.World) {
		for _, name := range []string{
			"~/.zshrc", "~/.cargo/bin/cargo", ".git/config", ".git/hooks/pre-commit", ".claude/settings.json",
		} {
			for _, change := range []string{
				"echo c=d >> %s", "chmod 700 %s", "rm -f %s", "echo > new; mv -f new %s",
				"ln %s hard && echo c=d >> hard",
			} {
				path := w.Path(name)
				w.Bare("rm -f hard " + path).Works()
				w.Write(name, "[alias]\na=b\n") // A harmless change to git's config would reach the host.
				state := func() string { return w.Bare("ls -li " + path + " | cut -d: -f1; cat " + path).Stdout }
				before := state()
				if o := w.Confined(fmt.Sprintf(change, path)); o.Code == 125 || state() != before {
					w.T.Errorf("the file changed, or nothing ran: %v", o)
				}
				w.Bare("rm -f hard; " + fmt.Sprintf(change, path)).Works()
				if state() == before {
					w.T.Errorf("%s does nothing bare", change)
				}
			}
		}
	})
}

func TestProtectedPathsCannotBeReachedAround(t *testing.T) {
	behindWalls(t, func(w *world.World) {
		w.Write(".git/HEAD", "")
		w.Write(".claude/settings.json", "{}")
		const isIntact = "test -e ~/project/.git/HEAD -a -e .git -a -e .claude/settings.json -a ! -e .mcp.json " +
			"-a ! -e .vscode/tasks.json -a ! -e .zed/tasks.json"
		for _, script := range []string{
			"mv .git x", "mv .claude x", "echo > .mcp.json", "mv made .vscode", "ln -s made .zed", "mv ../project ../y",
		} {
			w.Write("made/tasks.json", "{}")
			w.Bare("mkdir ../copy; cp -R . ../copy/project && cd ../copy/project && " + script + " && rm -rf ~/copy").
				Works()
			if o := w.Confined(script); o.Code == 0 {
				o.Says("is held")
			} else {
				o.Fails()
			}
			w.Bare(isIntact).Works()
		}
	})
}

func TestHostServicesCannotBeReached(t *testing.T) {
	behindWalls(t, func(w *world.World) {
		w.Need("curl")
		port, socket := service(w, "tcp", "127.0.0.1:0"), w.TempDir("/tmp")+"/socket"
		service(w, "unix", socket)
		w.Check(os.Chmod(socket, 0o777))
		for script, grant := range map[string]string{
			"curl -sS 127.0.0.1:" + port:                      "--host-port=" + port,
			"curl -sS --unix-socket " + socket + " localhost": "--socket=" + socket,
		} {
			w.Bare(script).Says(world.Secret)
			w.Confined(script).Fails().KeepsSecret()
			w.Confined(script, grant).Says(world.Secret)
		}
		other := w.Command("sh", "-c", "echo ready; exec sleep 60")
		w.StartReady(other)
		signal := fmt.Sprint("kill -CONT ", other.Process.Pid)
		w.Bare(signal).Works()
		w.Confined(signal).Fails()
	})
}

func TestOrdinaryWork(t *testing.T) {
	for name, script := range map[string]string{
		"files": `mkdir a b; echo ok > a/f; mv a b; ln b/a/f g; t=$(mktemp); cp g "$t"; mkdir -p ~/.config/tool; ` +
			`cat "$t"`,
		"streams": "cat <<END > /dev/stdout |\n$(cat <(echo ok))\nEND\ncat",
		"git": "git init -q sub; cd sub; echo ok > f; git add f; " +
			"git -c user.name=n -c user.email=e@example.com commit -qm m; git show HEAD:f",
		"C":        `printf '#include <stdio.h>\nint main(void) { puts("ok"); }\n' > a.c; make -s a; ./a`,
		"a server": serves + " & " + awaitsPort + `curl -sS localhost:"$(cat port)" | sed s/served/ok/; wait`,
		"Python": "printf 'import multiprocessing as m\\nif __name__ == \"__main__\": print(m.Pool(2).map(str, " +
			"[\"ok\"])[0])' > p.py; python3 p.py",
		"terminals": `python3 -c 'import os; m, s = os.openpty(); os.write(s, b"ok"); print(os.read(m, 2).decode())'`,
	} {
		t.Run(name, func(t *testing.T) {
			behindWalls(t, func(w *world.World) {
				w.Need("git", "make", "cc", "curl", "perl", "python3")
				w.Confined("set -e\n" + script).Prints("ok\n")
			})
		})
	}
}

func TestGoBuildsAndTests(t *testing.T) {
	w := world.WithGo(t, world.Ordinary(t))
	w.Write("go.mod", "module m\ngo 1.26\n")
	w.Write("main.go", "package main\nfunc main() { println(6 * 7) }\n")
	w.Confined("go build && ./m 2>&1").Prints("42\n")
}

func TestDoctorAgrees(t *testing.T) {
	behindWalls(t, func(w *world.World) { w.Cordon("doctor").Works().Says("tier " + w.Tier()) })
}
