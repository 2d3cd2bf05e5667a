//go:build linux

package review

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cordon/test/world"
)

func reviewed(w *world.World, script string, flags ...string) world.Outcome {
	w.T.Helper()
	return w.Confined(script, append(flags, "--review", "--quiet")...)
}

func review(w *world.World, args ...string) world.Outcome {
	w.T.Helper()
	return w.Cordon(append([]string{"review"}, args...)...)
}

// state lists a directory's tree with modes and checksums. It makes unreadable entries readable, after it has listed
// their modes.
func state(w *world.World, dir string) string {
	w.T.Helper()
	return w.Bare(`cd ` + dir +
		` && find . -printf '%p %y %m %l\n' \( \( -type d ! -perm -500 -o -type f ! -perm -400 \) ` +
		`-exec chmod u+rx {} \; -o -true \) -type f -exec cksum {} \; | sort`).Works().Stdout
}

const seed = `mkdir -p a/b/c 'd e'; for f in a/f a/b/f a/b/c/f 'd e/f' f g; do seq 5 > "$f"; done; ln -s a l; ` +
	`ln -s f a/l; chmod 755 g`

func randomScript(r *rapid.T, closes bool) string {
	path := rapid.Custom(func(r *rapid.T) string {
		return "'" + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "f", "d e", "l", "g", "é\n"}), 1,
			2).Draw(r, "names"), "/") + "'"
	})
	operations := []string{
		"echo more >> %[1]s", "printf 'no end' > %[1]s", `printf 'a\0b%%s' $(seq 99) > %[1]s`, ": > %[1]s",
		"touch %[1]s", "rm -rf %[1]s", "mkdir -p %[1]s",
		"rm -rf %[1]s; mkdir %[1]s; echo new > %[1]s/f",
		"test ! -e %[2]s -a ! -L %[2]s -a ! -L a -a ! -L l && mv -T %[1]s %[2]s", "cp -R %[1]s copy",
		"rm -rf %[1]s; ln -s nowhere %[1]s", "rm -rf %[1]s; echo file > %[1]s", "chmod 755 %[1]s", "chmod 700 %[1]s",
		"sed -i s/3/three/ %[1]s", "rm -f l",
	}
	script := "exec 2> /dev/null\n"
	for range rapid.IntRange(1, 6).Draw(r, "count") {
		script += fmt.Sprintf(rapid.SampledFrom(operations).Draw(r, "operation")+"%.0[1]s%.0[2]s\n",
			path.Draw(r, "path"), path.Draw(r, "other"))
	}
	if closes {
		script += "chmod " + rapid.SampledFrom([]string{"0", "500", "200", "755"}).
			Draw(r, "mode") + " " + path.Draw(r, "closed") + "\n"
	}
	return script + "true"
}

func TestReviewGivesWhatABareRunWould(t *testing.T) {
	t.Parallel()
	w, round := world.Ordinary(t), 0
	w.Need("git")
	rapid.Check(t, func(r *rapid.T) {
		round++
		bare, applied, patched := fmt.Sprint(w.Home, "/bare", round), fmt.Sprint(w.Home, "/real",
			round), fmt.Sprint(w.Home, "/patched", round)
		for _, w.Dir = range []string{bare, patched, applied} {
			w.Mkdir(w.Dir)
			w.Bare(seed).Works()
		}
		want := func(got, want, when string) {
			if got != want {
				r.Fatalf("%s:\n%s\nwant:\n%s", when, got, want)
			}
		}
		before := state(w, applied)
		if rapid.Bool().Draw(r, "discards first") {
			reviewed(w, randomScript(r, true)).Works()
			review(w, "discard").Works()
		}
		closes := rapid.Bool().Draw(r, "closes")
		for _, script := range []string{randomScript(r, false), randomScript(r, closes)} {
			reviewed(w, script).Works()
			w.Bare("cd " + bare + "\n" + script).Works()
		}
		w.Write("~/patch", review(w, "diff").Exits(0).Stdout)
		want(state(w, applied), before, "before apply")
		review(w, "apply", rapid.SampledFrom([]string{"a", "a/f", "f", "d e/f"}).Draw(r, "first"))
		review(w, "apply").Works()
		want(state(w, applied), state(w, bare), "after apply")
		review(w).Prints("no changes are pending\n")
		// A patch cannot express directories, or more of a mode than the executable bit.
		if !closes {
			const files = ` && find . ! -type d -printf '%p %y %l\n' -type f -exec cksum {} \; -perm -100 -print | sort`
			want(w.Bare("cd "+patched+" && git apply --allow-empty --whitespace=nowarn ~/patch"+files).Works().Stdout,
				w.Bare("cd "+bare+files).Stdout, "after git apply")
		}
	})
}

