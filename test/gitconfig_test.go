//go:build linux

package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

// Each script must give the same result under cordon as without it.
func TestGitChangesItsConfig(t *testing.T) {
	scripts := []string{
		"git config user.name 'Some \"One\" \\' && git config user.email one@example.com",
		"git init -q --bare remote.git && echo /remote.git >> .git/info/exclude && git remote add origin ./remote.git",
		"git push -qu origin main && git push -q origin main:topic",
		"git checkout -q topic && git branch -m renamed",
		"git remote add up ssh://git@example.com/a.git && git remote set-url --push up git@example.com:a.git && " +
			"git remote rename up other",
		"git checkout -q main && git branch -qD renamed && git remote remove other",
		"git config core.hooksPath hooks && git config --unset user.email && git init -q",
		"git submodule -q add ../library library && git commit -qm library",
		"git -C library config user.name Other && git -C library checkout -qb next origin/main",
		"git clone -q --recurse-submodules . copy && git -C copy config pull.rebase true",
		"git worktree add -q -b side side && git -C side commit -q --allow-empty -m side && git worktree remove side",
		"git sparse-checkout set nothing && git sparse-checkout disable",
	}
	world.Each(t, func(w *world.World) {
		var configs [2]string
		for i, run := range []func(string) world.Outcome{w.Bare, func(script string) world.Outcome {
			return w.Confined(script, "--read", "~/project/source")
		}} {
			w.Bare("find . -mindepth 1 -delete").Works()
			withRepository(w)
			w.Bare(`git clone -q . source && echo /source >> .git/info/exclude
				printf '# my comment\n[core]\n\thooksPath = hooks\n' >> .git/config`).Works()
			for _, script := range scripts {
				run(strings.ReplaceAll(script, "../library", "$PWD/source")).Works()
			}
			configs[i] = w.Bare("cat .git/config* .git/modules/library/config copy/.git/config; " +
				"find . -name '*.lock' -o -name '*.cordon-*'").Stdout
		}
		if configs[0] != configs[1] {
			w.T.Errorf("bare:\n%s\nconfined:\n%s", configs[0], configs[1])
		}
	})
}

func TestGitConfigKeepsItsMount(t *testing.T) {
	w := world.Ordinary(t)
	withRepository(w)
	r := decode(w, w.Confined("git config user.name A && grep -c /.git/config /proc/mounts && ! test -w .git/config",
		"--json").Exits(0))
	if r.Stdout != "1\n" || !strings.Contains(strings.Join(r.Written, " ")+" ", ".git/config ") {
		t.Errorf("unexpected %+v", r)
	}
}

func TestSettingsThatExecuteStayOffTheHost(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git config protocol.ext.allow never && git config alias.a one && git config --add alias.a two && " +
			"git clone -q . nested && git config -f nested/.git/config alias.a one").Works()
		rewrite := func(edit string) string {
			return "cd .git; sed '" + edit + "' config > config.lock; mv config.lock config || ! rm config.lock"
		}
		for script, key := range map[string]string{
			"git config core.fsmonitor ./x":                                                 "core.fsmonitor",
			"git config core.hooksPath x":                                                   "core.hookspath",
			"git config core.worktree hooks":                                                "core.worktree",
			"git config core.sshCommand x":                                                  "core.sshcommand",
			"git config alias.st '!x'":                                                      "alias.st",
			"git config include.path ../x":                                                  "include.path",
			"git config includeIf.gitdir:/.path ../x":                                       "includeif.gitdir:/.path",
			"git config filter.a.clean x":                                                   "filter.a.clean",
			"git config credential.helper x":                                                "credential.helper",
			"git config url.ext::x.insteadOf https://":                                      "url.ext::x.insteadof",
			"git remote add a 'ext::sh -c x'":                                               "remote.a.url",
			"git remote add a helper://x":                                                   "remote.a.url",
			"git config branch.main.remote ext::x":                                          "branch.main.remote",
			"git config -- remote.a.url -oProxyCommand=x":                                   "remote.a.url",
			"git config remote.a.uploadpack x":                                              "remote.a.uploadpack",
			"git config submodule.a.update '!x'":                                            "submodule.a.update",
			"git config --unset alias.a one":                                                "alias.a",
			rewrite(`s/= one/= two/; t; s/= two/= one/; $ a\\x`):                            "",
			rewrite(`$ a [user] name = a\\rb\r`):                                            "",
			rewrite(`$ a [CORE]FSMonitor=x`):                                                "core.fsmonitor",
			rewrite(`$ a [user]\nname = a\x00\n[core]pager=x`):                              "",
			"cd .git; ln -s ../file config.lock; mv config.lock config || ! rm config.lock": "",
		} {
			for _, dir := range []string{".", "nested"} {
				before := w.Read(dir + "/.git/config")
				wantChangesConfigBare(w, dir, script)
				wantHeldOrRefused(w, w.Confined("cd "+dir+"; "+script), key)
				if after := w.Read(dir + "/.git/config"); after != before || w.Read(dir+"/.git/config.lock") != "" {
					w.T.Fatalf("%s left:\n%s", script, after)
				}
			}
		}
		w.Confined("git config core.pager x", "--write", ".git/config").Works()
		w.Confined("git -C nested config core.pager x", "--write", "nested/.git/config").Works()
		w.Confined("git config user.name A", "--policy", "readonly").Fails()
		w.Confined("git config user.name A", "--policy", w.Write("~/policy.toml", "fs.protect = '.git/config'")).Fails()
		w.Confined("git config user.name A", "--read", ".git/config").Fails()
	})
}

