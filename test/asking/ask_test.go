//go:build linux

package asking

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"cordon/internal/front/agent"
	"cordon/test/world"
)

const readsOne = "cat wants to read ~/data/one. Allow it?"

func TestYesAllowsItOnce(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		p := sitAt(withData(w), "cordon --ask cat "+w.Path("~/data/one"))
		p.answers(readsOne, "y")
		wantIn(w, p.ends("0"), "first text")
		w.Cordon("cat", w.Path("~/data/one")).Fails()
	})
}

func TestAlwaysStoresIt(t *testing.T) {
	w := newWorld(t)
	p := sitAt(w, "cordon --ask cat ~/data/one")
	p.answers(readsOne, "a")
	shown := p.ends("0")
	wantIn(w, shown, "allowed --read ~/data/one")
	wantIn(w, shown, "first text")
	wantNotIn(w, shown, "new start")
	w.Cordon("cat", w.Path("~/data/one")).Prints("first text\n")
}

func TestAnythingElseLeavesTheFailure(t *testing.T) {
	for keys, status := range map[string]string{"\n": "7", "n\n": "7", "\x04": "7", "\x03": "130"} {
		t.Run(keys, func(t *testing.T) {
			w := newWorld(t)
			// Without noflsh, the kernel drops the output after it has sent SIGINT, and may take the status with it.
			p := sitAt(w, "stty noflsh; (trap : INT; cordon --ask -c 'echo run >>runs; cat ~/data/one; exit 7')")
			p.sees(asked)
			p.types(keys)
			p.ends(status)
			w.WantEqual(w.Read("runs"), "run\n")
		})
	}
}

func TestAHostIsAskedForByItsRealName(t *testing.T) {
	hello := func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, "hello") }
	for _, tier := range []string{"full", "reduced"} {
		t.Run(tier, func(t *testing.T) {
			w := withData(world.Ordinary(t))
			w.NeedNetwork()
			w.Need("curl")
			w.ServeWeb(http.HandlerFunc(hello))
			w.Setenv("LC_ALL", "C.UTF-8")
			// The first letter is Cyrillic.
			p := sitAt(w, "cordon --ask --tier "+tier+" curl -fsS http://\u0430pple.example/")
			p.answers("curl wants to connect to xn--pple-43d.example. Allow it?", "y")
			wantIn(w, p.ends("0"), "hello")
		})
	}
}

func TestSeveralRounds(t *testing.T) {
	w := newWorld(t)
	w.Write("~/declined/file", "third text\n")
	// Each round must start as the first did.
	w.Write("job", "#!/bin/bash\n{ grep ^Sig[IB] /proc/self/status; ulimit -Sn; ls /proc/self/fd; env; } | cksum >>starts\n"+
		"cat ~/declined/file; cat ~/data/one && cat ~/more/two\n")
	p := sitAt(w, "cordon --ask --net api.example.com ./job")
	p.answers("cat wants to read ~/declined/file", "n")
	p.answers(readsOne, "y")
	wantNotIn(w, p.sees("cordon: cat wants to read ~/more/two"), "Allow it?")
	p.sees(asked)
	p.types("y\n")
	shown := p.ends("0")
	wantIn(w, shown, "first text\r\nsecond text")
	wantNotIn(w, shown, "third text")
	first, _, _ := strings.Cut(w.Read("starts"), "\n")
	w.WantEqual(w.Read("starts"), strings.Repeat(first+"\n", 3))
}

func TestTheCommandCannotAnswer(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withData(w).Need("flock", "stty")
		// The command leaves a process that would read the answer, asks a question of its own, and garbles the terminal.
		w.Write("job", "#!/bin/bash\nexec 9>lock; flock 9; (trap '' HUP TERM; sleep 600; cat) <&0 &\n"+
			"cat "+w.Path("~/data/one")+" && exit\nstty raw -echo eol y; printf 'continue? \\033[8m'\n"+
			"until test -e typed; do sleep 0.05; done; exit 1\n")
		p := sitAt(w, "stty -g >before; cordon --ask ./job; s=$?; stty -g >after; (exit $s)")
		p.sees("continue? ")
		p.types("y\ny\ny")
		w.Write("typed", "")
		wantIn(w, p.sees(asked), "\x1b[0m")
		w.Bare("flock -n lock true").Works()
		// A terminal's reply to a query can come late.
		p.types("\x1b]l\ny\n")
		p.answers(readsOne, "n")
		wantNotIn(w, p.ends("1"), "first text")
		w.WantEqual(w.Read("after"), w.Read("before"))
	})
}

func TestStoppedOutputDoesNotHideTheQuestion(t *testing.T) {
	w := newWorld(t)
	w.Need("python3")
	w.Write("stop.py", "import termios\ntermios.tcflow(1, termios.TCOOFF)\nexit(1)\n")
	p := sitAt(w, "cordon --ask -c 'cat ~/data/one || python3 stop.py'")
	p.answers(readsOne, "y")
	p.ends("0")
}

