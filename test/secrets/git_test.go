//go:build linux

package secrets

import (
	"strings"
	"testing"

	"cordon/test/world"
)

const (
	realSettings  = "PORT=3000\nAPI_KEY=" + world.Secret + "-4c5d6e7f\n"
	remoteWithKey = "https://dev:" + world.Secret + "-9f8e7d6c@api.example.test/a.git"
	mustNotRecord = "must not record the masked copy of"
)

// newCheckout makes a repository with one commit, which holds only the file named file.
func newCheckout(w *world.World) *world.World {
	w.Need("git")
	w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"+
		"[protocol \"file\"]\nallow = always\n")
	w.Write("file", "one\n")
	w.Bare("git init -q && git add . && git commit -qm first").Works()
	return w
}

// trackSettings commits a .env in dir, to which the user then adds a secret.
func trackSettings(w *world.World, dir string) *world.World {
	w.Write(dir+"/.env", "PORT=3000\n")
	w.Bare("cd " + dir + " && git add .env && git commit -qm settings").Works()
	w.Write(dir+"/.env", realSettings)
	return w
}

// wantNoCopyStored checks that no object of the repository in dir has a placeholder, and that the real file is intact.
func wantNoCopyStored(w *world.World, dir string) {
	w.T.Helper()
	w.Bare("cd " + dir + " && git fsck --no-dangling 2>&1 | { ! grep -i 'error\\|missing'; } && " +
		"! git cat-file --batch-all-objects --batch | grep -a hidden-by-cordon").Works()
	w.WantEqual(w.Read(dir+"/.env"), realSettings)
}

// wantUsersChange checks that the host's git sees the user's change to .env as it did before the run.
func wantUsersChange(w *world.World, dir string) {
	w.T.Helper()
	wantNoCopyStored(w, dir)
	w.Bare("cd " + dir + " && git ls-files -v .env && git status --porcelain .env && git show HEAD:.env && " +
		"test ! -e $(git rev-parse --git-path index.lock)").Prints("H .env\n M .env\nPORT=3000\n")
}

func TestNoChangeReachesAMaskedCopy(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write(".env", realSettings)
		for _, script := range []string{"echo A=1 >> .env", "chmod u+w .env", "truncate -s 0 .env", "touch .env"} {
			w.Confined(script).Fails().Says("Read-only file system").Says("may not change .env")
		}
		w.Confined("ln .env other").Fails().Says("cross-device")
		off := w.Write("~/off.toml", "record.watch = 'off'")
		w.Confined("chmod u+w .env", "--policy", off).Fails().Says("Read-only file system")
		w.WantEqual(w.Read(".env"), realSettings)
	})
}

func TestAMaskedCopyFollowsTheHost(t *testing.T) {
	for name, c := range map[string]struct{ change, want string }{
		"in place":      {"echo NEW_KEY=$SECRET >> .env", "NEW_KEY="},
		"by a rename":   {"echo NEW_KEY=$SECRET > new; mv new .env", "NEW_KEY="},
		"to a huge one": {"yes NEW_KEY=$SECRET | head -c 2000000 > .env", "Permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			w.Write(".env", realSettings)
			running := w.Pause("pause; cat .env")
			w.Bare("SECRET=" + world.Secret + "; " + c.change)
			if got := running.Resume(); strings.Contains(got, world.Secret) || !strings.Contains(got, c.want) {
				t.Errorf("unexpected %s", got)
			}
		})
	}
}

