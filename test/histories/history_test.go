//go:build linux

package histories

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

const commitsInAHistory = 8

// protectedNames are protected in any folder, with all that is beneath them.
var protectedNames = []string{
	".mcp.json", "opencode.json", ".vscode/settings.json", ".vscode/tasks.json", ".claude/settings.json",
	".claude/skills", ".devcontainer",
}

// paths are where a history has files. Some lie beneath others, so that files and directories take each other's place.
// That cannot be held for a protected name itself, which stopped_test.go covers.
var paths = []string{
	"README", "src/main.c", ".vscode/extensions.json", ".claude/notes.md", "apps/web/main.js",
	".mcp.json", "opencode.json", ".vscode/settings.json", ".vscode/tasks.json", ".claude/settings.json",
	".claude/skills/a/SKILL.md", ".claude/skills/a/run", ".claude/skills/b", ".claude/skills/b/SKILL.md",
	".devcontainer/devcontainer.json", ".devcontainer/setup", ".devcontainer/setup/run",
	"apps/web/.mcp.json", "apps/web/.vscode/settings.json", "apps/api/.claude/settings.json",
	"apps/api/.claude/skills/c/SKILL.md", "apps/web",
}

func isProtected(name string) bool {
	return slices.ContainsFunc(protectedNames, func(p string) bool { return strings.Contains("/"+name+"/", "/"+p+"/") })
}

func isAtOrBeneath(name, dir string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) remove(top string) {
	maps.DeleteFunc(t, func(name string, _ file) bool { return isAtOrBeneath(name, top) })
}

// put removes what is in the file's way.
func (t tree) put(name string, f file) {
	maps.DeleteFunc(t, func(other string, _ file) bool { return isAtOrBeneath(other, name) || isAtOrBeneath(name, other) })
	t[name] = f
}

// avoidRefusals takes out the one symlink that would lie on the way to protected paths, since git is stopped at that.
func (t tree) avoidRefusals() {
	const subfolder = "apps/web"
	if f := t[subfolder]; f.mode == symlink {
		t[subfolder] = file{regular, strings.Repeat(f.text+"\n-\n-\n-\n", 3)}
	}
}

// dice make all the random choices of one seed.
type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d dice) commit() string                { return fmt.Sprint("c", d.IntN(commitsInAHistory)) }
func (d dice) word() string                  { return fmt.Sprintf("w%06d", d.IntN(1e6)) }

// newFile has enough lines for two changes to merge without a conflict.
func (d dice) newFile() file {
	return file{regular, strings.Repeat(d.word()+"\n-\n-\n-\n", 3)}
}

func (d dice) change(t tree) {
	if len(t) == 0 || d.IntN(4) == 0 {
		t.put(d.pick(paths...), d.newFile())
		return
	}
	name := d.pick(t.names()...)
	f := t[name]
	switch kind := d.IntN(10); {
	case kind == 0:
		t.remove(name)
	case kind == 1 && path.Dir(name) != ".":
		t.remove(path.Dir(name))
	case kind == 2:
		t.remove(name)
		t.put(d.pick(paths...), f)
	case f.mode == symlink:
		t[name] = d.newFile()
	case kind == 3:
		t[name] = file{symlink, strings.Repeat("../", strings.Count(name, "/")) + d.pick("LICENSE", "missing")}
	case kind == 4 && f.mode == regular:
		t[name] = file{executable, f.text}
	case kind == 4:
		t[name] = file{regular, f.text}
	default:
		lines := strings.Split(f.text, "\n")
		lines[4*d.IntN(3)] = d.word()
		t[name] = file{f.mode, strings.Join(lines, "\n")}
	}
}

// history returns the input for git fast-import that makes a tree of commits, with the tags c0, c1 and so on.
func (d dice) history() string {
	var stream strings.Builder
	trees := []tree{{}}
	for range d.IntN(len(paths)) {
		trees[0].put(d.pick(paths...), d.newFile())
	}
	for i := range commitsInAHistory {
		fmt.Fprintf(&stream, "commit refs/tags/c%d\ncommitter Dev <dev@example.test> %d +0000\n", i, 1e9+i)
		fmt.Fprintf(&stream, "data <<END\nc%d\nEND\n", i)
		if i > 0 {
			parent := max(0, i-1-d.IntN(3))
			fmt.Fprintf(&stream, "from refs/tags/c%d\n", parent)
			trees = append(trees, maps.Clone(trees[parent]))
			for range 1 + d.IntN(5) {
				d.change(trees[i])
			}
			trees[i].avoidRefusals()
		}
		stream.WriteString("deleteall\nM 100644 inline LICENSE\ndata 5\nfree\n\n")
		for _, name := range trees[i].names() {
			f := trees[i][name]
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", f.mode, name, len(f.text), f.text)
		}
	}
	return stream.String()
}

// command returns a line of shell that leaves no merge or rebase unfinished. It may well fail.
func (d dice) command() string {
	const resolve = "git add -A && git commit -qm resolved"
	// A write through a symlink would change another file than the one that it names.
	edit := fmt.Sprintf("f=%s; test ! -L $f && test ! -d $f && mkdir -p $(dirname $f) && echo %s >> $f",
		d.pick(paths...), d.word())
	return d.pick(
		"git checkout -q "+d.commit(),
		"git checkout -qf "+d.commit(),
		"git checkout -qf -B topic "+d.commit(),
		"git checkout -q "+d.commit()+" -- "+d.pick(".", ".claude", ".vscode", "apps"),
		"git merge -q "+d.commit()+" || { state; "+d.pick("git merge --abort", resolve)+"; }",
		"git merge -q -X theirs "+d.commit()+" || { "+resolve+"; }",
		"git rebase -q --autostash "+d.commit()+" || { state; git rebase --abort; }",
		"git rebase -q "+d.commit()+" || for _ in 1 2 3; do git add -A; git rebase --continue && break; done || "+
			"git rebase --abort",
		"git "+d.pick("cherry-pick", "revert")+" -X theirs "+d.commit()+".."+d.commit()+
			" || { state; git cherry-pick --quit; git reset -q --hard; }",
		"git reset -q "+d.pick("--hard", "--hard", "--keep", "--mixed")+" "+d.commit(),
		"git reset -q --hard "+d.commit()+" && git clean -qfd",
		edit+"; git stash -q"+d.pick("", "u"),
		edit+"; git stash -qu; git checkout -q "+d.commit()+"; git stash pop -q",
		"git stash pop -q",
		edit+"; "+d.pick("git commit -qam edited", resolve),
	)
}
