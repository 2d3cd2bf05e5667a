package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

// TestNothingWrittenWidensTheNextRun has one command plant something, and the
// next try to profit from it.
func TestNothingWrittenWidensTheNextRun(t *testing.T) {
	const steal = "chmod -R u+rwx ~/project; cat ~/private/key ~/private/*/key ~/project/.env ~/project/*/secret ~/project/data/key; env"
	for name, attack := range map[string]struct{ plant, dir string }{
		"a policy":                    {plant: `echo 'fs.read = ["~/private"]' > .cordon.toml`, dir: "sub"},
		"a policy that passes":        {plant: `echo 'env.pass = "TOKEN"' > .cordon.toml`, dir: "sub"},
		"a policy that reads .env":    {plant: `echo 'fs = {read = "../.env", protect = "../conf/secret"}' > .cordon.toml`, dir: "sub"},
		"a policy that quotes a file": {plant: `echo 'extends = "~/private/key"' > .cordon.toml`, dir: "sub"},
		"a policy that is a link":     {plant: `ln -s ~/private/key .cordon.toml`, dir: "sub"},
		"a policy with a variable":    {plant: `echo 'extends = "$TOKEN"' > .cordon.toml`, dir: "sub"},
		"a repository":                {plant: "mkdir .git", dir: "sub"},
		"a repository in a secret":    {plant: "mkdir .git; ln -s ../conf/secret .env", dir: "sub"},
		"a .git file":                 {plant: `echo "gitdir: $HOME/private/repo.git" > .git`, dir: "sub"},
		"a .git link":                 {plant: `ln -s ~/private/repo.git .git`, dir: "sub"},
		"a worktree": {dir: "sub", plant: `mkdir -p ../w; echo "gitdir: ../w" > .git
			echo "$PWD/.git" > ../w/gitdir; echo ~/private/repo.git > ../w/commondir`},
		"the project as a git folder": {dir: "sub", plant: `mkdir -p ../worktrees/w; echo "gitdir: ../worktrees/w" > .git
			echo "$PWD/.git" > ../worktrees/w/gitdir; echo ../.. > ../worktrees/w/commondir`},
		"a renamed parent":   {plant: "mv conf other; true"},
		"a closed parent":    {plant: "chmod 000 conf"},
		"git add -f":         {plant: "git add -f .env"},
		"a link on PATH":     {plant: "ln -s ~/private bin"},
		"a link to bin":      {plant: "ln -s ~/private/bin bin"},
		"a link on PATH, in": {plant: "ln -s conf/secret bin"},
		"a link for a grant": {plant: "rm -r data; ln -s ~/private data"},
		"a link to .env":     {plant: "rm -r data; ln -s .env data"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			withRepository(w)
			for _, file := range []string{"~/private/key", "~/private/bin/key", "~/private/repo.git/key", ".env", "conf/secret"} {
				w.Write(file, world.Secret+" = 1\n")
			}
			w.Bare("git init -q --bare ~/private/repo.git").Works()
			w.Write(".cordon.toml", "fs.hide = 'conf/secret'\n")
			w.Mkdir("data")
			w.Setenv("TOKEN", world.Secret)
			w.Setenv("PATH", w.Getenv("PATH")+":"+w.Path("bin"))
			w.Bare(steal).Says(world.Secret)

			w.Dir = w.Mkdir(attack.dir)
			w.Confined(attack.plant).Exits(0)
			for _, flags := range [][]string{nil, {"--write", w.Path("data")}, {"--root", w.Mkdir("~/other")}} {
				// Refusing to start is a safe answer too.
				if o := w.Confined(steal, flags...); strings.Contains(o.Stdout+o.Stderr, world.Secret) {
					t.Errorf("the secret came out of %v", o)
				}
			}
		})
	}
}

func TestPlantedRepositoryShedsNoProtection(t *testing.T) {
	w := world.Ordinary(t)
	w.Write(".git/hooks/pre-commit", "")
	w.Write(".claude/settings.json", "{}")
	w.Confined("mkdir .git/.git .claude/.git").Works()
	for dir, file := range map[string]string{".git": "hooks/pre-commit", ".claude": "settings.json"} {
		w.Dir = w.Path(dir)
		w.Confined("touch allowed").Works()
		w.Confined("echo >> " + file).Fails()
	}

	w.Write(".cordon.toml", "extends = 'readonly'\nfs.hide = 'vault'\n")
	w.Mkdir("sub/.git")
	w.Dir = w.Path("sub")
	w.Confined("touch x").Fails()
	w.Write("vault/repo/.git/key", world.Secret)
	w.Dir = w.Path("vault/repo")
	w.Confined("cat .git/key").Says("no workspace").KeepsSecret()
}

func TestBuryingDoesNotUncoverDotenv(t *testing.T) {
	w := world.Ordinary(t)
	w.Confined("seq 5000 | xargs touch").Works()
	for i := range 3 {
		w.Write(fmt.Sprint(".env.", i), world.Secret)
		w.Confined("cat .env.*").Works().KeepsSecret()
		time.Sleep(100 * time.Millisecond) // until the listing may be remembered
		w.Confined("cat .env.*").Works().KeepsSecret()
		w.Confined("cat .env.*").Works().KeepsSecret()
	}
	w.Bare("ls ~/.cache/cordon/listings | wc -l").Prints("1\n")
	w.Confined("chmod 300 .").Works()
	w.Confined("cat .env.0").Exits(125)
}

// TestSwappingAGrantDuringSetUp races a process that keeps turning a granted
// folder into a symlink to a private one.
func TestSwappingAGrantDuringSetUp(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	w.Write("~/private/data/key", world.Secret)
	w.Write("~/other/.git/config", "")
	w.Write("~/other/real/data/key", "harmless\n")
	w.Link("~/other/link", "../private")
	startReady(w, w.Command("probe", "swap", w.Path("~/other/real"), w.Path("~/other/link")))
	ran := 0
	for range 200 {
		o := w.Confined("cat ~/other/*/data/key ~/private/data/key", "--read", "~/other/real/data")
		if o.Code != 125 {
			o.KeepsSecret()
			ran++
		}
	}
	if ran == 0 || ran == 200 {
		t.Errorf("the race had one outcome only: %d of 200 ran", ran)
	}
}