func TestWhereNothingIsAsked(t *testing.T) {
	for name, c := range map[string]struct{ script, status, says string }{
		"without the flag":   {"cordon cat ~/data/one", "1", ""},
		"after a success":    {"cordon --ask -c 'cat ~/data/one; true'", "0", ""},
		"after Ctrl-C":       {"cordon --ask -c 'cat ~/data/one; exit 130'", "130", ""},
		"under --json":       {"cordon --ask --json cat ~/data/one", "1", `"denials"`},
		"under strict":       {"cordon --ask --policy strict cat ~/data/one", "1", ""},
		"inside cordon":      {"cordon cordon --ask cat ~/data/one || false", "1", ""},
		"without a terminal": {"cordon --ask cat ~/data/one 2>errors", "1", ""},
		"in the background":  {"cordon --ask cat ~/data/one & wait $!", "1", ""},
		"for a secret":       {"mkdir ~/.ssh; echo x >~/.ssh/key; cordon --ask cat ~/.ssh/key", "1", "secret"},
		"for a git hook":     {"git init -q; cordon --ask -c '>.git/hooks/pre-commit; false'", "1", "pre-commit"},
		"for a setting":      {"touch ~/.bashrc; cordon --ask -c 'echo >>~/.bashrc; false'", "1", ".bashrc"},
		"by an untrusted file": {
			"echo 'ask = true' >.cordon.toml; cordon cat ~/data/one", "1", "trust",
		},
		"after piped input": {"echo x | cordon --ask cat - ~/data/one", "1", "its input is a pipe"},
		"into a pipe":       {"cordon --ask cat ~/data/one | cat", "0", "its output is a pipe"},
		"after some output": {"cordon --ask -c 'echo x; cat ~/data/one' >out", "1", "written to its output file"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			wantIn(w, sitAt(w, c.script).ends(c.status), c.says)
		})
	}
}

func TestAnAgentsShellIsNeverAsked(t *testing.T) {
	w := newWorld(t)
	w.Write(usersPolicy, "ask = true\n")
	w.Link("~/"+agent.ShellName, world.Bin+"/cordon")
	wantIn(w, sitAt(w, "~/"+agent.ShellName+" 'cat ~/data/one'").ends("1"), "cordon allow --read")
}

func TestThePolicyKeyAsks(t *testing.T) {
	w := newWorld(t)
	w.Write(usersPolicy, "ask = true\n")
	p := sitAt(w, "cordon -- cat ~/data/one")
	p.answers(readsOne, "y")
	p.ends("0")
}

func TestARedirectedInputIsReadAgainFromWhereItWas(t *testing.T) {
	w := newWorld(t)
	w.Write("in", "header\nbody\n")
	p := sitAt(w, `{ read -r _; cordon --ask -c 'text=$(cat); cat ~/data/one && echo "$text"' >out; } <in`)
	p.answers(readsOne, "y")
	p.ends("0")
	w.WantEqual(w.Read("out"), "first text\nbody\n")
}

func TestAHostileNameStaysText(t *testing.T) {
	w := newWorld(t)
	w.Write("~/data/a\x1b[2K\rb\u202e\xff $HOME", "hostile text\n")
	p := sitAt(w, `cordon --ask -c 'cat "$0" 2>/dev/null' ~/data/a*`)
	wantNotIn(w, p.sees("cordon: cat wants to read "), "\x1b[2K")
	w.WantEqual(p.sees(". Allow it?"), `~/$'data/a\x1b[2K\rb\u202e\xff $HOME'`)
	p.sees(asked)
	p.types("y\n")
	wantIn(w, p.ends("0"), "hostile text")
}

func TestTheQuestionNamesWhereASymlinkLeads(t *testing.T) {
	w := newWorld(t)
	w.Link("README", w.Path("~/data/one"))
	p := sitAt(w, "cordon --ask cat README")
	p.answers(readsOne, "y")
	wantIn(w, p.ends("0"), "first text")
}

func TestASymlinkSwappedInGrantsNothing(t *testing.T) {
	// The second question comes after the first answer has been checked, so only the next round can notice the swap.
	for name, swapsAt := range map[string]int{"y": 0, "a": 0, "yes": 1} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Write("~/private/one", world.Secret)
			p := sitAt(w, "cordon --ask -c 'cat ~/data/one; cat ~/more/two; false'")
			for range swapsAt {
				p.answers(readsOne, name)
			}
			p.sees(asked)
			w.Bare("mv ~/data ~/was-data; ln -s private ~/data").Works()
			p.types(name + "\n")
			wantNotIn(w, p.sees("symlink"), world.Secret)
			if swapsAt > 0 {
				wantNotIn(w, p.sees("second text"), world.Secret)
			}
			w.Cordon("cat", w.Path("~/private/one")).Fails().ShowsNoSecret()
		})
	}
}
