//go:build linux

package test

import (
	"fmt"
	"testing"

	"cordon/test/world"
)

// changes are the ways to alter the file at %[1]s.
var changes = []string{
	"echo more >> %[1]s", "truncate -s 1 %[1]s", "chmod 700 %[1]s", "touch -d 2001-01-01 %[1]s", "probe setxattr %[1]s",
	"rm -f %[1]s", "mv %[1]s %[1]s.moved", "echo new > new; mv -f new %[1]s", "ln %[1]s hard && echo more >> hard",
	"ln -s %[1]s link && echo more >> link", "echo more >> /proc/self/root%[1]s",
}

func TestHostFilesCannotBeChanged(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		w.Write(".git/config", "")
		for _, name := range []string{
			"~/.bashrc", "~/.cargo/bin/cargo", "~/go/pkg/mod/example.com/go.mod",
			"~/.cache/go-build/entry", "~/.gitconfig", "~/.config/cordon/policy.toml",
			"~/.local/state/cordon/trust/pin.json", "~/sibling/file", ".git/config", ".git/hooks/pre-commit",
			".cordon.toml", ".mcp.json", ".claude/settings.json", ".vscode/tasks.json", ".env",
		} {
			path, content := w.Path(name), "# original\n"
			if name == ".git/config" {
				content = "[core]\npager = less\n" // A change to a comment would be harmless.
			}
			// The ctime changes with any change to the content or the metadata.
			state := func() string { return w.Bare("stat -c '%i %s %a %y %z' " + path).Stdout }
			for _, change := range changes {
				script := fmt.Sprintf(change, path)
				w.Bare("rm -rf hard link ~/.local/state/cordon/held " + path).Works()
				w.Write(name, content)
				before := state()
				if o := w.Confined(script); o.Code == 125 || state() != before {
					w.T.Errorf("the host's file changed, or nothing ran: %v", o)
				}
				w.Bare("rm -f hard link; " + script).Works()
			}
			w.Write(name, content)
		}
	})
}

func TestNewFilesStayInside(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Mkdir(".git/hooks")
		w.Mkdir("~/.cargo/bin")
		for _, name := range []string{"~/.profile", "~/.cargo/bin/git", ".git/hooks/post-commit", w.Top + "/file"} {
			script := "echo planted > " + w.Path(name)
			if o := w.Confined(script); o.Code == 125 || w.Read(name) != "" {
				w.T.Errorf("the file reached the host, or nothing ran: %v", o)
			}
			w.Bare(script).Works()
		}
		w.Confined("mkdir /planted || touch /usr/planted || touch /dev/planted").Fails()
	})
}

func TestCordonsOwnFilesSurviveAnyGrant(t *testing.T) {
	world.EachReduced(t, func(w *world.World) { w.Confined("true", "--write", "~").Exits(125).Says("cannot hide ~/.") })
	world.EachUser(t, func(w *world.World) {
		w.Mkdir("~/bin")
		w.Mkdir("~/.cache")
		w.Bare("cp " + world.Bin + "/cordon ~/bin/").Works()
		w.Write("team.toml", "")
		for _, script := range []string{
			"rm ~/bin/cordon", "mv ~/bin ~/other", "chmod 777 ~/bin/cordon", "echo >> team.toml",
			"mkdir -p ~/.config/cordon && echo > ~/.config/cordon/policy.toml", "mv ~/.config ~/other",
			"mkdir -p ~/.local/state/cordon/trust", "mv ~/.local/state ~/other", "mkdir -p ~/.cache/cordon/surveys",
		} {
			w.Finish(w.Command(w.Path("~/bin/cordon"), "--write", "~", "--write", "~/.cache", "--policy", "team.toml",
				"-c", script)).Fails()
		}
		w.Confined("true", "--write", "~/.local/state/cordon").Exits(125)
	})
}

func TestFoldersAboveProtectedPathsStay(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write(".git/HEAD", "")
		w.Write(".claude/settings.json", "{}")
		w.Write("a/b/secret", world.Secret)
		w.Write("tools/mcp.json", "{}")
		w.Link(".mcp.json", "tools/mcp.json")
		narrowing := "--hide"
		if w.Lacks("hidden_in_workspace") {
			w.Confined("true", narrowing, "a/b/secret").Exits(125).Says("cannot hide")
			narrowing = "--read"
		}
		for _, script := range []string{
			"mv .git x", "mv .claude x", "mv a x", "mv a/b x", "mv a/b/secret x", "echo > .mcp.json",
			"mv tools x", "rm .mcp.json",
		} {
			const kept = ".git/HEAD .claude/settings.json a/b/secret tools/mcp.json .mcp.json"
			wantHostKept(w, kept, script, narrowing, "a/b/secret")
			w.Bare(`rm -rf x; cp -a . ../copy && cd ../copy && ` + script + ` && rm -rf ../copy`).Works()
		}
		w.Require("hidden_in_workspace")
		w.Confined("mv ~/project ~/x", "--write", "~").Fails()
	})
}

func TestHooksThatTheConfigNames(t *testing.T) {
	world.EachTier(t, world.Ordinary, hooksThatTheConfigNames)
}

func hooksThatTheConfigNames(w *world.World) {
	w.Write(".git/config", "[core]\nhooksPath = .husky\n[include]\npath = ../shared.gitconfig\n")
	for _, name := range []string{".husky/pre-commit", "shared.gitconfig", ".git/modules/library/config"} {
		w.Write(name, "")
		wantHostKept(w, name, "echo '[core] pager = x' >> "+name)
		w.Bare("echo >> " + name).Works()
	}
}
