//go:build linux

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

type denial struct{ Kind, Target, Program, Reason, Rule, Fix string }

// withNeighbours fills a home with files that a command may not read or change.
func withNeighbours(w *world.World) {
	for _, name := range []string{
		"~/.bashrc", "~/notes", "~/data/set", "~/it's here/a file", "~/.cargo/bin/tool",
		"~/.aws/credentials", "~/.ssh/id",
		"~/sibling/.env", "~/.config/app/settings", ".env", "id_rsa", ".git/hooks/pre-commit", ".git/config",
		w.Top + "/shared/file",
	} {
		w.Write(name, "X="+world.Secret+"\n")
	}
	w.Write("~/tools/run", "#!/bin/sh\n")
	w.Setenv("STAGE", "acme-blue")
	w.Setenv("API_TOKEN", world.Secret)
}

// This test copies the flag out of each note into a shell, as a user would, and runs the command again with it.
func TestEachNoteNamesAFlagThatWorks(t *testing.T) {
	for _, c := range []struct{ script, check, kind, note string }{
		{
			"echo x >> ~/.bashrc", "grep -qx x ~/.bashrc", "write",
			"bash wrote ~/.bashrc in the private home, not the real one (default); " +
				"allow it with: cordon allow --write ~/.bashrc",
		},
		{
			"cp /etc/passwd ~/notes", "cmp /etc/passwd ~/notes", "write",
			"cp may not change ~/notes: it is outside the workspace, and would not be saved (default); " +
				"allow it with: cordon allow --write ~/notes",
		},
		{
			"echo x > ~/data/new", "test -e ~/data/new", "write",
			"bash may not change ~/data/new: hidden (default); allow it with: cordon allow --write ~/data",
		},
		{
			"cp /etc/passwd ~/data/", "test -e ~/data/passwd", "write",
			"cp may not change ~/data: it is outside the workspace, and would not be saved (default); " +
				"allow it with: cordon allow --write ~/data",
		},
		{
			"touch moved; mv moved ~/data/", "test -e ~/data/moved", "write",
			"mv may not change ~/data: it is outside the workspace, and would not be saved (default); " +
				"allow it with: cordon allow --write ~/data",
		},
		{"mkdir -p ~/data/a/b", "test -d ~/data/a/b", "write", "allow it with: cordon allow --write ~/data"},
		{
			"cd .. && echo x > \"it's here/a file\"", "grep -qx x ~/it*/a*", "write",
			`allow it with: cordon allow --write ~/'it'\''s here/a file'`,
		},
		{
			"echo x > ../../shared/file", "grep -qx x ../../shared/file", "write",
			"/shared/file: hidden (default); allow it with: cordon allow --write /",
		},
		{
			"ln -s ~/.cargo/bin/tool link; echo x > link", "grep -qx x ~/.cargo/bin/tool", "write",
			"~/.cargo/bin/tool: read-only (fs.read, built-in data/toolchains.toml:",
		},
		{"rm -f ~/.cargo/bin/tool", "! test -e ~/.cargo/bin/tool", "write", "cordon allow --write ~/.cargo/bin"},
		{
			"chmod 700 ~/.cargo/bin/tool", "test -x ~/.cargo/bin/tool", "write",
			"chmod may not change ~/.cargo/bin/tool: read-only",
		},
		{
			"echo x > locked/new", "test -e locked/new", "write",
			"locked/new: protected (fs.protect, ~/.config/cordon/policy.toml:2)",
		},
		{
			"cat ~/data/set", "", "read",
			"cat may not read ~/data/set: hidden (default); allow it with: cordon allow --read ~/data/set",
		},
		{
			"read -r line < \"$HOME/notes\"", "", "read",
			"bash may not read ~/notes: hidden (default); allow it with: cordon allow --read ~/notes",
		},
		{"cd ~/data", "", "read", "allow it with: cordon allow --read ~/data"},
		{"cat ~/data/*", "", "read", "allow it with: cordon allow --read ~/data"},
		{"echo ../notes | xargs cat", "", "read", "cat may not read ~/notes"},
		{"ln -s ../notes link; echo link | xargs cat", "", "read", "cat may not read ~/notes"},
		{"sort --files0-from=$HOME/notes 2>&1 | grep -q X=", "", "read", "sort may not read ~/notes"},
		{"perl -e \"open(F, '$HOME/notes') or die\"", "", "read", "perl may not read ~/notes"},
		{
			"$(echo ~)/tools/run", "", "read",
			"may not read ~/tools/run: hidden (default); allow it with: cordon allow --read ~/tools/run",
		},
		{
			"test \"$STAGE\" = acme-blue", "", "env",
			"bash may not see the variable STAGE: hidden (default); allow it with: cordon allow --env STAGE",
		},
		{"sh -c 'printenv STAGE'", "", "env", "allow it with: cordon allow --env STAGE"},
		{"perl -e 'exit !$ENV{STAGE}'", "", "env", "allow it with: cordon allow --env STAGE"},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			world.EachUser(t, func(w *world.World) {
				withNeighbours(w)
				w.Write("locked/old", "")
				w.Write("~/.config/cordon/policy.toml", "[fs]\nprotect = ['~/project/locked']\n")
				w.Need("perl")
				w.Setenv("SCRIPT", c.script)
				o := w.Confined(c.script)
				notes := world.Notes(o)
				if len(notes) != 1 || !strings.Contains(notes[0], c.note) {
					w.T.Fatalf("want one note with %q from %v", c.note, o)
				}
				w.Bare("rm -f link").Works()
				_, flag, _ := strings.Cut(notes[0], "allow it with: cordon allow ")
				r := decode(w, w.Confined(c.script, "--json", "--ephemeral"))
				if !slices.Equal(r.Notes, notes) || len(r.Denials) == 0 || r.Denials[0].Kind != c.kind ||
					r.Denials[0].Fix != flag {
					w.T.Errorf("--json differs from %q: %+v", notes, r)
				}
				if c.check != "" {
					w.Bare("! { " + c.check + "; }").Works()
				}
				w.Bare("rm -f link; cordon " + flag + ` -c "$SCRIPT"`).Works()
				w.Bare(c.check).Works()
			})
		})
	}
}