func repository(w *world.World) {
	w.Need("git")
	w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
	w.Write(".env", world.Secret)
	w.Bare(seed + "; echo .env > .gitignore; git init -q; git add .; git commit -qm first").Works()
}

func TestReviewKeepsTheRealFilesAndThePolicy(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		repository(w)
		before := state(w, ".")
		w.Confined("cat .env; pwd; git config user.name x; chmod 744 .git/config; rm -rf ./* .git .env", "--review").
			KeepsSecret().Says(w.Project).Says("pending; see: cordon review")
		w.WantEqual(state(w, "."), before)
		reviewed(w, "ls").Prints("")
		w.Confined("ls f").Prints("f\n")
		review(w).Works().Says("deleted   a/b/c/f").Says("deleted   'd e'/")
		w.Cordon("session", "rm").Works()
		review(w, "--session", "other").Says("another session has some: cordon review\n")
		review(w, "discard").Works()
		reviewed(w, "ls f").Prints("f\n")
		w.WantEqual(state(w, "."), before)
	})
	world.EachReduced(t, func(w *world.World) {
		reviewed(w, "touch ran").Exits(125).Says("takes the full tier")
		w.Bare("test ! -e ran").Works()
	})
}

func TestCommitsCount(t *testing.T) {
	w := world.Ordinary(t)
	repository(w)
	w.Confined("touch f; git status --short", "--review").Prints("")
	reviewed(w, "echo more >> f; git commit -qam second; git init -q sub").Works()
	// On the host, git status rewrites the index.
	w.Bare("touch g; git status --short; git log --format=%s").Prints("first\n")
	review(w).Says("modified  .git/refs/heads/")
	review(w, "diff").Says("+more").Says("such as commits")
	review(w, "apply").Works()
	w.Bare("git fsck; git log --format=%s; git status --short; git -C sub config core.bare").Exits(0).
		Says("second\nfirst\n").Says("false")

	w.Bare("git worktree add -q ../linked").Works()
	w.Dir = w.Path("~/linked")
	reviewed(w, "git commit --allow-empty -m third").Fails()
	w.Bare("git log -1 --format=%s").Prints("second\n")
}

func TestApplyRefusesWhatTheHostHasChanged(t *testing.T) {
	for name, c := range map[string]struct{ inside, host, again, named string }{
		"edited":               {"echo mine >> f", "echo host >> f", "", "f"},
		"edited in between":    {"echo mine >> f", "echo host >> f", "sed -i s/1/one/ f", "f"},
		"edited, time and all": {"echo mine >> f", "cp -p f ~/f; printf 9 1<> f; touch -r ~/f f", "", "f"},
		"removed":              {"echo mine >> f", "rm f", "", "f"},
		"made too":             {"echo mine > new", "echo host > new", "", "new"},
		"edited and deleted":   {"rm -r a", "echo host >> a/b/f", "", "a/b/f"},
		"added to a deleted":   {"rm -r a", "echo host > a/b/new", "touch other", "a/b/new"},
		"added to a remade":    {"rm -r a; mkdir a", "echo host > a/new", "touch other", "a/new"},
		"moved into a deleted": {"rm -r a", "mv 'd e' a/moved", "true", "a/moved/f"},
		"led outside":          {"echo mine > a/b/f", "rm -r a/b; ln -s ~/outside a/b", "", "a/b"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			w.Bare(seed + "; mkdir ~/outside").Works()
			reviewed(w, c.inside+"; echo > harmless").Works()
			w.Bare(c.host).Works()
			reviewed(w, c.again+"\n").Works()
			before := state(w, ".")
			review(w, "apply").Exits(1).Says(" " + c.named).Says("CONFLICT").Says("nothing was applied")
			w.WantEqual(state(w, "."), before)
			review(w, "apply", "--skip").Exits(1)
			w.Bare("test -e harmless").Works()
			want := reviewed(w, "find . -type f -exec cksum {} + | sort").Stdout
			review(w, "apply", "--force").Works()
			w.Bare("rmdir ~/outside; find . -type f -exec cksum {} + | sort").Prints(want)
		})
	}
}

