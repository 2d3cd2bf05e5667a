//go:build linux

package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cordon/test/world"
)

// The random policies name paths in this tree. Each directory holds a file named f.
var (
	folders = []string{
		"~/.", "~/.ssh", "~/.cargo/bin", "~/a", "~/a/b", "~/a/b/c", "~/a-b",
		"~/project", "~/project/src", "~/project/src/deep", "~/project/.git", "~/project/.git/hooks",
		"~/project/.vscode",
	}
	plainFiles = []string{"~/project/.env", "~/project/src/.env", "~/project/.vscode/tasks.json", "~/.netrc"}
	symlinks   = map[string]string{
		"~/shortcut": "a/b", "~/project/out": "../a", "~/project/in": "src/deep", "~/a/back": "../project/src",
	}
)

// This test reads and writes every file under random policies, and compares the results with explain's verdicts.
func TestKernelDoesWhatExplainSays(t *testing.T) {
	t.Parallel()
	files := slices.Clone(plainFiles)
	for _, folder := range folders {
		files = append(files, folder+"/f")
	}
	targets := slices.Concat(folders, files, []string{"~/shortcut", "~/project/in", "~/project/*/deep", "~/a/*"})
	asked := slices.Clone(files)
	for link := range symlinks {
		asked = append(asked, link+"/f")
	}
	slices.Sort(asked)

	try := func(w *world.World) {
		for link, target := range symlinks {
			w.Link(link, target)
		}
		seen := map[string]int{}
		rapid.Check(w.T, func(rt *rapid.T) {
			for _, file := range files {
				w.Write(file, "host\n")
			}
			// The store also remembers the versions that the host has had, and cordon would apply those unasked.
			w.Check(os.RemoveAll(w.Path("~/.local/state/cordon/held")))
			w.Dir = w.Path(rapid.SampledFrom([]string{".", "src", "~/a"}).Draw(rt, "dir"))
			flags := drawPolicy(rt, w, targets)
			var paths []string
			for _, name := range asked {
				paths = append(paths, w.Path(name))
			}
			explained := w.Cordon(slices.Concat([]string{"explain"}, flags, paths)...)
			if explained.Code != 0 {
				// A random policy can be invalid in only these two ways. What explain rejects, a run must reject too.
				isKnown := strings.Contains(explained.Stderr, "is a symlink") ||
					w.Reduced && strings.Contains(explained.Stderr, "cannot hide")
				if !isKnown || w.Confined("true", flags...).Code != 125 {
					rt.Fatal(explained)
				}
				return
			}
			var said []string
			for line := range strings.Lines(explained.Stdout) {
				if !strings.HasPrefix(line, " ") {
					said = append(said, strings.TrimSpace(line[strings.LastIndex(line, " "):]))
				}
			}
			for i, did := range observe(rt, w, flags, paths) {
				seen[did]++
				// The host's file is readable and unchanged whether a change is held or refused.
				isHeld := said[i] == "held" && did == "read-only" && !w.Reduced
				if did != said[i] && !isHeld {
					rt.Fatalf("%s is %s, but explain says %s\n%v", asked[i], did, said[i],
						w.Cordon(append([]string{"explain"}, flags...)...))
				}
			}
		})
		for _, verdict := range []string{"hidden", "read-only", "writable"} {
			if seen[verdict] < 50 {
				w.T.Errorf("too few files were %s to tell: %v", verdict, seen)
			}
		}
	}
	world.EachUser(t, try)
	t.Run("reduced", func(t *testing.T) { try(world.Ordinary(t).Reduce(true)) })
}

// drawPolicy writes a random policy for the user and one for the project, and returns random flags.
func drawPolicy(rt *rapid.T, w *world.World, targets []string) (flags []string) {
	paths := rapid.SliceOfN(rapid.SampledFrom(targets), 0, 2)
	for _, file := range []string{"~/.config/cordon/policy.toml", ".cordon.toml"} {
		text := "[fs]\n"
		for _, key := range []string{"read", "write", "hide", "protect"} {
			text += key + " = ["
			for _, path := range paths.Draw(rt, file+" "+key) {
				text += fmt.Sprintf("%q,", path)
			}
			text += "]\n"
		}
		w.Write(file, text)
	}
	w.Check(os.RemoveAll(w.Path("~/.local/state/cordon/trust")))
	if rapid.Bool().Draw(rt, "trusted") {
		w.Cordon("trust", "--root", w.Project).Works()
	}
	for _, flag := range []string{"--read", "--write", "--hide"} {
		for _, path := range paths.Draw(rt, flag) {
			flags = append(flags, flag, path)
		}
	}
	return append(flags, "--policy", rapid.SampledFrom([]string{"default", "default", "readonly"}).Draw(rt, "policy"))
}

// observe finds out, for each of the host's files, whether a command can read it and whether its writes reach it.
func observe(rt *rapid.T, w *world.World, flags, paths []string) []string {
	const script = `exec 2> /dev/null; for f; do line=; read -r line < "$f"; echo "=$line"; done; for f; ` +
		`do echo "<$f>" >> "$f"; done; true`
	o := w.Cordon(slices.Concat(flags, []string{"-c", script, "script"}, paths)...)
	read := strings.Split(o.Stdout, "\n")
	if o.Code != 0 || len(read) != len(paths)+1 {
		rt.Fatal(o)
	}
	var verdicts []string
	for i, path := range paths {
		switch readable, written := read[i] == "=host", strings.Contains(w.Read(path), "<"+path+">"); {
		case readable && written:
			verdicts = append(verdicts, "writable")
		case readable:
			verdicts = append(verdicts, "read-only")
		case written:
			verdicts = append(verdicts, "write-only")
		case strings.Contains(read[i], "hidden-by-cordon"):
			verdicts = append(verdicts, "masked")
		default:
			verdicts = append(verdicts, "hidden")
		}
	}
	return verdicts
}

// The hooks of a repository in a granted folder have no rule. Only the guard protects them.
func TestExplainKnowsTheHooksOfAGrantedRepository(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Bare("git init -q ~/other").Works()
		hook := w.Write("~/other/.git/hooks/pre-commit", "host\n")
		o := w.Confined("echo x >> "+hook, "--write", "~/other")
		want := "read-only"
		if o.Code == 0 {
			o.Says("is held")
			want = "held"
		}
		w.Bare("cat " + hook).Prints("host\n")
		w.Cordon("explain", "--write", "~/other", hook, hook+".sample").
			Says("pre-commit: " + want).Says("pre-commit.sample: writable")
	})
}