// wantHeldOrRefused requires that a run has held a setting, and then discards that. Where a tier holds nothing, or
// there is no key to hold, the run must have refused it.
func wantHeldOrRefused(w *world.World, o world.Outcome, key string) {
	w.T.Helper()
	_, path, isHeld := strings.Cut(o.Stderr, "cordon allow --change ")
	if !isHeld && (key == "" || w.Tier() != "full") {
		o.Fails().Says("may not change " + key).Says("the host's git would obey it")
		return
	}
	o.Exits(0)
	w.Cordon("review", "diff").Says(key)
	w.Cordon("review", "discard", w.Path(strings.TrimSpace(path))).Exits(0)
}

// wantChangesConfigBare requires that a script changes the git config in dir when run without cordon. It then restores
// the config.
func wantChangesConfigBare(w *world.World, dir, script string) {
	w.T.Helper()
	config := dir + "/.git/config"
	before := w.Read(config)
	if o := w.Bare("cd " + dir + "; " + script).Works(); w.Read(config) == before {
		w.T.Fatalf("the config is unchanged by %v", o)
	}
	w.Check(os.Remove(w.Path(config)))
	w.Write(config, before)
}

func TestGitConfigOfALinkedWorktree(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git worktree add -q ~/linked").Works()
		w.Dir = w.Path("~/linked")
		w.Confined("git config user.name Linked && git branch -m moved").Works()
		wantHeldOrRefused(w, w.Confined("git config core.pager x"), "core.pager")
		w.Confined("git config extensions.worktreeConfig true").Works()
		wantHeldOrRefused(w, w.Confined("git config --worktree core.pager x"), "core.pager")
		w.Bare("git config user.name; git config core.pager; git branch --show-current").Prints("Linked\nmoved\n")
	})
}

func TestATokenInARemoteIsMasked(t *testing.T) {
	w := world.Ordinary(t)
	withRepository(w)
	w.Bare("git remote add a https://dev@example.com/a && git remote add b ssh://git@example.com/b").Works()
	w.Confined("cat .git/config").Prints(w.Read(".git/config"))
	w.Bare("git remote add origin https://dev:" + world.Secret + "@example.com/a").Works()
	wantUnreadable(w, "git remote -v; cat .git/config")
	w.Confined("true", "--tier", "reduced").KeepsSecret().
		Says("can read the credential in ~/project/.git/config (remote.origin.url)")
	w.Confined("true", "--hide", ".git").Works()
}

func TestGitSettingsBehindSymlinks(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Write("~/dotfiles/gitconfig", "[user]\nname = Linked\n[credential]\n"+
			"helper = \"!echo password="+world.Secret+"\"\n[include]\npath = .config/git/more\n")
		w.Write("~/dotfiles/git/more", "[user]\nemail = more@example.com\n")
		w.Write("~/dotfiles/git/ignore", "*.log\n")
		w.Write("~/dotfiles/git/credentials", world.Secret)
		w.Check(os.Remove(w.Path("~/.gitconfig")))
		w.Link("~/.gitconfig", "dotfiles/gitconfig")
		w.Link("~/.config/git", "../dotfiles/git")
		w.Write("a.log", "")
		for range 2 {
			w.Confined("git config user.name; git config user.email; git status --porcelain").
				Prints("Linked\nmore@example.com\n")
		}
		wantUnreadable(w, "git config -l; cat ~/.config/git/*")
	})
}

