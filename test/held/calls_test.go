//go:build linux

package held

import (
	"fmt"
	"testing"

	"cordon/test/world"
)

// Each script must print in the sandbox what it prints in a bare copy of the project, errors included. A later run must
// then find the same files, and the host none of the changes.
func TestChangesWorkAsTheyDoBare(t *testing.T) {
	const show = `git status -s; for f in $(git ls-files -co --exclude-standard) ` +
		`.git/hooks/{pre-commit,post-merge,new}; do stat -c '%n %F %a' $f && cat $f; done 2>&1; true`
	for name, script := range map[string]string{
		"write": "echo a > .mcp.json; echo b >> .mcp.json; truncate -s 3 .mcp.json; " +
			"sed -i s/}/1}/ .vscode/settings.json",
		"create": "umask 027; echo a > tui.json; set -C; echo b > tui.json; " +
			"mkdir -p .claude/commands/x; : > .claude/commands/x/y",
		"remove":  "rm .mcp.json; cat .mcp.json; rm .mcp.json; chmod +x .mcp.json; git add -A; git commit -qm second",
		"restore": "rm .mcp.json; set -C; echo a > .mcp.json; echo b > tui.json; rm tui.json; ls tui.json",
		"modes": "chmod 700 .mcp.json; touch -d @1000 .vscode/settings.json; " +
			"stat -c %Y .vscode/settings.json; chown $(id -u) .mcp.json",
		"errors": "cd .claude/skills; mkdir a; rmdir a; rmdir a/SKILL.md; unlink a; : > a; : > b/c; ln -sT x a; " +
			"mkdir e; rmdir e/.; unlink a/SKILL.md/; mv -T a/SKILL.md e; mv -T e a; : > new; cd ../..",
		"renames": "echo a > x; mv x .mcp.json; git mv .vscode/settings.json y; mv .claude/settings.json tui.json; " +
			"mv -n file tui.json; git mv .claude/skills/a .claude/skills/b",
		"trees": "git mv .claude/skills/a docs; mkdir -p n/m; echo a > n/m/o; git add n; git mv n .claude/skills/n; " +
			"cp -a .claude/skills .claude/commands",
		"links": "ln file tui.json; ln -s ../file .vscode/tasks.json; " +
			"cd .git/hooks; ln -s ../../file new; cat new",
		"a whole folder": "rm -rf .claude .vscode; test -e .claude; echo $?; ls .vscode; : > .vscode/x; git add -A",
		"a folder again": "rm -rf .claude; mkdir t; echo a > t/settings.json; cp -r t .claude; rm -r t",
		"a folder moved": "mv .vscode v; echo a > v/tasks.json; mv v .vscode",
		"hooks gone":     "rm -r .git/hooks; ls .git/hooks; mkdir .git/hooks; echo a > .git/hooks/new",
		"a hook runs": `cd .git/hooks; printf '#!/bin/sh\necho ran\n' > pre-commit; chmod +x pre-commit; cd ../..; ` +
			"git commit -q --allow-empty -m second",
		"excludes": "rm .mcp.json; git rm -q --cached .mcp.json; git status -s; echo x >> .git/info/exclude; : > x",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world.World) {
				before := protectedOnHost(w)
				script := "exec 2>&1; " + script + "; "
				want := w.Bare("cp -a . ../bare; cd ../bare; " + script + show).Stdout
				o := w.Confined(script + show)
				wantOneNote(w, o)
				w.WantEqual(o.Stdout, want)
				w.WantEqual(protectedOnHost(w), before)

				w.WantEqual(w.Confined(show).Works().Stdout, w.Bare("cd ../bare; "+show).Stdout)
				w.WantEqual(protectedOnHost(w), before)
			})
		})
	}
}

func TestALaterRunListsWhatItSees(t *testing.T) {
	each(t, func(w *world.World) {
		const (
			change = "echo '!.mcp.json' > .gitignore; git rm -qr .mcp.json .vscode; " +
				": > tui.json; git add tui.json .gitignore"
			list = "exec 2>&1; git clean -fdx; git add -A; git status -s; " +
				"find . -name .git -prune -o -type f -print | sort"
		)
		want := w.Bare("cp -a . ../bare; cd ../bare; " + change + "; " + list).Stdout
		wantOneNote(w, w.Confined(change))
		w.Confined(list).Prints(want)
	})
}

func TestAWorktreeGoesWithItsMaskedFiles(t *testing.T) {
	each(t, func(w *world.World) {
		w.Bare("git worktree add -q trees/two").Works()
		w.Write("trees/two/.env", "API_TOKEN="+world.Secret+"\n")
		wantOneNote(w, w.Confined("rm trees/two/.env"))
		w.Bare("test -e trees/two/.env").Works()
		w.Confined("git worktree remove --force trees/two").Works()
		w.Bare("test ! -e trees/two -a ! -e .git/worktrees/two").Works()
	})
}

