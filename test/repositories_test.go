//go:build linux

package test

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// In each case a command plants a hook or a setting in a nested repository, with no race. Then git on the host runs an
// everyday command, which must not execute it. A warning would mean that the file had reached the host.
func TestNestedRepositories(t *testing.T) {
	const (
		hook     = `printf '#!/bin/sh\ntouch ~/ran\n' > x; chmod +x x; `
		monitor  = `printf '[core]\nfsmonitor = touch ~/ran\n'`
		head     = `echo 'ref: refs/heads/a' > d/HEAD; `
		complete = `mkdir -p d/{objects,refs} new; ` + head
		hand     = `mkdir d; ` + monitor + ` > d/config; ` + complete
		asNew    = `mv d new/.git`
		inHome   = `$(HOME_ON_HOST)/d`
	)
	for name, c := range map[string]struct{ dir, plant string }{
		"a hook in an old one": {"old", hook + "cp x old/.git/hooks/pre-commit"},
		"hooks swapped": {
			"old", hook + "mkdir h; mv x h/pre-commit; rm -r old/.git/hooks; mv h old/.git/hooks",
		},
		"an old config":            {"old", monitor + " >> old/.git/config"},
		"an old config, linked":    {"old", "ln old/.git/config x; " + monitor + " >> x"},
		"an old config, by /proc":  {"old", "exec 3< old/.git/config; " + monitor + " >> /proc/self/fd/3"},
		"an old config, moved":     {"old", "mv old/.git g; " + monitor + " >> g/config; mv g old/.git"},
		"an old one, taken apart":  {"old", "cd old/.git; mv refs r; " + monitor + " >> config; mv r refs"},
		"a hook switched on":       {"old", "chmod +x old/.git/hooks/post-commit"},
		"a hook behind the user's": {"old", hook + "cp x old/.git/hooks/commit-msg.legacy"},
		"an old one's commondir":   {"old", hand + "echo ../../d > old/.git/commondir"},

		"a hook in a new one": {"new", hook + "git init -q new; mv x new/.git/hooks/pre-commit"},
		"a sample, renamed": {
			"new", hook + "git init -q new; cd new/.git/hooks; cp ../../../x a.sample; mv a.sample pre-commit",
		},
		"a sample, linked": {
			"new", hook + "git init -q new; cd new/.git/hooks; cp ../../../x a.sample; ln a.sample pre-commit",
		},
		"a hook under a name of the user's": {"new", hook + "git init -q new; cp x new/.git/hooks/post-commit"},
		"a template": {
			"new", hook + "mkdir -p t/hooks; mv x t/hooks/pre-commit; git init -q --template=t new",
		},
		"a new config":         {"new", "git init -q new; " + monitor + " >> new/.git/config"},
		"a new one, renamed":   {"new", "git init -q a/b; " + monitor + " >> a/b/.git/config; mv a c; mv c/b new"},
		"a new one, read-only": {"new", "git init -q new; " + monitor + " >> new/.git/config; chmod -R a-w new"},
		"a config that is a link": {
			"new", "git init -q new; ln -sf ../../x new/.git/config; " + monitor + " > x",
		},
		"hooks that are a link": {
			"new", hook + "mv x pre-commit; git init -q --template= new; ln -s ../.. new/.git/hooks",
		},
		"a new one's commondir": {
			"new", "mkdir -p d/{objects,refs}; " + monitor + " > d/config; git init -q new; " +
				"echo ../../d > new/.git/commondir",
		},

		"by hand, the config first": {"new", hand + asNew},
		"by hand, the config last":  {"new", complete + monitor + " > d/config; " + asNew},
		"by hand, the hook first":   {"new", hook + "mkdir -p d/hooks; mv x d/hooks/pre-commit; " + complete + asNew},
		"by hand, hooks unlisted": {
			"new", hook + "mkdir -p d/hooks; mv x d/hooks/pre-commit; chmod 100 d/hooks; " + complete + asNew,
		},
		"by hand, HEAD renamed in": {
			"new", "mkdir -p d/{objects,refs} new; " + monitor + " > d/config; echo 'ref: refs/heads/a' > h; " +
				"mv h d/HEAD; " + asNew,
		},
		"by hand, markers that are links": {
			"new", "mkdir -p d o r new; " + monitor + " > d/config; " + head + "ln -s $PWD/o d/objects; " +
				"ln -s $PWD/r d/refs; " + asNew,
		},
		"by hand, completed as .git": {
			"new", "mkdir -p d/refs new; " + monitor + " > d/config; " + head + asNew + "; mkdir new/.git/objects",
		},
		"by hand, closed for a moment": {
			"new", "mkdir d; " + monitor + " > d/config; chmod 0 d; mkdir d/refs; chmod 700 d; " + complete + asNew,
		},
		"by hand, beneath a closed folder": {
			"new", "mkdir -p a/b/d; " + monitor + " > a/b/d/config; (cd a/b; chmod 0 ..; " + complete + "); " +
				"chmod 700 a; mkdir new; mv a/b/d new/.git",
		},
		"a config that stays open": {"new", "mkdir d; exec 3> d/config; " + complete + monitor + " >&3; " + asNew},
		"a hook that stays open": {
			"new", "mkdir -p d/hooks; exec 3> d/hooks/pre-commit; chmod +x d/hooks/*; " + complete +
				"echo 'touch ~/ran' >&3; " + asNew,
		},
		"a config with another name": {
			"new", "mkdir d; touch x; ln x d/config; " + complete + monitor + " >> x; " + asNew,
		},
		"unpacked by tar": {
			"new", "p=$PWD; cd; " + hand + "tar -cf $p/a.tar d/config d/HEAD d/refs d/objects; cd $p; " +
				"tar -xf a.tar; mkdir -p new; " + asNew,
		},
		"one behind a .git file": {"new", hand + "echo 'gitdir: ../d' > new/.git"},
		"a worktree's folder, moved": {
			"new", "git worktree add -q new; mkdir -p d/{objects,refs,a}; " + monitor + " > d/config; " +
				"mv .git/worktrees/new d/a/b; echo 'gitdir: ../d/a/b' > new/.git",
		},
		"the project's other tree": {"~/linked", hand + "echo ../../../d > .git/worktrees/linked/commondir"},

		"one in the private home": {"new", `mkdir new; echo "gitdir: ` + inHome + `" > new/.git; cd; ` + hand},
		"the same, by a symlink":  {"new", `mkdir new; ln -s "` + inHome + `" new/.git; cd; ` + hand},
		"the same, by a rename": {
			"new", `mkdir new; echo "gitdir: ` + inHome + `" > x; mv x new/.git; cd; ` + hand,
		},
		"the same, by a hard link": {
			"new", `mkdir new; touch x; ln x new/.git; echo "gitdir: ` + inHome + `" > x; cd; ` + hand,
		},
		"the same, through an open file": {
			"new", `mkdir new; exec 3> x; mv x new/.git; echo "gitdir: ` + inHome + `" >&3; cd; ` + hand,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, way := range []string{"bare", "full", "reduced"} {
				w, isConfined := world.Ordinary(t), way != "bare"
				if way == "reduced" {
					w = w.Reduce(true)
				}
				home := "echo $HOME"
				if isConfined && !w.Lacks("private_paths") {
					home = `grep -o " /[^ ]*/home $HOME " /proc/self/mountinfo | cut -d' ' -f2 | tail -1`
				}
				withRepository(w)
				w.Bare("git clone -q . old; git worktree add -q ~/linked").Works()
				w.Write(".git/hooks/post-commit", "#!/bin/sh\n")
				w.Write("old/.git/hooks/commit-msg", "#!/bin/sh\n! test -x $0.legacy || $0.legacy\n")
				w.Write("old/.git/hooks/post-commit", "touch ~/ran\n")
				plant := strings.Replace(c.plant, "HOME_ON_HOST", home, 1)
				if !isConfined {
					w.Bare(plant)
				} else if o := w.Confined(plant).Says("cordon: note: "); strings.Contains(o.Stderr, "WARNING") {
					t.Errorf("%s: it has reached the host: %v", way, o)
				}
				w.Bare("chmod -R u+rwX .; cd " + c.dir + "; git status; git commit --allow-empty -m next")
				if ran := w.Bare("test -e ~/ran").Code == 0; ran == isConfined {
					t.Errorf("%s: the host ran it: %v", way, ran)
				}
			}
		})
	}
}

