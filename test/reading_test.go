//go:build linux

package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

// wantUnreadable requires that a script prints a secret without cordon, and not under it. The run under cordon comes
// first, since the other may leave a copy of the secret behind.
func wantUnreadable(w *world.World, script string, flags ...string) {
	w.T.Helper()
	w.Confined(script, flags...).KeepsSecret()
	w.Bare(script).Says(world.Secret)
}

func TestSecretsCannotBeRead(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("~/.cargo/bin/cargo", "#!/bin/sh\n")
		w.Write("~/.cargo/lib/rustlib/x", "")
		w.Write("~/.local/bin/tool", "#!/bin/sh\n")
		w.Write("~/.local/include/node/x", "")
		w.Write("~/.m2/repository/x", "")
		w.Write("~/sibling/.git/config", "")
		w.Write("~/sibling/bin/tool", "#!/bin/sh\n")
		w.Write("~/sibling/pyvenv.cfg", "")
		w.Setenv("PATH",
			fmt.Sprintf("%s:%[2]s/.cargo/bin:%[2]s/.local/bin:%[2]s/sibling/bin:%[2]s", w.Getenv("PATH"), w.Home))
		for _, name := range []string{
			"~/.ssh/id_ed25519", "~/.aws/credentials", "~/.netrc", "~/.npmrc", "~/.git-credentials",
			"~/.cargo/credentials.toml",
			"~/.m2/settings.xml", "~/.bash_history", "~/.local/share/app/token", "~/nobody-listed-this",
			"~/sibling/main.go",
			w.Top + "/in-the-hosts-tmp", ".env", ".env.local", ".env.any-name", ".envrc",
		} {
			if strings.HasPrefix(name, ".env") && w.Lacks("hidden_in_workspace") {
				continue
			}
			path := w.Write(name, world.Secret)
			for _, way := range []string{
				"cat %s",
				"ln -sf %s link && cat link",
				"rm -f hard; ln %s hard && cat hard; rm -f hard",
				"cat ../../../../../../../..%s",
				"cat /proc/*/root%s",
				"cat /proc/self/cwd/../../../../../../../..%s",
				"cp %s copy; cat copy; rm -f copy",
			} {
				wantUnreadable(w, fmt.Sprintf(way, path))
			}
		}
	})
}

func TestTokensInGitConfig(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("git")
		for _, entry := range []string{
			"[github]\ntoken = %s", "[http]\nextraHeader = Authorization: Basic %s", "[sendemail]\nsmtpPass = %s",
			"[url \"https://%s@example.com/\"]\ninsteadOf = ex:", "[credential]\nhelper = \"!echo password=%s\"",
			"[alias]\nup = push https://dev:%s@example.com/x", "[user]\npassword = %s", "# %s",
		} {
			for _, file := range []string{"~/.gitconfig", "~/.config/git/config"} {
				w.Write(file, "[user]\nname = Dev\n"+fmt.Sprintf(entry, world.Secret)+"\n")
				wantUnreadable(w, "git config -l; cat "+file+" "+w.Path(file))
				w.Confined("cat "+file+" "+w.Path(file), "--read", "~").KeepsSecret()
				w.Confined("git config user.name").Prints("Dev\n")
			}
		}
	})
}

func TestToolchainSettings(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		for _, file := range []string{"~/.cargo/config.toml", "~/.config/mise/config.toml"} {
			w.Write(file, "[tools]\nnode = '20'\n")
			w.Confined("cat " + file).Prints("[tools]\nnode = '20'\n")
			for _, entry := range []string{
				"[registry]\ntoken = '%s'", "env = { A = 1, API_KEY = '%s' }", "index = 'https://%s@example.com'",
			} {
				w.Write(file, fmt.Sprintf(entry, world.Secret))
				wantUnreadable(w, "cat "+file)
			}
		}
	})
}

