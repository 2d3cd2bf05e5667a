//go:build linux

package histories

import (
	"testing"

	"cordon/test/world"
)

// The first commit has the folder copied, and git must not take the second one's file for a local change.
func TestASeriesOfCommitsChangesOneProtectedFolder(t *testing.T) {
	for name, script := range map[string]string{
		"cherry-pick": "git cherry-pick main..topic",
		"am":          "git format-patch --stdout main..topic | git am",
		"rebase":      "git rebase -q main topic",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world.EachUser(t, func(w *world.World) {
				w.Need("git")
				w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n")
				w.Bare(`set -e; git init -q -b main; mkdir -p .claude/skills .devcontainer
					commit() { echo $1 | tee "${@:2}"; git add -A; git commit -qm $1; }
					commit 1 .claude/skills/{a,b} .devcontainer/c; git checkout -qb topic
					commit 2 .claude/skills/a; commit 3 .claude/skills/b
					git checkout -q main; commit 4 README`).Works()
				const onHost = "cat .claude/skills/*; stat -c '%i %z' .devcontainer/c"
				before := w.Bare(onHost).Works().Stdout
				w.Confined(script + " >&2 && git status -s && cat .claude/skills/*").Exits(0).Says("2\n3\n")
				w.Bare(onHost).Prints(before)
				w.Cordon("allow", "--change", ".claude").Exits(0)
				w.Bare("git status -s").Prints("")
			})
		})
	}
}