func TestGitRewritesAMaskedConfig(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		newCheckout(w)
		w.Bare("git clone -q . ~/library && git submodule -q add ~/library sub && git commit -qm sub && " +
			"git init -q nested && git init -q --bare mirror.git && git remote add origin " + remoteWithKey + " && " +
			"git -C sub remote set-url origin " + remoteWithKey + " && git -C nested remote add origin " + remoteWithKey).
			Works()
		for _, dir := range []string{".", "sub", "nested"} {
			w.Confined("cd " + dir + " && git config user.name Other && git config user.name && git init -q && " +
				"git config core.filemode && git remote rename origin up && git remote add spare ../x && " +
				"git remote && git remote remove spare && git remote get-url up").
				Prints("Other\ntrue\nspare\nup\n" + "https://dev:hidden-by-cordon@api.example.test/a.git\n")
			w.Bare("cd " + dir + " && git remote get-url up && git config user.name").Prints(remoteWithKey + "\nOther\n")
		}
		w.Confined("git remote add local mirror.git && git push -q local main && git remote get-url local && " +
			"git remote remove local").
			Prints("mirror.git\n")

		before := w.Read(".git/config")
		w.Confined("git config core.pager run-me").Exits(0).Says("allow --change .git/config")
		w.Confined("git remote add thief $(git remote get-url up | sed s/api/thief/)").Fails().KeepsSecret()
		w.Confined("echo '[a] b' >> .git/config; cat .git/config").Exits(0).KeepsSecret()
		w.WantEqual(w.Read(".git/config"), before)
		w.Confined("git remote remove up").Works()
		w.Bare("! grep " + world.Secret + " .git/config").Works()
	})
}

func TestARefusalNamesNoCredential(t *testing.T) {
	w := newCheckout(world.Ordinary(t))
	w.Bare("git config url." + remoteWithKey + ".insteadOf short:").Works()
	w.Bare("git config http.extraHeader 'Authorization: " + world.Secret + "'").Works()
	const unset = "git config --unset $(git config --name-only --get-regexp '^url')"
	w.Confined(unset, "--tier", "reduced").Fails().Says("may not change url.").KeepsSecret()
	w.Confined(unset + "; git config --unset http.extraHeader").Says("is held").KeepsSecret()
	w.Cordon("review", "diff").Says("-http.extraheader").Says("insteadof").ShowsNoSecret()
	// A right guess is answered like a wrong one.
	w.Write("guess", "Authorization: "+world.Secret)
	w.Confined(`git config http.extraHeader "$(cat guess)"`).Fails()
}

func TestTheHostRewritesAConfig(t *testing.T) {
	w := newCheckout(world.Ordinary(t))
	running := w.Pause("pause; git remote -v > seen; git config user.name Inside; pause; cat seen; git config user.email")
	w.Bare("git remote add origin " + remoteWithKey).Works()
	running.Step()
	w.Bare("git config user.email host@example.com").Works()
	got := running.Resume()
	if strings.Contains(got, world.Secret) || strings.Contains(got, "cordon: ") || !strings.Contains(got, "host@") {
		t.Errorf("unexpected %s", got)
	}
	w.Bare("git remote get-url origin; git config user.name").Prints(remoteWithKey + "\nInside\n")
}

func TestAMaskedConfigThatTheHostRemovesStaysProtected(t *testing.T) {
	w := newCheckout(world.Ordinary(t))
	w.Bare("git remote add origin " + remoteWithKey).Works()
	running := w.Pause("pause; echo '[core] pager = run-me' > .git/config")
	w.Bare("rm .git/config").Works()
	running.Resume()
	w.WantEqual(w.Read(".git/config"), "")
}

func TestGitOverlooksATrackedMaskedFile(t *testing.T) {
	for name, prepare := range map[string]string{
		"a plain index": "true",
		"a split index": "git config core.splitIndex true; git update-index --split-index",
		"version 4":     "git update-index --index-version 4",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := trackSettings(newCheckout(world.Ordinary(t)), ".")
			w.Bare(prepare).Works()
			for _, script := range []string{
				`test -z "$(git status --porcelain)"`,
				"echo a >> file; touch new; git add -A && git commit -qm a && git cat-file -e HEAD:new",
				"echo b >> file; git commit -qam b && echo c >> file && git commit -qm c file && git diff --quiet",
				"echo d >> file; touch other; git stash -qu && git stash pop -q && git reset -q --hard && git clean -qfdx",
				"git checkout -qb topic HEAD~1 && touch t && git add t && git commit -qm t && git rebase -q main",
				"git read-tree HEAD && git commit -qam nothing --allow-empty",
				"cp .git/index saved && git rm -q --cached file && mv -f saved .git/index && git diff --quiet HEAD",
				"rm -f .git/index && git reset -q && git commit -qam nothing --allow-empty",
			} {
				w.Confined(script).Works()
				wantUsersChange(w, ".")
			}
		})
	}
}

