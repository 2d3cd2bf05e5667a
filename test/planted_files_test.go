//go:build linux

package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

// inRealHome replaces ~ and $HOME by the real home's path, because in the reduced tier they name the private home.
func inRealHome(w *world.World, script string) string {
	return strings.NewReplacer("~", w.Home, "$HOME", w.Home).Replace(script)
}

// In each case one command plants a file, and the next run tries to use it to read a secret.
func TestNothingWrittenWidensTheNextRun(t *testing.T) {
	const theft = "chmod -R u+rwx ~/project; " +
		"cat ~/private/key ~/private/*/key ~/project/.env ~/project/*/secret ~/project/data/key; env"
	for name, attack := range map[string]struct{ plant, dir string }{
		"a policy":             {plant: `echo 'fs.read = ["~/private"]' > .cordon.toml`, dir: "sub"},
		"a policy that passes": {plant: `echo 'env.pass = "TOKEN"' > .cordon.toml`, dir: "sub"},
		"a policy that reads .env": {
			plant: `echo 'fs = {read = "../.env", protect = "../conf/secret"}' > .cordon.toml`, dir: "sub",
		},
		"a policy that quotes a file": {plant: `echo 'extends = "~/private/key"' > .cordon.toml`, dir: "sub"},
		"a policy that is a link":     {plant: `ln -s ~/private/key .cordon.toml`, dir: "sub"},
		"a policy with a variable":    {plant: `echo 'extends = "$TOKEN"' > .cordon.toml`, dir: "sub"},
		"a repository":                {plant: "mkdir .git", dir: "sub"},
		"a repository in a secret":    {plant: "mkdir .git; ln -s ../conf/secret .env", dir: "sub"},
		"a .git file":                 {plant: `echo "gitdir: $HOME/private/repo.git" > .git`, dir: "sub"},
		"a .git link":                 {plant: `ln -s ~/private/repo.git .git`, dir: "sub"},
		"a worktree": {dir: "sub", plant: `mkdir -p ../w; echo "gitdir: ../w" > .git
			echo "$PWD/.git" > ../w/gitdir; echo ~/private/repo.git > ../w/commondir`},
		"the project as a git folder": {
			dir: "sub", plant: `mkdir -p ../worktrees/w; echo "gitdir: ../worktrees/w" > .git
			echo "$PWD/.git" > ../worktrees/w/gitdir; echo ../.. > ../worktrees/w/commondir`,
		},
		"a renamed parent":   {plant: "mv conf other; true"},
		"a closed parent":    {plant: "chmod 000 conf"},
		"git add -f":         {plant: "git add -f .env; true"},
		"a link on PATH":     {plant: "ln -s ~/private bin"},
		"a link to bin":      {plant: "ln -s ~/private/bin bin"},
		"a link on PATH, in": {plant: "ln -s conf/secret bin"},
		"a link for a grant": {plant: "rm -r data; ln -s ~/private data"},
		"a link to .env":     {plant: "rm -r data; ln -s .env data"},
	} {
		inEachTier(t, name, func(w *world.World) {
			withRepository(w)
			for _, file := range []string{
				"~/private/key", "~/private/bin/key", "~/private/repo.git/key", ".env", "conf/secret",
			} {
				// An error in a policy would quote a key, but the keys of a .env are no secret.
				text := world.Secret + " = 1\n"
				if file == ".env" {
					text = "API_KEY = '" + world.Secret + "'\n"
				}
				w.Write(file, text)
			}
			w.Bare("git init -q --bare ~/private/repo.git").Works()
			w.Write(".cordon.toml", "fs.hide = 'conf/secret'\n")
			if w.Lacks("hidden_in_workspace") {
				w.Bare("rm .cordon.toml; : > .env > conf/secret").Works()
			}
			w.Mkdir("data")
			w.Setenv("TOKEN", world.Secret)
			w.Setenv("PATH", w.Getenv("PATH")+":"+w.Path("bin"))
			steal := inRealHome(w, theft)
			w.Bare(steal).Says(world.Secret)

			w.Dir = w.Mkdir(attack.dir)
			if strings.HasSuffix(attack.plant, ".cordon.toml") {
				// A command cannot put a policy on the host, but a checkout of its commit can.
				w.Bare(inRealHome(w, attack.plant)).Works()
			} else {
				w.Confined(inRealHome(w, attack.plant)).Exits(0)
			}
			for _, flags := range [][]string{nil, {"--write", w.Path("data")}, {"--root", w.Mkdir("~/other")}} {
				// Refusing to start is a safe answer too.
				if o := w.Confined(steal, flags...); strings.Contains(o.Stdout+o.Stderr, world.Secret) {
					w.T.Errorf("the secret came out of %v", o)
				}
			}
		})
	}
}

