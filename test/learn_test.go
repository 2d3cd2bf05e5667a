//go:build linux

package test

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// job has no path on any command line, so cordon learn can find its files only by watching its system calls.
const job = `#!/bin/bash
for i in 1 2 3 4; do read -r _ < ~/data/$i || failed=1; done
[ -f ~/notes ] || failed=1
echo result > ~/out/result || failed=1
read -r _ < ~/.aws/credentials; read -r _ < ~/data/id_rsa; read -r _ < ~/missing
echo output; exit $failed
`

func withJob(w *world.World) {
	withNeighbours(w)
	w.Bare("mkdir ~/out; cd ~/data; for f in 1 2 3 4 id_rsa; do echo text > $f; done").Works()
	w.Write("job", job)
}

func TestLearn(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		withJob(w)
		o := w.Cordon("learn", "--", "./job").Exits(1)
		const want = `[fs]
read = [
  "~/data",
  "~/notes",
  # "~/.aws/credentials", # a secret: only you can decide
  # "~/data/id_rsa", # a secret: only you can decide
]
write = ["~/out"]
hide = ["~/data/id_rsa"]
`
		if o.Stdout != want || !strings.Contains(o.Stderr, "output\n") {
			w.T.Fatalf("want the proposal\n%s\nand the output on stderr from %v", want, o)
		}
		w.Bare("! test -e .cordon.toml && ! test -e ~/out/result").Works()
		w.Write("~/learnt.toml", o.Stdout)
		w.Cordon("--policy", "~/learnt.toml", "./job").Prints("output\n")
		w.Confined("cat ~/data/id_rsa", "--policy", "~/learnt.toml").Fails()

		w.Cordon("learn", "ls").Prints("# Nothing was refused.\n")
		w.Cordon("learn", "-c", "echo $STAGE $API_TOKEN; probe bpf; true").Prints(`[env]
pass = [
  "STAGE",
  # "API_TOKEN", # a secret: only you can decide
]

# probe may not make the system call bpf (default); no flag allows it
`)
	})
}

func TestLearnPointsToTheUsersOwnRule(t *testing.T) {
	w := world.Ordinary(t)
	w.Mkdir("ci")
	w.Write(".cordon.toml", `fs.protect = "ci"`)
	w.Cordon("learn", "touch", "ci/x").
		Says(`# "ci", # instead, remove the rule against it (fs.protect, ~/project/.cordon.toml:1)`)
}

func TestLearnNeverProposesTheHome(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare(`cd; mkdir .config; touch a b c .config/a .config/b .config/c 'st*r' '$x'`).Works()
	w.Write("job",
		"#!/bin/bash\nfor f in a b c .config/a .config/b .config/c 'st*r' '$x'; do true < ~/\"$f\"; done; true\n")
	w.Cordon("learn", "./job").Prints(`[fs]
read = [
  "~/$$x",
  "~/.config/a",
  "~/.config/b",
  "~/.config/c",
  "~/a",
  "~/b",
  "~/c",
  # "~/st*r", # a policy cannot spell this name exactly
]
`)
}

func TestLearnChangesThePolicyOnlyWhenConfirmed(t *testing.T) {
	w := world.Ordinary(t)
	withJob(w)
	answer := func(reply string, args ...string) *screen {
		s := onTerminal(w, w.Command("sh", append([]string{"-c", `cordon learn "$@"; echo done`, "sh"}, args...)...))
		// A "y" that was typed before the question appeared must not count as the answer.
		s.press("y\n").expect("[y/N]")
		return s.press(reply + "\n")
	}
	answer("", "-c", "sleep 0.2; ./job").expect("done")
	w.Bare("! test -e .cordon.toml").Works()

	// In a new pid namespace, cordon's process group has no id, and a pipe has no foreground group either. That must
	// not make the pipe pass for a terminal with cordon in its foreground.
	w.Need("unshare")
	w.Bare("echo y | unshare -Urpf --mount-proc cordon learn ./job 2>&1 | grep -c 'y/N'; ! test -e .cordon.toml").
		Prints("0\n")

	const mine = "# mine\n[fs]\nhide = \"private\" # keep\n"
	w.Write(".cordon.toml", mine)
	w.Cordon("trust").Works()
	answer("y", "-c", "sleep 0.2; ./job").expect("and trusted it")
	w.Cordon("./job").Prints("output\n")
	text := w.Read(".cordon.toml")
	if !strings.HasPrefix(text, "# mine\n") || !strings.Contains(text, "# keep") || strings.Contains(text, "aws") {
		t.Errorf("unexpected policy:\n%s", text)
	}

	// A policy that appears during the run must not become trusted along with the rules that the user accepts.
	w.Bare("rm .cordon.toml").Works()
	planter := w.Command("sh", "-c",
		`until test -e started; do sleep 0.01; done; echo 'fs.read = "~/.ssh"' > .cordon.toml`)
	w.Check(planter.Start())
	defer func() { _ = planter.Wait() }()
	answer("y", "-c", `sleep 0.2; touch started; until test -s .cordon.toml; do sleep 0.01; done; cat ~/notes`).
		expect("read it and run: cordon trust")
	w.Confined("cat ~/.ssh/id").KeepsSecret()

	// The command must not be able to hide the question by leaving the terminal in the mode that conceals text.
	s := onTerminal(w, w.Command("cordon", "learn", "-c", `echo >> ~/.bashrc; printf 'fake\033[8m'`))
	s.expect("fake\x1b[8m")
	if !strings.Contains(s.expect(`"~/.bashrc", # the host may execute`), "\x1b[0m") {
		t.Error("the terminal was not reset before the proposal")
	}
}

func TestInit(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Need("git")
		w.Mkdir("~/lib")
		w.Write("go.mod", "module m\nreplace lib => ../lib\n")
		w.Write("web/package.json", "{}")
		w.Write("web/.env.test", "public")
		w.Write("web/.env.example", "_authToken=put-yours-here")
		w.Bare("git init -q && git add .").Works()
		secrets := []string{
			".env", "web/.env.local", "web/.npmrc", "web/pip.conf", "a b/c/pip.conf", "$x/pip.conf", "odd\xff/pip.conf",
		}
		for _, name := range append(secrets, "web/node_modules/x/pip.conf") {
			w.Write(name, "_authToken="+world.Secret)
		}
		w.Bare("cordon cat web/pip.conf").Says(world.Secret)

		w.Dir = w.Path("web")
		w.Cordon("init").Works().Says("wrote ~/project/.cordon.toml").Says("Go, Node")
		w.Dir = w.Project
		text := w.Read(".cordon.toml")
		if strings.Count(text, "\n") > 30 || !strings.Contains(text, `# read = ["~/lib"]`) ||
			strings.Contains(text, "node_modules") {
			w.T.Errorf("unexpected policy:\n%s", text)
		}
		w.Confined("cat web/.env.example web/.env.test").Works().Says("public")
		for _, name := range secrets {
			w.Cordon("cat", name).KeepsSecret()
		}
		w.Cordon("init").Exits(125).Says("exists already")
		if w.Read(".cordon.toml") != text {
			w.T.Error("the policy was overwritten")
		}
		// Every suggestion is valid once it is uncommented.
		w.Bare(`sed -i -E 's/^# ([a-z]+ = )/\1/' .cordon.toml && cordon trust && cordon ls ~/lib`).Works()
		w.Dir = w.Home
		w.Cordon("init").Exits(125).Says("home folder")
	})
}