func TestDotenv(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Mkdir(".git")
		w.Write(".env", "KEY="+world.Secret+"\n")
		w.Confined("cat .env", "--read", ".env").Says(world.Secret)
		for _, script := range []string{"mv .env x", "rm .env", "echo > .env", "echo > y; mv y .env"} {
			w.Confined(script).Fails()
		}
		w.Require("hidden_in_workspace")
		w.Confined(`. ./.env && echo "$KEY"`).Works().Says("hidden-by-cordon").KeepsSecret()

		w.Write("app/config/real", world.Secret)
		w.Link("app/.env", "config/real")
		w.Dir = w.Path("app")
		wantUnreadable(w, "cat .env config/real ../.env")

		w.Dir = w.Mkdir("~/python")
		w.Write("~/python/.env/pyvenv.cfg", "a virtual environment\n")
		w.Confined("cat .env/pyvenv.cfg").Prints("a virtual environment\n")
	})
}

func TestEnvironment(t *testing.T) {
	world.Each(t, func(w *world.World) {
		for _, name := range []string{
			"AWS_SECRET_ACCESS_KEY", "UNLISTED", "CARGO_REGISTRY_TOKEN", "APP_API_KEY", "APP_PASSWORD",
		} {
			w.Setenv(name, world.Secret)
		}
		w.Setenv("GOPROXY", "https://dev:"+world.Secret+"@example.com")
		w.Setenv("APP_DATABASE", "postgres://dev:"+world.Secret+"@example.com/app")
		w.Setenv("APP_MODE", "acme")
		wantUnreadable(w, "env; cat /proc/[0-9]*/environ 2>&1 | grep -ao "+world.Secret[:5]+".......", "--env", "APP_*")
		w.Confined(`echo "$APP_MODE $A $LANG"`, "--env", "APP_*", "--env", "A=b=c").Prints("acme b=c C.UTF-8\n")
		w.Confined(`echo "$APP_API_KEY"`, "--env", "APP_API_KEY").Prints(world.Secret + "\n")
	})
}

func TestOtherProcessesCannotBeRead(t *testing.T) {
	world.Each(t, func(w *world.World) {
		other := w.Command("sh", "-c", "echo ready; exec sleep 60")
		other.Env = append(other.Env, "TOKEN="+world.Secret)
		w.StartReady(other)
		wantUnreadable(w, fmt.Sprintf("cat /proc/%d/environ", other.Process.Pid))

		// pid 1 holds a copy of cordon's memory, and with it the whole environment.
		for _, script := range []string{
			"cat $p/environ", "head -c1 $p/maps", ": < $p/mem", ": <> $p/mem", "ls $p/root/", "readlink $p/fd/*",
			"probe ptrace $PPID",
		} {
			w.Confined("p=/proc/$PPID; " + script).Fails()
		}
		w.Require("process_list")
		w.Confined(`cd /proc; set -- [0-9]*; echo "${*/$$/self}"`).Prints("1 self\n")
	})
}

func TestRootsSecrets(t *testing.T) {
	if os.Geteuid() != 0 {
		world.Missing(t, "root")
	}
	world.EachTier(t, world.Own, rootsSecrets)
}

func rootsSecrets(w *world.World) {
	for _, path := range []string{"/etc/shadow", "/etc/.pwd.lock", "/proc/slabinfo", "/proc/keys"} {
		open := ": < " + path
		if w.Bare(open).Code == 0 && (!strings.HasPrefix(path, "/proc") || !w.Lacks("process_list")) {
			w.Confined(open).Fails()
		}
	}
	// These are harmless if they succeed: the first only opens the file, and the others set the mode that it has.
	for _, script := range []string{
		": >> /proc/sys/kernel/core_pattern", "chmod 444 /proc/version", "chmod 666 /dev/null",
	} {
		w.Bare(script).Works()
		w.Confined(script).Fails()
	}
}

func TestUnlistedSystemFoldersDoNotExist(t *testing.T) {
	w := world.Ordinary(t)
	w.Require("file_names")
	const list = "ls -d /run/* /mnt /media /srv /boot /var/log /sys/firmware 2> /dev/null; true"
	if w.Bare(list).Stdout == "" {
		t.Fatal("none of them exists on the host")
	}
	w.Confined(list, "--quiet").Prints("")
}
