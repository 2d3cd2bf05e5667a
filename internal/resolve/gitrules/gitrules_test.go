package gitrules_test

import (
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/test/fakehome"
)

func TestHooksAndConfigAreProtected(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir(".git/hooks", ".husky", ".git/modules/lib/hooks")
	h.Write(".git/config", `[include]
path = ../shared.config
path = :(optional)../later.config
[submodule "lib"]
url = x`)
	h.Write("shared.config", "[core]\nhooksPath = .husky")
	h.Write(".git/modules/lib/config", "[core]\nworktree = ../../../lib")
	h.Write("lib/.git", "gitdir: ../.git/modules/lib")

	h.Expect(policy.ReadOnly, ".git/hooks", ".git/config", "shared.config", ".husky")
	h.Expect(policy.ReadOnly, ".git/modules/lib/hooks", "lib/.git")
	h.Expect(policy.Writable, ".git/index", "lib/file")
	spec := h.Load()
	if !slices.ContainsFunc(spec.Absent, func(rule policy.Rule) bool { return rule.Path == h.Path("later.config") }) {
		t.Error("the command could create an included file")
	}
	if !slices.Contains(spec.Unmovable, h.Path(".git")) {
		t.Error("the command could rename .git")
	}
}

func TestALinkedWorktreeGetsItsGitDirectoryOnlyIfThatPointsBack(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir(".git/hooks")
	h.Write(".git/worktrees/linked/commondir", "../..\n")
	h.Write(".git/worktrees/linked/gitdir", h.Path("~/src/linked/.git")+"\n")
	for _, dir := range []string{"~/src/linked", "~/src/unrelated"} {
		h.Write(dir+"/.git", "gitdir: "+h.Path(".git/worktrees/linked")+"\n")
	}

	if rule := h.Load().Decide(h.Path("~/src/linked")); !rule.Closed {
		t.Errorf("from the main worktree, the linked one would look missing: %+v", rule)
	}

	h.Request.Dir = h.Path("~/src/linked")
	h.Expect(policy.Writable, ".git/objects")
	h.Expect(policy.ReadOnly, ".git/hooks", "~/src/linked/.git")
	h.Expect(policy.Private, "README.md")

	h.Request.Dir = h.Path("~/src/unrelated")
	h.Expect(policy.Private, ".git/objects")
	h.ExpectNote("does not point back at this project")
}

func TestTheUsersConfigIsShownWithoutCredentials(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/ignore", "")
	h.Write("~/.gitconfig", "[user]\nname = Ada\n[core]\nexcludesFile = ~/ignore\n[github]\ntoken = dummy-value")
	rule := h.Load().Decide(h.Path("~/.gitconfig"))
	isFiltered := strings.Contains(rule.Content, "Ada") && !strings.Contains(rule.Content, "dummy")
	if rule.Access != policy.Replaced || !isFiltered {
		t.Errorf("the rule is %+v", rule)
	}
	h.Expect(policy.ReadOnly, "~/ignore")
}