func TestNoteOnReplacingAGrantedFile(t *testing.T) {
	w := world.Ordinary(t)
	withNeighbours(w)
	const script = "sed -i s/X/Y/ ~/data/set"
	w.Confined(script, "--write", "~/data/set").Fails().Says("allow it with: cordon allow --write ~/data\n")
	w.Confined(script, "--write", "~/data").Works()
}

func TestNotesOnSockets(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Mkdir("~/run")
		places := []string{w.Path("~/run/socket")}
		if !slices.Contains(decode(w, w.Cordon("--json", "true")).NotEnforced, "sockets_in_granted_folders") {
			places = append(places, w.Path("socket"))
		}
		for _, path := range places {
			listen(w, "unix", path)
			script := "probe send unix " + path
			w.Confined(script).Fails().Says("probe may not connect to ").Says("the listener is outside the sandbox")
			r := decode(w, w.Confined(script, "--json"))
			if len(r.Denials) != 1 {
				w.T.Fatalf("want one denial: %+v", r)
			}
			w.Bare("cordon " + r.Denials[0].Fix + " " + script).Works()
		}
		for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": "@" + w.Top} {
			address, _ = listen(w, network, address)
			w.Confined("probe send " + network + " " + address).Fails().
				Says("connect to " + address + ": the listener is outside the sandbox")
			// If the command listens at the same address itself, it reaches its own server.
			w.Confined("probe echo " + network + " " + address).Prints("hello\n")
		}
	})
}