func TestTheHostsOtherChangesAreNoConflict(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare(seed).Works()
	// This run keeps the session's mounts alive.
	server := w.Pause("pause")
	defer server.Resume()
	reviewed(w, "test ! -e later; echo mine >> f; touch g a/b/c/x; rm a/b/c/x; echo same > both").Works()
	w.Bare("echo host > later; touch f; echo host >> g; echo same > both; rm -r a/b/c; echo host >> a/f").Works()
	reviewed(w, "cat later; echo mine >> a/f").Prints("host\n")
	review(w, "apply").Works().Says("applied 2")
	w.Bare("tail -qn1 f g; tail -n2 a/f; test ! -e a/b/c").Prints("mine\nhost\nhost\nmine\n")
}

func TestCommandsThatOverlapOrAreKilled(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare(seed).Works()
	first := w.Pause("echo mine >> f; pause; cat second", "--review", "--quiet")
	reviewed(w, "tail -n1 f; echo seen > second").Prints("mine\n")
	review(w, "apply").Exits(125).Says("still at work")
	review(w, "discard").Exits(125)
	w.Bare("echo host >> f").Works()
	w.WantEqual(first.Resume(), "seen\n")
	review(w).Says("f  (CONFLICT")
	review(w, "discard").Works()

	killed := w.Pause("echo mine >> g; echo mine >> f; pause", "--review")
	w.Check(killed.Cmd.Process.Kill())
	killed.Resume()
	w.Bare("echo host >> f").Works()
	review(w, "apply", "--skip").Exits(1).Says("f  (CONFLICT").Says("applied 1")
}

func TestApplyInstallsNothingProtected(t *testing.T) {
	w := world.Ordinary(t)
	repository(w)
	w.Write("idle/config", "[core]\nfsmonitor = ./evil\n")
	w.Write(".mcp.json", "{}")
	reviewed(w, "mkdir .claude; echo > .claude/settings.json").Fails()
	reviewed(w, `set -e; echo evil > .mcp.json; echo evil > .cordon.toml; ln -s a .vscode; echo ../evil > .git/commondir
		mkdir -p sub/.git/hooks other idle/objects idle/refs
		printf '[core]\nfsmonitor = ./evil\n' > sub/.git/config; echo evil > sub/.git/hooks/pre-commit
		echo 'gitdir: ../idle' > other/.git; echo 'ref: refs/heads/x' > idle/HEAD; echo > harmless`,
		"--write", ".mcp.json", "--policy", w.Write("~/unwatched.toml", `record.watch = "off"`)).Works()
	refused := []string{
		".cordon.toml", ".vscode", ".git/commondir", "sub/.git/config", "sub/.git/hooks/pre-commit",
		"other/.git", "idle/HEAD",
	}
	if patch := review(w, "diff").Says("NEVER APPLIED").Stdout; strings.Contains(patch, "evil") {
		t.Errorf("the patch has a protected file:\n%s", patch)
	}
	applied := review(w, "apply", "--force").Exits(1)
	for _, path := range refused {
		applied.Says(path + "  (")
		w.Bare("test ! -e " + path + " -a ! -L " + path).Works()
	}
	w.Bare("cat .mcp.json harmless").Prints("{}\n")
}

func TestApplyMakesNoRepositoryInTwoSteps(t *testing.T) {
	for _, first := range []string{
		": > harmless; ln -s ../harmless x/config", "ln -s ../later x/hooks",
		"mkdir x/hooks; echo > x/hooks/post-commit; chmod 311 x/hooks",
	} {
		w := world.Ordinary(t)
		reviewed(w, "mkdir x; "+first).Works()
		review(w, "apply").Works()
		reviewed(w, "mkdir x/objects x/refs; echo 'ref: refs/heads/x' > x/HEAD").Works()
		review(w, "apply").Exits(1).Says("x/HEAD  (NEVER")
	}
}

func TestUnusualChanges(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare(seed + "; mkfifo a/fifo; mkdir -p lib/.git/hooks; echo mine > lib/.git/hooks/pre-commit").Works()
	reviewed(w, "rm -r a; mv lib moved; touch t .cordon-applying; chmod 4755 t").Works()
	review(w).Says("t  (mode 4755").Says(".cordon-applying  (NEVER")
	review(w, "apply").Exits(1)
	w.Bare("test ! -e a && cat lib/.git/hooks/pre-commit").Prints("mine\n")
	review(w, "discard").Works()

	w.Write("other/f", "other")
	running := w.Pause("echo >> 'd e'/f; pause", "--review")
	w.Bare("sleep 0.02; mv 'd e' old; mv other 'd e'").Works()
	running.Resume()
	review(w, "apply").Exits(1).Says("CONFLICT")
}