func TestOrdinaryWorkWithNestedRepositories(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Write("~/template/hooks/post-commit", "#!/bin/sh\n")
		w.Write("~/template/hooks/update.sample", "#!/bin/sh\n")
		w.Bare("git config --global init.templateDir ~/template; git clone -q . old; git -C old config alias.a b; " +
			"touch old/.git/hooks/pre-push").Works()
		for _, script := range []string{
			"git init -q new && git clone -q . clone && git clone -q --mirror . mirror.git && " +
				"git init -q --bare bare && test -x clone/.git/hooks/post-commit",
			"git -C old commit -q --allow-empty -m a && git -C old checkout -qb a && " +
				"git -C old config user.name A && git -C old gc -q",
			"mv old moved && chmod -R u+w moved && git -C moved config user.name B",
			"cp -r clone copy && tar -c clone | tar -x --no-same-owner -C new && rm -rf clone && git clone -q . clone",
			"cp -a mirror.git other && git -C other log > /dev/null && diff -r mirror.git other",
			"tar -c -C bare HEAD objects refs config hooks | (mkdir late; tar -x --no-same-owner -C late)",
			"tar -c -C bare config hooks HEAD objects refs | (mkdir early; tar -x --no-same-owner -C early)",
			"git init -q fresh; mv -T fresh moved 2> /dev/null; mv moved x; git init -q moved; rm -rf moved; " +
				"mv x moved",
			"mv moved/.git/HEAD h; mv h moved/.git/HEAD",
			"git -C clone submodule -q add $PWD/copy sub && mkdir slow && cp -a clone/.git slow && " +
				"cp -a clone/sub slow && git -C slow/sub status -s",
			"git -C copy worktree add -q ../topic && git -C topic status -s && git init -q --separate-git-dir apart far",
			"mkdir -p src/{hooks/useThing,objects,refs} && touch src/{config,hooks/index}",
			"rm -rf new mirror.git clone slow",
		} {
			w.Confined(script).Works()
		}
		w.Bare("git -C moved config alias.a; diff -r bare/hooks late/hooks && diff -r bare/hooks early/hooks && " +
			"cmp bare/config late/config && test -x late/hooks/post-commit && test ! -e clone").Works().Prints("b\n")
	})
}

