package loader_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/test/fakehome"
)

// expectProtections takes, for each path, "free", or "held" or "refused" with the rule's path and what it governs.
func expectProtections(t *testing.T, h *fakehome.Home, want map[string]string) {
	t.Helper()
	spec := h.Load()
	for path, wanted := range want {
		got := "free"
		if rule, isProtected := spec.Protection(h.Path(path)); isProtected {
			got = "refused "
			if rule.Holds {
				got = "held "
			}
			got = strings.ReplaceAll(strings.TrimSpace(got+rule.Path+" "+rule.Governs), h.Path(".")+"/", "")
		}
		if runtime.GOOS != "linux" {
			wanted = strings.Replace(wanted, "held ", "refused ", 1)
		}
		if got != wanted {
			t.Errorf("%s: got %q, want %q", path, got, wanted)
		}
	}
}

func TestSettingsAreHeldInAnyFolderThatIsSurveyed(t *testing.T) {
	h := fakehome.New(t)
	h.TrustedPolicy(`fs.prune = ["fixtures"]`)
	h.Write("web/.vscode/tasks.json", "{}")
	h.Mkdir("shared", "api/.claude")
	h.Symlink("api/.claude/skills", "shared")
	expectProtections(t, h, map[string]string{
		".cordon.toml":                   "held .cordon.toml",
		".claude/skills/a/SKILL.md":      "held .claude/skills",
		"web/.vscode/tasks.json":         "held web/.vscode/tasks.json web",
		"new/a/.claude/hooks/x":          "held new/a/.claude/hooks new/a",
		"api/.claude/skills":             "held api/.claude/skills api",
		"shared/a":                       "held shared",
		"dist/.zed/tasks.json":           "held dist/.zed/tasks.json dist",
		"dist/a/.mcp.json":               "free",
		"a/node_modules/b/.mcp.json":     "free",
		"fixtures/.mcp.json":             "free",
		"web/.vscode/launch.json":        "free",
		"web/.claude/settings.json.orig": "free",
	})

	spec := h.Load()
	if len(spec.ProtectedBeneath(h.Path("new/.vscode"))) == 0 || len(spec.ProtectedBeneath(h.Path("new"))) > 0 {
		t.Error("only a folder such as .vscode leads to protected names")
	}
	if !spec.MoveMayProtect(h.Path("node_modules/a"), h.Path("a")) || spec.MoveMayProtect(h.Path("a"), h.Path("vendor")) {
		t.Error("only a move into the surveyed folders can protect more")
	}
}

func TestTheUsersOwnRulesAreNotHeld(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".mcp.json", "{}")
	h.Write(".claude/skills/mine/a", "")
	h.Write("web/.mcp.json", "{}")
	h.UserPolicy(`fs.protect = [".mcp.json", ".claude/skills/mine", ".claude/skills/new", ".zed", "api/.mcp.json"]`)
	h.Flag("fs.write", "web/.mcp.json")
	expectProtections(t, h, map[string]string{
		".mcp.json":             "refused .mcp.json",
		".claude/skills/mine/a": "refused .claude/skills/mine",
		".claude/skills/new/a":  "refused .claude/skills/new",
		".claude/skills/other":  "held .claude/skills",
		".zed/tasks.json":       "refused .zed",
		"api/.mcp.json":         "refused api/.mcp.json",
		"web/.mcp.json":         "free",
	})
}

func TestAnApprovedCommandHoldsNothing(t *testing.T) {
	h := fakehome.New(t)
	h.Request.Approved = []string{"true"}
	expectProtections(t, h, map[string]string{".mcp.json": "refused .mcp.json", "a/.mcp.json": "refused a/.mcp.json a"})
}

func TestAPlaceholderIsAbsent(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir(".git/hooks", "web")
	want := h.Load()
	for _, path := range []string{".cordon.toml", ".mcp.json", "web/.cordon.toml", ".git/config.worktree"} {
		h.Symlink(path, hostfs.Placeholder)
	}
	h.Request.Dir = h.Path("web")
	got := h.Load()
	if got.Workspace != want.Workspace || !slices.Equal(got.Rules, want.Rules) || len(got.ProtectedLinks) > 0 ||
		!slices.Equal(got.Sources, want.Sources) || !slices.Equal(got.Unmovable, want.Unmovable) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	expectProtections(t, h, map[string]string{".cordon.toml": "held .cordon.toml", ".mcp.json": "held .mcp.json"})
}

func TestWhatHooksUseIsHeldWhereTheyAreInstalled(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/config", "")
	h.Write("lefthook.yml", "extends: [conf/*.yml]")
	h.Write(".husky/pre-commit", "")
	expectProtections(t, h, map[string]string{"lefthook.yml": "free", ".husky/pre-commit": "free"})

	h.Write(".git/config", "[core]\nhooksPath = .husky/_\nhooksPath = hooks")
	h.Write(".git/hooks/pre-commit", "call_lefthook run")
	h.Symlink(".git/hooks/pre-push", "scripts/push.sh")
	expectProtections(t, h, map[string]string{
		"lefthook.yml":                "held lefthook.yml",
		"lefthook-local.yml":          "held lefthook-local.yml",
		"conf/new.yml":                "held conf/new.yml",
		".husky/_/h":                  "held .husky",
		"scripts/push.sh":             "held scripts/push.sh",
		"worktree/.husky/_/h":         "held worktree/.husky worktree",
		"worktree/lefthook-local.yml": "held worktree/lefthook-local.yml worktree",
		"worktree/hooks/pre-commit":   "held worktree/hooks/pre-commit worktree",
		"src/hooks/useThing.js":       "free",
		".pre-commit-config.yaml":     "free",
	})
}

func TestWhatANestedRepositoryLeadsToIsHeld(t *testing.T) {
	h := fakehome.New(t)
	h.Write("app/.git/config", "[include]\npath = ../more.config\npath = ../../common.config")
	h.Write("app/more.config", "[core]\nhooksPath = .husky/_")
	h.Write("app/.husky/pre-commit", "")
	h.Write("app/tools/hooks/pre-commit", "# File generated by pre-commit")
	h.Symlink("app/.git/hooks", "app/tools/hooks")
	expectProtections(t, h, map[string]string{
		"app/more.config":             "held app/more.config app",
		"common.config":               "held common.config",
		"app/.husky/pre-commit":       "held app/.husky app",
		"app/tools/hooks/pre-commit":  "held app/tools/hooks app",
		"app/.pre-commit-config.yaml": "held app/.pre-commit-config.yaml app",
		".pre-commit-config.yaml":     "free",
	})
}

func TestSubmodulesAndWorktreesCanGo(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/config", "[submodule \"lib\"]\nurl = x")
	h.Write(".git/modules/lib/config", "[core]\nworktree = ../../../lib")
	h.Write("lib/.git", "gitdir: ../.git/modules/lib")
	h.Write(".git/worktrees/wt/config.worktree", "")
	h.Write("wt/.git", "gitdir: ../.git/worktrees/wt")
	for _, path := range []string{".env", "wt/a/.env"} {
		h.Write(path, "API_KEY=dummy-9f8e7d6c5b4a\n")
	}
	expectProtections(t, h, map[string]string{
		".git/config":                       "held .git/config",
		"lib/.git":                          "held lib/.git lib",
		".git/modules/lib/config":           "held .git/modules/lib/config .git/modules/lib",
		".git/worktrees/wt/config.worktree": "held .git/worktrees/wt/config.worktree .git/worktrees/wt",
		"wt/a/.env":                         "refused wt/a/.env wt",
		".env":                              "refused .env",
	})
}