func TestGitFinishesAsItDoesBare(t *testing.T) {
	each(t, func(w *world.World) {
		w.Bare("git checkout -qb topic; echo 1 > .mcp.json; git rm -qr .vscode apps; echo 1 > tui.json; git add .; " +
			"git commit -qm topic; git checkout -q main; echo 1 > file; git commit -qam main").Works()
		before := protectedOnHost(w)
		wantOneNote(w, w.Confined("git checkout -q topic"))
		w.Confined("git status -s; git rebase -q main; git status -s; cat .mcp.json file").Prints("1\n1\n")
		w.Confined("git checkout -q main; git status -s").Prints("")
		w.WantEqual(protectedOnHost(w), before)
		w.Bare("git status -s").Prints("")

		w.Confined("git merge -q --ff-only topic; echo 2 > file; git commit -qam last; git diff --name-only topic").
			Exits(0).Says("file\n")
		w.Cordon("allow", "--change", ".mcp.json").Exits(0)
		w.WantEqual(w.Read(".mcp.json"), "1\n")
	})
}

func TestTheSameBytesNeedNobody(t *testing.T) {
	each(t, func(w *world.World) {
		before := protectedOnHost(w)
		w.Confined("rm -r .mcp.json .claude; git checkout -q .; cd .git/hooks; : > x; rm x").Works()
		w.WantEqual(protectedOnHost(w), before)
	})
}

func TestASubfolderMovesAndGoesWithItsSettings(t *testing.T) {
	each(t, func(w *world.World) {
		wantOneNote(w, w.Confined("echo 1 > apps/web/.mcp.json; git mv apps/web apps/site && "+
			"echo 2 > apps/site/.claude/settings.json"))
		w.Bare("cat apps/site/.claude/settings.json; ls -A apps/site").Prints("{}\n.claude\nmain.js\n")
		w.Confined("cat apps/site/{.mcp.json,.claude/settings.json}").Prints("1\n2\n")

		wantOneNote(w, w.Confined("rm -r apps/site/.claude"))
		w.WantEqual(w.Read("apps/site/.claude/settings.json"), "{}\n")
		w.Confined("rm -rf apps").Works()
		w.Bare("test ! -e apps").Works()
	})
}

func TestARunThatStartsInAHeldFolderSeesIt(t *testing.T) {
	each(t, func(w *world.World) {
		w.Dir = w.Path(".claude/skills/a")
		w.Confined("echo a > new; cat new").Exits(0).Says("a\n")
		w.Confined("cat new").Prints("a\n")
	})
}

func TestTheSupervisorGivesNothingAway(t *testing.T) {
	each(t, func(w *world.World) {
		const secret = "sk-live-4eC39HqLyjWDarjtT1zdp7dc"
		w.Write(".env", "API_TOKEN="+secret+"\n")
		w.Write("~/outside", secret)
		w.Write("closed", secret)
		w.Bare("chmod 0 closed").Works()
		for _, from := range []string{".env", "~/outside", "closed"} {
			for _, how := range []string{"ln", "mv", "ln -s"} {
				o := w.Confined(fmt.Sprintf("%s $(realpath %s) .git/hooks/x; cat .git/hooks/x; echo a >> .git/hooks/x; "+
					"rm -f .git/hooks/x; ! grep -rsq %s .", how, from, secret))
				o.Exits(0)
				w.Bare("! grep -rs " + secret + " ~/.local/state/cordon/held").Works()
			}
		}
		w.Bare("chmod 600 closed; cat .env ~/outside closed").Prints("API_TOKEN=" + secret + "\n" + secret + secret)

		w.Confined("cd .git/hooks; ! mkfifo p 2> /dev/null && ! mknod d c 1 3 2> /dev/null && : > s && chmod 6755 s && " +
			"mkdir t && chmod 3777 t && stat -c %a s t").Exits(0).Says("755\n777\n")
		w.Bare(`find ~/.local/state/cordon/held -perm /7000 -o ! -type d,f,l`).Prints("")
	})
}

func TestWhatAPolicyProtectsIsNeverHeld(t *testing.T) {
	each(t, func(w *world.World) {
		w.Confined("echo held > .mcp.json").Exits(0)
		policy := w.Write("~/p.toml", "fs.protect = ['.mcp.json', '.claude/skills/a']")
		o := w.Confined("cat .mcp.json; echo 1 > .mcp.json; echo 1 > .claude/skills/b; rm -r .claude/skills/a; "+
			"mv .claude/skills/a .claude/skills/c; cat .claude/skills/a/SKILL.md", "--policy", policy)
		w.WantEqual(o.Says("protected").Stdout, "{}\n{}\n")
		w.Confined("cat .mcp.json", "--policy", "strict", "--read", ".").Prints("{}\n")
		w.Confined("cat .mcp.json", "--write", ".mcp.json").Prints("{}\n")
	})
}

func TestWhatCannotBeHeldIsRefusedWithANote(t *testing.T) {
	each(t, func(w *world.World) {
		w.Confined("rm .mcp.json").Exits(0)
		w.Confined("mkdir .mcp.json").Fails().Says("cannot be held")
		w.Bare("truncate -s 100M .git/hooks/large").Works()
		w.Confined("echo a > .git/hooks/new").Fails().Says("too much would be held")
	})
}

func TestHeldBytesCountAgainstTheDiskLimit(t *testing.T) {
	each(t, func(w *world.World) {
		w.Confined("for i in $(seq 40); do head -c 1M /dev/zero > .git/hooks/$i; done; sleep 20", "--disk", "10M").
			Exits(137).Says("disk")
	})
}
