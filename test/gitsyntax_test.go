//go:build linux

package test

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// git on the host fetches missing objects from a promisor remote without being asked. A command that could choose that
// remote's URL could send data out.
func TestACommandCannotChooseAPromisor(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare(`git config uploadpack.allowFilter true && git remote add other http://example.invalid/x &&
			git clone -q --filter=blob:none file://$PWD partial &&
			git -C partial config extensions.worktreeConfig true`).Works()
		for _, c := range []struct{ dir, script, key string }{
			{".", "git config remote.other.promisor true", "remote.other.promisor"},
			{".", "git config remote.other.partialCloneFilter blob:none", "remote.other.partialclonefilter"},
			{".", "git config -f .git/config extensions.refStorage files:///elsewhere", "extensions.refstorage"},
			{"partial", "git remote set-url origin http://example.invalid/x", "remote.origin.url"},
		} {
			wantChangesConfigBare(w, c.dir, c.script)
			wantHeldOrRefused(w, w.Confined("cd "+c.dir+"; "+c.script), c.key)
		}
		const inWorktree = "git -C partial config --worktree remote.origin.url http://example.invalid/x"
		wantHeldOrRefused(w, w.Confined(inWorktree), "remote.origin.url")
		w.Confined("git -C partial remote add second http://example.invalid/x").Works()

		// A command may make a partial clone of a repository that it can reach anyway.
		const clone = "git clone -q --filter=blob:none file://$PWD new && "
		w.Confined(clone + "git -C new config remote.origin.promisor && rm -rf new").Prints("true\n")
		const redirect = clone + "git -C new remote set-url origin https://example.invalid/x"
		w.Confined(redirect+" && rm -rf new", "--net", "example.invalid").Works()
		wantHeldOrRefused(w, w.Confined(redirect), "remote.origin.")
		w.Confined(`git init -q raw; ` +
			`printf '[remote "p"]\nurl = http://example.invalid/x\npromisor = true\n' >> raw/.git/config`).
			Says("raw/.git/config")
		w.Bare("git -C raw config remote.p.promisor").Fails()

		// Checking a config with many entries must not take quadratic time. The remote becomes a promisor last,
		// since the guard may check the file while it is being written.
		const many = `git init -q many; ` +
			`{ echo '[remote "p"]'; yes url=/usr | head -n 50000; echo promisor=true; } >> many/.git/config`
		w.Confined(many).Works()
	})
}

func TestEverySpellingOfAPathInGitsConfigIsProtected(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		for setting, paths := range map[string]string{
			"core.hooksPath ':(optional).githooks'":      ".githooks/pre-commit :(optional).githooks/pre-commit",
			"core.hooksPath ':(optional)~/project/mine'": "mine/pre-commit",
			"core.hooksPath \"%(prefix)/$PWD/absolute\"": "absolute/pre-commit",
			"submodule.a/b.gitdir .git/elsewhere/ab":     ".git/elsewhere/ab/config .git/elsewhere/ab/hooks/pre-commit",
		} {
			w.Bare("git config " + setting).Works()
			for path := range strings.FieldsSeq(paths) {
				w.Write(path, "")
				// git obeys this text as a config, and a shell would run it as a hook.
				script := `printf '[core]\nfsmonitor = x\n' >> '` + path + "'"
				o := w.Confined(script)
				if w.Tier() == "full" {
					o.Exits(0).Says("is held")
					w.Cordon("review", "discard").Exits(0)
				} else {
					o.Fails().Says("protected")
				}
				if text := w.Read(path); text != "" {
					w.T.Errorf("the host's %s became %q: %v", path, text, o)
				}
				w.Bare(script).Works()
				w.Write(path, "")
			}
		}
	})
}

func TestHooksInTheUsersConfigAreCopied(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git config --global hook.lint.command true").Works()
		w.Confined("git config hook.lint.command").Prints("true\n")
	})
}
