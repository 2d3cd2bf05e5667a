//go:build linux

package test

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

func wantText(w *world.World, got string, wanted ...string) {
	w.T.Helper()
	for _, text := range wanted {
		if !strings.Contains(got, text) {
			w.T.Errorf("want %q in %s", text, got)
		}
	}
}

// namedPaths returns the paths on the host at which, by cordon's notes, files in private directories are stored.
func namedPaths(o world.Outcome) (paths []string) {
	for _, note := range world.Notes(o) {
		if _, list, ok := strings.Cut(note, "; on the host, see "); ok {
			list, _, _ = strings.Cut(list, ";")
			paths = append(paths, strings.Split(list, ", ")...)
		}
	}
	return paths
}

func TestAWriteThatWouldNotBeSavedFails(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		w.Project = w.Mkdir("~/src/project")
		w.Dir = w.Project
		withRepository(w)
		w.Need("python3")
		w.Mkdir("~/Downloads")
		w.Mkdir("~/.Trash")
		for script, flag := range map[string]string{
			"mv a ~/Downloads":    "--write ~/Downloads",
			"mv a d ~/Downloads/": "--write ~/Downloads",
			"mv d ~/Downloads":    "--write ~/Downloads",
			"mv a ~/.Trash":       "--write ~/.Trash",
			"cp a ~/.Trash":       "--write ~/.Trash",
			"mv a ..":             "--write ~/src",
			"cp -r d ../copy":     "--write ~/src",
			"ln -s a ../link":     "--write ~/src",
			"tar -cf ../a.tar a":  "--write ~/src",
			"mkdir -p ~/Downloads/new && mv a ~/Downloads/new":           "--write ~/Downloads",
			"git worktree add -q --detach ../tree":                       "--write ~/src",
			`python3 -c 'import shutil; shutil.move("a", "../by-hand")'`: "--write ~/src",
		} {
			w.Write("a", "work\n")
			w.Write("d/a", "work\n")
			w.Bare("rm -rf ~/Downloads/d").Works()
			w.Confined(script).Fails().Says("allow it with: cordon allow " + flag)
			w.Bare("cat a d/a").Prints("work\nwork\n")
			if !w.Lacks("moves_across_folders") {
				w.Confined(script, strings.Fields(flag)...).Works()
			}
		}
		w.Confined("echo x > ~/notes").Fails().
			Says("create it outside cordon, then allow it with: cordon allow --write ~/notes")
		w.Confined("mv file ~/file.bak").Fails().Says("choose a folder other than the home itself")
		w.Confined("ls -A ~/Downloads ~/notes ~/file.bak ~/.Trash 2> /dev/null | wc -l", "-q").Prints("0\n")
	})
}

func TestNothingIsWrittenBesideACheckout(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Bare("git worktree add -q ~/.agent/trees/one").Works()
		w.Confined("git worktree add -q ~/.agent/trees/two").Fails().
			Says("allow it with: cordon allow --write ~/.agent/trees")
		w.Confined("mkdir -p ~/.agent/state").Works()
		for _, checkout := range []string{
			w.Path("~/.agent/trees/one"), w.Mkdir(w.TempDir("/var/tmp") + "/project"), w.Mkdir("~/.cache/trees/one"),
		} {
			w.Dir = checkout
			w.Confined("echo work > ../kept").Fails().Says("allow it with: cordon allow --write ")
		}
		w.Dir = w.Mkdir("~/.config/editor")
		w.Confined("mkdir ~/.config/tool").Works()
	})
}

func TestAFileDoesNotTakeTheNameOfAFolderInTheHostsTmp(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		folder := w.TempDir("/var/tmp")
		w.Bare("echo one > a; echo two > b; mkdir d").Works()
		for _, script := range []string{"mv a $F; mv b $F", "mv d $F", "cp -r d $F"} {
			w.Confined(script, "--env", "F="+folder).Fails().Says("allow it with: cordon allow --write " + folder)
		}
		w.Confined("mkdir $F && cp -r d $F", "--env", "F="+folder).Works()
		w.Bare("cat a b").Prints("one\ntwo\n")
	})
}

func TestToolsKeepTheirStateInThePrivateHome(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Setenv("XDG_DATA_HOME", w.Home+"/data")
		w.Mkdir("~/.config/tool")
		w.Confined(
			`for d in ~/.tool ~/go/bin ~/go/pkg/mod ~/snap/a "$XDG_DATA_HOME/tool"; do
			mkdir -p "$d" && touch "$d/state" || exit; done
			mkdir -p ~/.config/new && mv ~/.config/new ~/.config/tool`).Exits(0)
		w.Confined("mkdir ~/go/src").Fails()
	})
}