func TestEachKindOfCheckoutIsCovered(t *testing.T) {
	for name, c := range map[string]struct{ prepare, dir, start string }{
		"a linked worktree":   {"git worktree add -q ~/linked", "~/linked", "~/linked"},
		"a submodule":         {"git clone -q . ~/library && git submodule -q add ~/library sub", "sub", "."},
		"a nested repository": {"git clone -q . nested", "nested", "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newCheckout(world.Ordinary(t))
			w.Bare(c.prepare).Works()
			trackSettings(w, c.dir)
			w.Dir = w.Path(c.start)
			w.Confined("cd " + w.Path(c.dir) + " && echo a >> file && git commit -qam a && git diff --quiet").Works()
			wantUsersChange(w, c.dir)
		})
	}
}

func TestAHiddenDirectoryIsNotRecordedAsDeleted(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		newCheckout(w)
		w.Write("private/key", world.Secret)
		w.Bare("git add . && git commit -qm key").Works()
		hide := []string{"--hide", "private"}
		w.Confined("echo a >> file; git add -A && git commit -qam a", hide...).Works()
		w.Confined("git checkout -q HEAD~2", hide...).Fails()
		// The entry may come back in a later run, since the host's file is just what it holds.
		w.Confined("git reset -q HEAD~2", hide...).Works()
		w.Confined("git reset -q ORIG_HEAD", hide...).Works()
		w.Bare("git status --porcelain; git ls-files -v; git show HEAD:private/key").
			Prints("H file\nH private/key\n" + world.Secret)
	})
}

func TestGitStoresNoMaskedCopy(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		newCheckout(w).Write(".env", realSettings)
		for _, script := range []string{
			"git add -f .env",
			"git stash -a",
			"GIT_INDEX_FILE=.git/mine git add -f .env",
			"git hash-object -w .env",
			"git -c core.createObject=rename add -f .env",
			"cp .env notes.txt; git add -A",
		} {
			w.Confined(script).Fails().Says(mustNotRecord + " .env")
			wantNoCopyStored(w, ".")
		}
		w.Confined("git update-index --add --cacheinfo 100644,$(git hash-object .env),.env").Fails().Says(mustNotRecord)
		w.Confined("rm -f notes.txt; touch new; git add -A && git commit -qm new").Works()
		w.Bare("git ls-files").Prints("file\nnew\n")
	})
}

func TestASparseCheckoutStoresNoMaskedCopy(t *testing.T) {
	w := trackSettings(newCheckout(world.Ordinary(t)), ".")
	w.Bare("git sparse-checkout set src").Works()
	w.Confined("echo a >> file; git commit -qam a")
	wantUsersChange(w, ".")
	w.Confined("git add file; git commit -qm b --allow-empty").Works()
	wantUsersChange(w, ".")
}

func TestGitDoesNotBeginToTrackAMaskedFile(t *testing.T) {
	w := newCheckout(world.Ordinary(t))
	w.Bare("git checkout -qb other; echo PORT=1 > .env; git add .env; git commit -qm env; git checkout -q main").Works()
	w.Write(".env", realSettings)
	for _, script := range []string{"git checkout other", "git merge other", "git reset other", "git add -Nf .env"} {
		refused := w.Confined(script).Fails().Says("cordon: ")
		// A merge gives up by itself when it cannot replace the file.
		if script != "git merge other" {
			refused.Says("would begin to track .env")
		}
		if strings.Contains(refused.Stderr, "git restore") {
			t.Errorf("the note's advice would destroy the real file: %s", refused)
		}
		w.Bare("git reset -q --hard; git branch --show-current; git ls-files").Prints("main\nfile\n")
		wantNoCopyStored(w, ".")
	}
}