func TestNotesWithoutAFlag(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		withNeighbours(w)
		w.Write(".cordon.toml", "")
		w.Write("~/.config/cordon/policy.toml", "[fs]\nprotect = ['~/project/.cordon.toml']\n")
		for script, note := range map[string]string{
			"probe send udp 192.0.2.1:80": "probe may not connect to 192.0.2.1:80: only TCP leaves the sandbox " +
				"(default); no flag allows it",
			"probe send udp [2001:db8::1]:53": "probe may not look up host names at [2001:db8::1]:53: only the " +
				"resolver in /etc/resolv.conf answers",
			"probe userns": "may not make the system call clone(a new namespace) (default); " +
				"no flag allows it",
			"probe bpf":               "probe may not make the system call bpf",
			"probe rename .git moved": "probe may not rename or remove .git: a rule relies on its place",
			"echo >> .cordon.toml": ".cordon.toml: protected (fs.protect, ~/.config/cordon/policy.toml:2); " +
				"no flag allows it",
			"ls ~/.local/state/cordon/log":     "hidden (cordon's own files); no flag allows it",
			"echo x > ~/.zshrc":                "outside cordon, then allow it with: cordon allow --write ~/.zshrc",
			"touch result; mv result ~/result": "choose a folder other than the home itself",
			"cp /etc/passwd ~/":                "outside cordon, then allow it with: cordon allow --write ~/passwd",
			"sleep 30 & sleep 0.1":             "ended sleep, which the command left running",
			fmt.Sprint("probe syscall ", unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_RAW, 1): "socket(AF_INET, SOCK_RAW)",
		} {
			// The note must appear even if the command succeeds.
			w.Confined(script + "; true").Exits(0).Says(note)
			r := decode(w, w.Confined(script, "--json"))
			if len(r.Denials) != 1 || r.Denials[0].Fix != "" || r.Denials[0].Rule == "" {
				w.T.Errorf("want one denial with no flag from %s: %+v", script, r)
			}
		}
		w.Bare("test ! -s .cordon.toml && test ! -e moved").Works()
	})
}

// mv answers EXDEV by copying and removing, which would leave the host half a repository.
func TestTheGitDirectoryStaysInPlace(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		const list = "find .git | sort"
		before := w.Bare(list).Stdout
		w.Confined("probe rename .git moved").Fails().Says("EBUSY")
		w.Confined("mv .git moved").Fails().Says("a rule relies on its place")
		w.Bare("test ! -e moved && " + list).Prints(before)
	})
}

func TestNoteOnATimeout(t *testing.T) {
	w := world.Ordinary(t)
	r := decode(w, w.Cordon("--json", "--timeout", "0.1", "sleep", "0.5").Exits(124))
	if len(r.Denials) != 1 || r.Denials[0].Kind != "timeout" ||
		!strings.Contains(r.Notes[0], "sleep timed out after 100ms (--timeout)") {
		t.Fatalf("unexpected %+v", r)
	}
	w.Bare("cordon --timeout 0.1 " + r.Denials[0].Fix + " sleep 0.5").Works()
}

func TestNotesOnSecretsInviteNoRetry(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		withNeighbours(w)
		w.Link("~/keys", ".ssh")
		for _, script := range []string{
			"cat ~/.aws/credentials", "ls ~/.ssh", "cat ~/keys/id", "cat id_rsa", ". ./id_rsa", "cat ../sibling/.env",
			"echo $API_TOKEN",
			"mkdir -p ~/.ssh; echo key >> ~/.ssh/authorized_keys",
		} {
			r := decode(w, w.Confined(script, "--json"))
			notes := strings.Join(r.Notes, "\n")
			if !strings.Contains(notes, "a secret") || !strings.Contains(notes, "the user's decision") ||
				strings.Contains(notes, " --") ||
				slices.ContainsFunc(r.Denials, func(d denial) bool { return d.Fix != "" || d.Reason != "secret" }) {
				w.T.Errorf("%s: %+v", script, r)
			}
		}
	})
}

func TestNoWrongBlame(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		withNeighbours(w)
		w.Write(w.Top+"/output", "")
		w.Write("~/.pyenv/lib/module.py", "")
		w.Mkdir("~/.pyenv/lib/__pycache__")
		scripts := []string{
			"echo 'Permission denied: Read-only file system'; echo 'Operation not permitted' >&2; false",
			"cat ~/.aws/missing ~/missing /missing; echo x > ~/missing/file; echo x > /missing/file; " +
				"rm /usr/missing; mkdir /usr",
			"echo $NEVER_SET '$STAGE'; STAGE=own; echo $STAGE # $API_TOKEN ~/.aws/credentials",
			"echo ~/.aws/credentials .env >> .gitignore; grep -r --exclude .env --exclude=.env x .gitignore; " +
				"cat > doc <<'END'\n~/notes $STAGE\nEND",
			"touch ~/.pyenv/lib/__pycache__/module.pyc; probe io_uring",
			"mkdir -p ~/.config/app ~/.cache/app; touch ~/.config/app/state ~/.scratch /tmp/x; rm ~/.scratch; " +
				"ls ~ / /tmp",
			"touch ../../output; cat ../../output",
			"probe send tcp 127.0.0.1:1; probe send unix /missing; probe send unix @missing; rmdir .git",
			`grep .env /etc/passwd; grep -A 1 /home/ /etc/passwd; awk /srv/ /etc/passwd; perl -e 'print("/home")'; ` +
				`ln -s ~/notes link`,
			"echo x > /dev/null; echo x > /dev/stderr; echo name > /proc/self/comm",
		}
		if w.UID != 0 {
			w.Check(unix.Chmod(w.Write("~/closed", ""), 0))
			scripts = append(scripts,
				"cat ~/closed /etc/shadow; touch /usr/new /etc/passwd; chmod 777 /usr; rm /etc/passwd")
		}
		for _, script := range scripts {
			if r := decode(w, w.Confined(script, "--json")); len(r.Notes)+len(r.Denials) > 0 {
				w.T.Errorf("%s: %q", script, r.Notes)
			}
		}
	})
}