func TestAnInterruptedApplyCanBeRunAgain(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	w.Need("strace")
	const script = "mv a moved; rm f; mkdir f; echo new > f/f; rm -r 'd e'; echo file > 'd e'; echo more >> g; " +
		"ln -sfn moved l; chmod 500 moved/b"
	w.Dir = w.Mkdir("~/bare")
	w.Bare(seed + "; " + script).Works()
	want := state(w, ".")
	for _, call := range []string{"unlinkat", "renameat", "mkdirat", "fchmodat", "fchmod", "syncfs"} {
		for nth := 1; ; nth++ {
			w.Dir = w.Mkdir(fmt.Sprint("~/", call, nth))
			w.Bare(seed).Works()
			reviewed(w, script).Works()
			o := w.Bare(fmt.Sprintf(
				"exec strace -f -o /dev/null -e inject=/^%s2?$:signal=KILL:when=%d cordon review apply", call, nth))
			review(w, "apply").Works()
			w.WantEqual(state(w, "."), want)
			if o.Code == 0 && nth == 1 {
				t.Errorf("%s was not interrupted", call)
			}
			if o.Code == 0 || nth > 25 {
				break
			}
		}
	}
}

func TestAFormatterAndNPM(t *testing.T) {
	t.Parallel()
	w := world.WithGo(t, world.Ordinary(t))
	w.Need("npm", "git")
	w.Write("~/library/package.json", `{"name": "library", "version": "1.0.0", "bin": {"tool": "tool.js"}}`)
	w.Write("~/library/tool.js", "#!/usr/bin/env node\nconsole.log(6 * 7)\n")
	w.Bare(
		`cp -R "$(go env GOROOT)/src/encoding" .; chmod -R u+w .
		find . -name '*.go' | xargs sed -i 's/^\t/    /'; echo '{"name": "app"}' > package.json
		npm pack -s ~/library > /dev/null; cp -a . ../bare`).Works()
	const work = "gofmt -w encoding; npm install -s --offline --no-audit ./library-1.0.0.tgz"
	reviewed(w, work).Works()
	reviewed(w, "node_modules/.bin/tool").Prints("42\n")
	review(w, "apply").Works()
	w.Bare("cd ../bare; " + work).Works()
	w.WantEqual(state(w, "."), state(w, "../bare"))
}

func TestReviewOnATerminal(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	reviewed(w, `printf 'text\033[8m\n' > "$(printf 'x\033[2J')"`).Works()
	shown := w.OnTerminal(`PAGER='sed s/^/paged/' cordon review diff; cordon review`, "")
	if !strings.Contains(shown, "paged\x1b[32m+text\\x1b[8m\x1b[m") || strings.Contains(shown, "\x1b[2J") {
		t.Errorf("the terminal shows %q", shown)
	}
	reviewed(w, "seq 10000 | xargs touch").Works()
	if shown := w.OnTerminal("cordon review apply", ""); !strings.Contains(shown, " of 10001") {
		t.Errorf("the terminal shows %q", shown)
	}
}

// These texts are version 1 of the stored format. Do not change them: users have such files.
func TestAPendingReviewOfVersion1(t *testing.T) {
	w := world.Ordinary(t)
	reviewed(w, "echo > first").Works()
	dir := w.Bare("printf %s ~/.local/state/cordon/reviews/*").Stdout
	w.Check(os.RemoveAll(dir))
	w.Write(dir+"/review", fmt.Sprintf("1 \"default\" %q\n", w.Project))
	w.Write(dir+"/layer/upper/f", "mine\n")
	w.Write(dir+"/layer/bases",
		`33188 0 1 1 1 1 2 e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 "f"`+"\n")
	w.Write("f", "host")
	review(w, "apply").Exits(1)
	w.Write("f", "")
	review(w, "apply").Works()
	w.WantEqual(w.Read("f"), "mine\n")
	w.Write(dir+"/review", "2\n")
	review(w).Exits(125).Says("later release")
}