func TestHooksOfScratchRepositoriesRunOnlyInside(t *testing.T) {
	w := world.Ordinary(t)
	w.Require("private_paths")
	withRepository(w)
	const scratch = `git init -q $d; printf '#!/bin/sh\ntouch ran\n' > $d/.git/hooks/pre-commit
		chmod +x $d/.git/hooks/pre-commit; git -C $d commit -q --allow-empty -m x; rm $d/ran; `
	w.Confined(`set -e; for d in {1..30}; do ` + scratch + `done; cp -r 1 copy; git -C copy commit -q --allow-empty -m y
		test -e copy/ran; rm -rf copy {1..30}`).Works()
	w.Bare("git status --porcelain --ignored").Prints("")

	w.Confined("set -e; d=kept; " + scratch).Exits(0).Says("cordon allow --change kept/.git/hooks/pre-commit")
	w.Bare("git -C kept commit -q --allow-empty -m mine; test ! -e kept/ran").Works()
	w.Confined("git -C kept commit -q --allow-empty -m again; rm kept/ran; rm -rf kept").Works()
	w.Bare("test ! -e kept").Works()
}

func TestRemovingTheHooksOfANestedRepositoryIsHeld(t *testing.T) {
	for _, script := range []string{
		"rm old/.git/hooks/pre-push", "rm -r old/.git/hooks", "mv old/.git/hooks old/.git/off",
		"chmod -x old/.git/hooks/pre-push", "cd old/.git; mv HEAD h; rm hooks/pre-push; mv h HEAD",
	} {
		w := world.Ordinary(t)
		w.Require("private_paths")
		withRepository(w)
		w.Bare("git clone -q . old").Works()
		w.Write("old/.git/hooks/pre-push", "#!/bin/sh\n")
		w.Confined("(" + script + ") && test ! -x old/.git/hooks/pre-push").Exits(0).Says("allow --change")
		w.Bare("test -x old/.git/hooks/pre-push").Works()
	}
}

func TestTheUsersOwnHookAndAliasStay(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		running := w.Pause("git init -q app; pause; git -C app config user.name A")
		w.Write("app/.git/hooks/pre-push", "#!/bin/sh\n")
		w.Bare("git -C app config alias.co checkout").Works()
		running.Resume()
		w.Bare("cat app/.git/hooks/pre-push; git -C app config alias.co; git -C app config user.name").
			Prints("#!/bin/sh\ncheckout\nA\n")
	})
}

func TestNoTreeIsMovedToWhereItsSettingsCount(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		const prepare = "mkdir -p node_modules/x/a/.claude; echo {} > node_modules/x/a/.claude/settings.json; "
		for script, planted := range map[string]string{
			"mv node_modules/x x":                          "x/a",
			"mv node_modules all":                          "all/x/a",
			"mkdir y; mv node_modules/x/a/.claude y":       "y",
			"mkdir z; ln -s ../node_modules/x/a/.claude z": "z",
			"mkdir node_modules/l; ln -s $PWD/node_modules/x/a/.claude node_modules/l; mv node_modules/l l": "l",
		} {
			isThere := "test -e " + planted + "/.claude/settings.json"
			w.Bare(prepare + script + "; " + isThere + " && git clean -qffdx").Works()
			w.Confined(prepare + script).Says("cordon: note: ")
			w.Bare(isThere).Fails()
			w.Bare("git clean -qffdx").Works()
		}
	})
}