func TestReadingARepositoryIsNoRefusal(t *testing.T) {
	w := world.Ordinary(t)
	withRepository(w)
	w.Bare("touch file").Works()
	w.Confined("git status && git diff && git log", "--policy", "readonly").Works()
	w.Confined("git add file", "--policy", "readonly").Says("git may not change .git/index.lock")
}

func TestNotesAreFew(t *testing.T) {
	w := world.Ordinary(t)
	withNeighbours(w)
	w.Bare("cd ~/data && seq 50 | xargs touch").Works()
	o := w.Confined("for i in $(seq 50); do cat ~/data/$i; done")
	if notes := world.Notes(o); len(notes) != 1 ||
		!strings.HasSuffix(notes[0], "and 48 more: hidden (default); allow it with: cordon allow --read ~/data") {
		t.Errorf("want one merged note from %v", o)
	}

	w.Write("~/data/id_rsa", world.Secret)
	w.Confined("cat ~/data/{1,2,3}").Says("allow it with --hide ~/data/id_rsa --read ~/data\n")
	w.Confined("ls ~/data", "--hide", "~/data").Says("leave that flag out")

	w.Write("~/.config/cordon/policy.toml", "[fs]\nprotect = ['~/project/.git/hooks']\n")
	const everything = "cat ~/notes; echo $STAGE >> ~/.bashrc; touch .git/hooks/x ~/.cargo/bin/x; probe bpf; " +
		"probe send tcp 192.0.2.1:80; cat ~/.ssh/id"
	notes := world.Notes(w.Confined(everything))
	if len(notes) != 5 || !strings.Contains(notes[0], "a secret") ||
		!strings.Contains(notes[4], "4 more were refused; see cordon log show ") {
		t.Fatalf("want five notes, the secret first: %q", notes)
	}
	_, command, _ := strings.Cut(notes[4], "see ")
	w.Bare(command).Says("bpf").Says("192.0.2.1:80")
	w.Confined(everything+"; true", "--quiet").Works()
	w.Bare("test ! -e .git/hooks/x").Works()
}

func TestHostileNamesStayText(t *testing.T) {
	w := world.Ordinary(t)
	const name = "a\x1b[2J\ncordon: note: forged\u009b\u202e\xff"
	w.Write("~/.cargo/bin/"+name, "")
	w.Setenv("NAME", name)
	const script = `for f in ~/.cargo/bin/a*; do touch "${f##*/}"; (exec -a "$0" touch "$f" 2> /dev/null); done`
	for _, command := range []string{
		`cordon --label "k=$NAME" -c '` + script + `' "$NAME"`, `cordon --json -c '` + script + `' "$NAME"`,
		`cordon learn -c '` + script + `' "$NAME"`,
		"cordon log", "cordon log --json", `cordon log show "$(cordon log | tail -1 | cut -c1-8)"`,
	} {
		o := w.Bare(command).Says("forged")
		text := o.Stdout + o.Stderr
		if strings.ContainsAny(text, "\x1b\u009b\u202e") || strings.Contains(text, "\xff") ||
			strings.Contains(text, "\ncordon: note: forged") {
			t.Errorf("raw text from %q", o)
		}
	}
	r := decode(w, w.Cordon("--json", "-c", script, "touch"))
	w.Bare("cordon " + r.Denials[0].Fix + " -c '" + script + "' touch").Works()
}