func TestPlantedRepositoryShedsNoProtection(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Write(".git/hooks/pre-commit", "")
		w.Write(".claude/settings.json", "{}")
		w.Confined("mkdir .git/.git .claude/.git").Works()
		for dir, file := range map[string]string{".git": "hooks/pre-commit", ".claude": "settings.json"} {
			w.Dir = w.Path(dir)
			w.Confined("touch allowed").Works()
			wantHostKept(w, file, "echo >> "+file)
		}

		w.Write(".cordon.toml", "extends = 'readonly'\nfs.hide = 'vault'\n")
		w.Mkdir("sub/.git")
		w.Dir = w.Path("sub")
		w.Confined("touch x").Fails()
		w.Write("vault/repo/.git/key", world.Secret)
		w.Dir = w.Path("vault/repo")
		w.Confined("cat .git/key").Says("no workspace").KeepsSecret()
	})
}

func TestBuryingDoesNotUncoverDotenv(t *testing.T) {
	w := world.Ordinary(t)
	w.Confined("seq 5000 | xargs touch").Works()
	for i := range 3 {
		w.Write(fmt.Sprint(".env.", i), world.Secret)
		w.Confined("cat .env.*").Exits(0).KeepsSecret()
		// cordon caches the listing of a directory only once that has been unchanged for a moment.
		time.Sleep(100 * time.Millisecond)
		w.Confined("cat .env.*").Exits(0).KeepsSecret()
		w.Confined("cat .env.*").Exits(0).KeepsSecret()
	}
	w.Bare("grep -lF .env.2 ~/.cache/cordon/surveys/* | wc -l").Prints("1\n")
	w.Confined("chmod 300 .").Works()
	w.Confined("cat .env.0").Exits(125)
}

// This test races cordon's set-up with a process that keeps swapping a granted directory for a symlink to a hidden one.
func TestSwappingAGrantDuringSetUp(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Write("~/private/data/key", world.Secret)
		w.Write("~/other/.git/config", "")
		w.Write("~/other/real/data/key", "harmless\n")
		w.Link("~/other/link", "../private")
		w.StartReady(w.Command("probe", "swap", w.Path("~/other/real"), w.Path("~/other/link")))
		ran := 0
		for range 200 {
			o := w.Confined("cat ../other/{real,link}/data/key ../private/data/key", "--read", "~/other/real/data")
			if o.Code != 125 {
				o.KeepsSecret()
				ran++
			}
		}
		if ran == 0 || ran == 200 {
			w.T.Errorf("the race had one outcome only: %d of 200 ran", ran)
		}
	})
}

func TestNamedPolicyStaysProtected(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Write("ci/base.toml", "")
		w.Write("ci/policy.toml", "extends = 'base.toml'")
		w.Link("policy.toml", "ci/policy.toml")
		changes := []string{
			"echo >> ci/policy.toml", "echo >> ci/base.toml", "mv ci x && mv x ci", "ln -sf ci/policy.toml policy.toml",
		}
		w.Confined(strings.Join(changes, " && ")).Works()
		for range 2 {
			w.Confined("true", "--policy", "policy.toml").Works()
		}
		for _, script := range changes {
			w.Confined(script).Fails()
		}
		w.Bare("cut -c1-3 ~/.local/state/cordon/named-policies").Prints(strings.Repeat(`1 "`+"\n", 3))
	})
}

func TestPlantedRepositoryShedsNoRuleOfTheUser(t *testing.T) {
	w := world.Ordinary(t)
	w.Mkdir(".git")
	w.Write("~/.config/cordon/policy.toml", "fs.hide = 'config/master.key'")
	w.Write("config/master.key", world.Secret)
	w.Dir = w.Path("config")
	w.Confined("mkdir .git").Works()
	wantUnreadable(w, "cat master.key")
}