func TestADamagedIndexIsNotCommitted(t *testing.T) {
	w := trackSettings(newCheckout(world.Ordinary(t)), ".")
	for _, plant := range []string{"echo junk >", "mkfifo", "ln -s ../file"} {
		w.Confined("cd .git; " + plant + " index.lock; mv -f index.lock index || { rm index.lock; exit 1; }").
			Fails().Says("cannot read the old index or the new one")
		wantUsersChange(w, ".")
	}
}

func TestCoveringBeginsWhenTheHostTracksAFile(t *testing.T) {
	w := newCheckout(world.Ordinary(t))
	w.Write(".env", realSettings)
	running := w.Pause("pause; echo a >> file; git commit -qam a && echo committed")
	w.Bare("git update-index --add --cacheinfo 100644,$(echo PORT=3000 | git hash-object -w --stdin),.env").Works()
	w.WantEqual(running.Resume(), "committed\n")
	wantUsersChange(w, ".")
}

func TestOverlappingRunsShareTheIndex(t *testing.T) {
	w := trackSettings(newCheckout(world.Ordinary(t)), ".")
	running := w.Pause("touch a; git add -A; pause; touch c; git add -A && git commit -qm all && echo committed")
	w.Bare("git ls-files -v").Prints("H .env\nH a\nH file\n")
	w.Confined("touch b; git add -A; rm b; git update-index --assume-unchanged b").Works()
	w.WantEqual(running.Resume(), "committed\n")
	w.Bare("git ls-tree --name-only HEAD").Prints(".env\na\nb\nc\nfile\n")
	wantUsersChange(w, ".")
}

func TestAKilledRunLeavesNoBitInTheIndex(t *testing.T) {
	w := trackSettings(newCheckout(world.Ordinary(t)), ".")
	running := w.Pause("for i in $(seq 9999); do echo $i > file; git add -A; test $i = 3 && { pause & }; done")
	w.Check(running.Cmd.Process.Kill())
	_ = running.Cmd.Wait()
	w.Bare("git ls-files -v").Prints("H .env\nH file\n")
}

func TestGitWorksWhereTheIndexIsNotCovered(t *testing.T) {
	w := trackSettings(newCheckout(world.Ordinary(t)), ".")
	w.Bare("git clone -q . nested").Works()
	const script = "echo a >> file; git add file && git commit -qm a && git -C nested config user.name A"
	w.Confined(script+" && rm -rf nested && git clone -q . nested", "--policy",
		w.Write("~/light.toml", "record.watch = 'light'")).Exits(0)
	wantUsersChange(w, ".")
	w.Confined(script+" && ! git commit -qam b", "--review").Exits(0).Says(mustNotRecord)
}

func TestWithoutTheWatchGitCannotReadATrackedMaskedFile(t *testing.T) {
	w := trackSettings(newCheckout(world.Ordinary(t)), ".")
	off := w.Write("~/off.toml", "record.watch = 'off'")
	w.Confined("git commit -qam two", "--policy", off).Fails().Says("Permission denied")
	wantUsersChange(w, ".")
}

func TestANestedRepositoryCanBeRemoved(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		newCheckout(w)
		for _, script := range []string{
			"git -C old config user.name A && git -C old init -q && git -C old config core.filemode | grep -q true",
			"chmod -R u+w old && rm -rf old && git clone -q . old && git -C old config user.name B",
			"mv old moved && git -C moved config user.name C && rm -rf moved && test ! -e moved",
			"! rmdir old/.git/hooks/pre-push old/.git/config 2> /dev/null && test -e old/.git/hooks/pre-push",
		} {
			w.Bare("rm -rf old; git clone -q . old; mkdir -p old/.git/hooks/more; touch old/.git/hooks/{more/a,pre-push}").
				Works()
			w.Confined(script).Works()
		}
		for _, script := range []string{
			"touch old/.git/hooks/pre-commit",
			"mv old/.git/hooks off && test -e off/more/a && test ! -e old/.git/hooks && rm -r off",
		} {
			w.Confined(script).Exits(0).Says("cordon allow --change")
			w.Bare("test -e old/.git/hooks/pre-push && test ! -e old/.git/hooks/pre-commit").Works()
		}
	})
}