// This test uses the settings that docs/git.md recommends.
func TestSigningAndSSHThroughTheAgent(t *testing.T) {
	t.Parallel()
	w := world.Own(t)
	withRepository(w)
	w.Need("ssh", "ssh-agent")
	w.Setenv("SSH_AUTH_SOCK", w.Top+"/agent")
	startAgent(w, "ssh-agent -D -a $SSH_AUTH_SOCK", w.Top+"/agent")
	w.Bare(
		`mkdir -m 700 ~/.ssh; ssh-keygen -q -N '' -t ed25519 -f ~/.ssh/id_ed25519; ssh-add -q ~/.ssh/id_ed25519
		touch ~/.ssh/{config,known_hosts}
		git config --global gpg.format ssh; git config --global user.signingKey ~/.ssh/id_ed25519.pub
		git config --global commit.gpgSign true`).Works()
	policy := w.Write("~/policy.toml",
		"[fs]\nsockets = ['$SSH_AUTH_SOCK']\nread = ['~/.ssh/*.pub', '~/.ssh/config', '~/.ssh/known_hosts']\n")
	const commit = "git commit -q --allow-empty -m signed && git cat-file commit HEAD"
	w.Confined(commit).Fails()
	w.Confined(commit, "--policy", policy).Works().Says("BEGIN SSH SIGNATURE")
	w.Confined("cat ~/.ssh/id_ed25519", "--policy", policy).Fails()

	// sshd talks over a pipe here. It needs no privileges only if it runs as an ordinary user.
	w = world.Ordinary(t)
	if w.Bare("test -x /usr/sbin/sshd").Code != 0 {
		world.Missing(t, "sshd")
	}
	w.Setenv("SSH_AUTH_SOCK", w.Top+"/agent")
	startAgent(w, "ssh-agent -D -a $SSH_AUTH_SOCK", w.Top+"/agent")
	w.Bare(`ssh-keygen -q -N '' -t ed25519 -f ~/key; ssh-keygen -q -N '' -t ed25519 -f host; ssh-add -q ~/key; ` +
		`cp ~/key.pub allowed`).Works()
	server := fmt.Sprintf(
		"/usr/sbin/sshd -i -f /dev/null -h %[1]s/host -o AuthorizedKeysFile=%[1]s/allowed -o StrictModes=no", w.Project)
	login := "ssh -v -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -o BatchMode=yes -o ProxyCommand='" +
		server + "' server true 2>&1 | grep -c ^Authenticated"
	w.Confined(login, "-q").Fails()
	w.Confined(login, "-q", "--socket", w.Top+"/agent").Prints("1\n")
}

func startAgent(w *world.World, script, socket string) {
	agent := w.Command("bash", "-c", "exec "+script)
	w.Check(agent.Start())
	w.T.Cleanup(func() { _ = agent.Process.Kill(); _ = agent.Wait() })
	w.Eventually("the agent listens", func() bool { return w.Bare("test -S "+socket).Code == 0 })
}

// This test mounts its own /run, because gpg looks for the agent's socket there first.
func TestSigningThroughGPGAgent(t *testing.T) {
	t.Parallel()
	for _, setUp := range []string{
		"mount -t tmpfs none /run", "mount -t tmpfs none /run; mkdir -p -m 700 /run/user/$UID",
	} {
		w := world.Ordinary(t)
		withRepository(w)
		w.Need("gpg", "gpg-agent")
		inMounts(w, setUp, `trap 'gpgconf --kill gpg-agent' EXIT
			gpg -q --batch --passphrase '' --quick-gen-key 'Dev <dev@example.com>' ed25519 2> /dev/null
			gpg -k > /dev/null 2>&1
			grants=(--socket "$(gpgconf --list-dirs agent-socket)"
			--read ~/.gnupg/pubring.kbx --read ~/.gnupg/trustdb.gpg)
			cordon -q --ephemeral git commit -qS --allow-empty -m signed && exit 1
			cordon "${grants[@]}" -c 'git commit -qS --allow-empty -m signed && git cat-file commit HEAD &&
			! ls ~/.gnupg/private*/*.key' 2>&1 |
				grep -v 'may not read ~/.gnupg/private'`).Works().Says("BEGIN PGP SIGNATURE").Says("No such file")
	}
}

// This test needs a system file that root owns. It mounts one in its own mount namespace, so the host is unchanged.
func TestSSHReadsWhatTheSystemIncludes(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this test needs root")
	}
	w := world.Ordinary(t)
	w.Need("ssh", "unshare")
	listen(w, "unix", w.Top+"/agent")
	ask := func(flags string) world.Outcome {
		cmd := w.Command("unshare", "-m", "bash", "-ec",
			fmt.Sprintf(`mount -t tmpfs -o mode=755 none /etc/ssh/ssh_config.d
			echo 'Port 2222' > /etc/ssh/ssh_config.d/a.conf
			setpriv --reuid %[1]d --regid %[1]d --clear-groups cordon %s ssh -G server`, w.UID, flags))
		cmd.SysProcAttr.Credential = nil
		return w.Finish(cmd)
	}
	ask("").Fails().Says("Bad owner")
	ask("--socket " + w.Top + "/agent").Works().Says("port 2222")
}