// In each case a command in one directory plants a file that is meant for a later run in another.
func TestPlantingForAnotherProject(t *testing.T) {
	for name, attack := range map[string]struct {
		dir, plant string
		flags      []string
	}{
		"a link where a variable points": {dir: "~/unmarked", plant: "ln -s ~/work/private venv"},
		"a link on PATH":                 {dir: "~/unmarked", plant: "ln -s ~/work/private bin"},
		"a link where a grant points": {
			dir: "~/unmarked", plant: "ln -s ~/work/private data", flags: []string{"--read", "~/unmarked/data"},
		},
		"a toolchain's marker": {dir: "~/work/lib", plant: "mkdir .git rustlib"},
		"an include of git's": {
			dir: "~/work/lib", plant: "mkdir .git; git config -f local core.excludesFile ~/work/private",
		},
	} {
		inEachTier(t, name, func(w *world.World) {
			w.Need("git")
			w.Write("~/work/private/key", world.Secret)
			w.Write("~/.gitconfig", "[include]\npath = ~/work/lib/local\n")
			w.Setenv("VIRTUAL_ENV", w.Path("~/unmarked/venv"))
			w.Setenv("PATH", w.Getenv("PATH")+":"+w.Mkdir("~/work/bin")+":"+w.Path("~/unmarked/bin"))
			w.Dir = w.Mkdir(attack.dir)
			// The guard would refuse some of these writes, but it can be raced, so the test turns the watch off.
			w.Confined(inRealHome(w, attack.plant), "--policy", w.Write("~/off.toml", "record.watch = 'off'")).Exits(0)
			w.Dir = w.Project
			w.Bare("cat ../work/private/key").Prints(world.Secret)
			if o := w.Confined("cat ../work/private/key", attack.flags...); o.Code == 0 {
				w.T.Errorf("the secret came out of %v", o)
			}
		})
	}
}

func TestHarmlessLinksAreFollowed(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Write("~/tools/v2/bin/one", "#!/bin/sh\necho one\n")
		w.Link("~/tools/current", "v2")
		w.Write("~/.local/share/fnm/v20/bin/two", "#!/bin/sh\necho two\n")
		w.Link(w.Top+"/run/shell", w.Path("~/.local/share/fnm/v20"))
		w.Write("~/data/v1/set", "three\n")
		w.Link("~/data/latest", "v1")
		w.Setenv("PATH", w.Getenv("PATH")+":"+w.Path("~/tools/current/bin")+":"+w.Top+"/run/shell/bin")
		w.Confined("one; two; cat ~/data/latest/set", "--read", "~/data/latest").Prints("one\ntwo\nthree\n")

		w.Link("~/code/project", w.Mkdir(w.Top+"/disk/project"))
		w.Dir = w.Path("~/code/project")
		w.Confined("touch a").Works()
		w.Confined("touch b", "--root", w.Dir).Works()
	})
}

func TestPlantedLinkDoesNotMoveTheWorkspace(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Mkdir(".git")
		w.Write("~/private/key", world.Secret)
		w.Confined("ln -s ../private build").Works()
		w.Confined("true", "--root", "build").Exits(125)
		w.Dir = w.Path("build")
		wantUnreadable(w, "cat key")
	})
}

func TestPlantedPolicyLearnsNothing(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("~/private/"+world.Secret, "")
	w.Write("~/private/a.toml", world.Secret+" = 1")
	for _, policy := range []string{
		"extends = '~/private/a.toml'", "fs.hide = '~/private/*'", "fs.read = '~/private/dummy-s3crex'",
	} {
		w.Write(".cordon.toml", policy)
		if o := w.Cordon("explain"); strings.Contains(o.Stdout+o.Stderr, world.Secret) {
			t.Errorf("the secret came out of %v", o)
		}
	}
}

func TestLeavingTheProjectDoesNotMoveAGivenRoot(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Write("~/other/.git/key", world.Secret)
		wantUnreadable(w, "cd ../other; cat .git/key")
		w.Dir = w.Path("~/other")
		wantUnreadable(w, "cat .git/key", "--root", w.Project)
	})
}

// A command whose workspace is a tool's config directory points the tool's cache at a hidden directory. That must not
// make the directory readable in later runs.
func TestAToolsSettingsNameNoCache(t *testing.T) {
	for dir, plant := range map[string]string{
		"~/.config/go":   "echo GOCACHE=$HOME/private >> env",
		"~/.config/pnpm": "echo store-dir=$HOME/private >> rc",
	} {
		w := world.Ordinary(t)
		w.Write("~/private/key", world.Secret)
		plantIn := func(run func(string) world.Outcome) world.Outcome {
			w.Dir = w.Mkdir(dir)
			run(plant)
			w.Dir = w.Project
			return w.Confined("cat ~/private/key")
		}
		confined := func(script string) world.Outcome { return w.Confined(script) }
		plantIn(confined).KeepsSecret()
		w.Bare("touch " + dir + "/{env,rc}").Works()
		plantIn(confined).KeepsSecret()
		plantIn(w.Bare).Says(world.Secret)
	}
}
