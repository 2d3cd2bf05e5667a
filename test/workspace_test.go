//go:build linux

package test

import (
	"testing"

	"cordon/test/world"
)

const tryFiles = `set -e
	mkdir a b; echo text > a/f
	probe rename a/f b/f; ln b/f a/g; probe rename a b/a
	t=$(mktemp); cp b/a/g "$t"; mv "$t" moved; cat moved; rm -r b moved
	mkdir -p ~/.config/tool; touch ~/.config/tool/state; pwd`

func TestWorkspaceLocations(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Link("~/link", w.Mkdir(w.Top+"/disk/real"))
		for _, dir := range []string{
			w.Project, w.Mkdir(`~/a b,c:d é "$x" *`), w.Path("~/link"), w.TempDir("/tmp"), w.TempDir("/dev/shm"),
		} {
			w.Dir = dir
			w.Confined(tryFiles + "; touch kept").Prints("text\n" + dir + "\n")
			w.Bare("ls -A").Prints("kept\n")
		}
	})
}

func TestHomeThroughSymlinks(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("git")
		w.Link(w.Top+"/alias", "home")
		w.Setenv("HOME", w.Top+"/alias")
		w.Write("~/dotfiles/git/config", "[user]\nname = Linked\n")
		w.Write("~/dotfiles/private", world.Secret)
		w.Mkdir("~/dotfiles/.git")
		w.Link("~/.gitconfig", "dotfiles/git/config")
		w.Link("~/.bash_history", "/dev/null")
		w.Confined(tryFiles).Works()
		w.Confined("git config user.name; cat ~/dotfiles/private 2> /dev/null; echo > /dev/null", "--quiet").
			Prints("Linked\n")
	})
}

func TestTmpdirOnTheHost(t *testing.T) {
	world.Each(t, func(w *world.World) {
		for _, dir := range []string{w.Mkdir("~/tmp"), w.TempDir("/var/tmp"), w.Top + "/missing"} {
			w.Setenv("TMPDIR", dir)
			if o := w.Confined(`dirname "$(mktemp)"`).Works(); !w.Lacks("private_paths") {
				o.Prints(dir + "\n")
			}
			w.Bare(`ls -A "$TMPDIR" 2> /dev/null; true`).Prints("")
		}
		w.Setenv("TMPDIR", w.Mkdir("tmp"))
		w.Confined(`touch "$TMPDIR/kept"`).Works()
		w.Bare("ls tmp").Prints("kept\n")
	})
}

func TestRenamingAcrossDirectoriesThatAreMounts(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write(".github/hooks/hook.json", "{}")
		w.Write(".github/notes", "text\n")
		w.Confined("probe rename .github/notes notes && ln notes .github/again && cat .github/again").Prints("text\n")
	})
}

func TestNoWorkspace(t *testing.T) {
	world.Each(t, func(w *world.World) {
		// The home is a git repository too, as it is for users who keep their dotfiles in one.
		w.Mkdir("~/.git")
		for _, dir := range []string{
			w.Home, w.Top, w.Mkdir("~/.ssh"), w.Mkdir("~/.ssh/keys"), w.Mkdir("~/.config"), w.Mkdir("~/.cargo/bin"),
		} {
			w.Dir = dir
			w.Write(dir+"/data", "original")
			w.Confined("echo changed > data; touch new; pwd").Exits(0).Says("no workspace").Says(dir + "\n")
			w.Bare("cat data; test ! -e new").Prints("original")
		}
		for _, dir := range []string{"/", "/tmp", "/usr", "/etc", "/usr/share", "/proc"} {
			w.Dir = dir
			w.Cordon("explain").Exits(0).Says("workspace: none")
		}
		w.Dir = w.Project
		w.Cordon("explain").Works().Says("workspace: ~/project")
		w.Confined("pwd", "--root", "~").Exits(0).Says("no workspace")
	})
}

func TestGrants(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("~/data/set", "data\n")
		w.Write("~/data/private/key", world.Secret)
		w.Write("~/.ssh/id", world.Secret)
		w.Write("~/single", "one\n")
		w.Confined("cat ~/data/set; ! touch ~/data/x 2> /dev/null", "--quiet", "--read", "~/data").Prints("data\n")
		w.Confined("echo more >> ~/data/set; echo two >> ~/single", "--write", "../data", "--write", "~/single").Works()
		w.Bare("cat ~/data/set ~/single").Prints("data\nmore\none\ntwo\n")
		w.Confined("cat ~/data/set ~/data/private/key", "--read", "~/data", "--hide", "~/data/private").
			Says("data").KeepsSecret()
		readBoth := "touch ok $(mktemp) && cat ~/single ~/.ssh/id " + w.Path("~/.ssh/id")
		w.Confined(readBoth, "--read=~").Says("one").KeepsSecret()
		if o := w.Confined(readBoth, "--write=~"); w.Lacks("hidden_in_workspace") {
			o.Exits(125).Says("cannot hide ~/.")
		} else {
			o.Says("one").KeepsSecret()
		}
		w.Confined("touch ok $(mktemp) ~/.ok && test -d /run && ! cat ~/.ssh/id /etc/shadow", "--quiet", "--read=/").
			Works().KeepsSecret()
		w.Confined("cat ~/.ssh/id", "--read", "~/.ssh").Prints(world.Secret)
		w.Confined("touch x", "--policy", "readonly").Fails()
		w.Confined("touch ~/data/x; ! ls ~/project/* 2> /dev/null", "--root", "~/data").Prints("")
		w.Bare("test -e ~/data/x").Works()
	})
}

func TestDevices(t *testing.T) {
	w := world.Own(t)
	var device string
	for _, candidate := range []string{"/dev/fuse", "/dev/net/tun"} {
		if w.Bare(": <> "+candidate).Code == 0 {
			device = candidate
		}
	}
	if device == "" {
		world.Missing(t, "a harmless device to open, /dev/fuse or /dev/net/tun")
	}
	w.Write("~/devices.toml", "[fs]\ndevices = [\""+device+"*\", \"/dev/no-such*\"]\n")
	w.Confined("test -e " + device).Fails()
	w.Confined("test -c "+device+" && : <> "+device, "--policy", "~/devices.toml").Works()
}