func TestWhatASessionHoldsInTheHomeCanBeTakenOut(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("a", "work\n")
		paths := namedPaths(w.Confined("mv a ~/.held").Exits(0))
		if len(paths) != 1 {
			w.T.Fatalf("want one path, got %q", paths)
		}
		w.Check(os.Rename(paths[0], strings.TrimSuffix(paths[0], ".held")+"held"))
		w.Confined("echo more >> ~/held").Fails().Says("would not be saved")
		w.Confined("cat ~/held && mv ~/held back").Prints("work\n")
		w.Bare("cat back").Prints("work\n")
	})
}

func TestAMoveToAPrivateFolderSaysWhereTheFileIs(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Setenv("TMPDIR", w.TempDir("/tmp"))
		w.Need("python3")
		w.Write("~/.cache/go-build/entry", "")
		for script, inner := range map[string]string{
			`mv a $T/one`:                "",
			`mv a $T/two; echo new > a`:  "",
			`mv a ~/.cache/plain`:        "",
			`cp -r d $T/copied; rm -r d`: "/a",
			`cp a $T; rm a`:              "",
			`mv a $T/there; for i in {1..12}; do mv $T/there $T/back; mv $T/back $T/there; done`: "",
			`mv d $T/three`:                                           "/a",
			`mv a $T/on; mv $T/on ~/.moved`:                           "",
			`mv a ~/.cache/go-build/in-cache`:                         "",
			`python3 -c "import shutil; shutil.move('a', '$T/four')"`: "",
		} {
			w.Write("a", script)
			w.Write("d/a", script)
			o := w.Confined("T=${TMPDIR:-/tmp}; " + script).Exits(0).Says("moved work into a private folder")
			if paths := namedPaths(o); len(paths) != 1 || w.Read(paths[0]+inner) != script {
				w.T.Errorf("the note does not lead to the file: %v", o)
			}
		}
		o := w.Confined(`mkdir many; touch many/{1..600}; echo last > a; mv many/* ${TMPDIR:-/tmp}; mv a ~/.last`).
			Exits(0)
		paths := namedPaths(o)
		if len(paths) != 1 || w.Bare("find "+paths[0]+" -name .last -o -name 600 | wc -l").Stdout != "2\n" {
			w.T.Errorf("the note does not lead to the files: %v", o)
		}
		w.Write("a", "work\n")
		w.Confined(`T=${TMPDIR:-/tmp}; mv a $T/aside && mv $T/aside a && cp a $T/copy && mv $T/copy $T/renamed`).Works()
	})
}

func TestNothingIsMovedToAFolderThatEndsWithTheRun(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		w.Write("a", "work\n")
		w.Confined("mv a ${TMPDIR:-/tmp}", "--ephemeral").Fails().Says("that folder ends with the run")
		for _, script := range []string{
			"mv a /dev/shm", "mv a /dev/shm/a", `python3 -c "import shutil; shutil.move('a', '/dev/shm/a')"`,
			"cp a ~/.kept; mv ~/.kept /dev/shm/a",
		} {
			w.Confined(script).Fails()
		}
		w.Bare("cat a").Prints("work\n")

		// If rename fails with any error, shutil.move copies the file and removes the original, so cordon cannot refuse
		// the move and must warn. Tools also move a file that they mean to delete, and that needs no warning.
		const move = `python3 -c "import os, shutil, tempfile; to = tempfile.mkdtemp() + '/a'; shutil.move('a', to)`
		w.Confined(move+`"`, "--ephemeral").Says("WARNING: python3 removed a")
		w.Write("a", "work\n")
		w.Confined(move+`; os.remove(to)"`, "--ephemeral").Works()
	})
}

func TestWithNoWorkspaceNothingLooksSaved(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Dir = w.Home
		w.Confined("echo work > notes").Fails().Says("would not be saved")
		for dir, name := range map[string]string{w.Home: ".env", "/tmp": "notes", "/var/tmp": "notes"} {
			w.Dir = dir
			o := w.Confined("echo work > " + name).Exits(0).Says("no workspace")
			if paths := namedPaths(o); len(paths) != 1 || w.Read(paths[0]) != "work\n" {
				w.T.Errorf("the note does not lead to the file: %v", o)
			}
		}
	})
}
