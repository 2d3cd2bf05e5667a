package loader_test

import (
	"slices"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/test/fakehome"
)

func TestTwoStarsMatchAtAnyDepth(t *testing.T) {
	h := fakehome.New(t)
	for _, name := range []string{
		"x.vault", "a/b/c/x.vault", "a/x.vaults", "a/[id]/keys/1.k", "a/[id]/keys/deeper/1.k", "b/keys/1.k",
		"a/b/private/f", "all/f", "a/b/Justfile", "node_modules/p/x.vault", "node_modules/q/r/x.lic",
	} {
		h.Write(name, "")
	}
	h.Write(config.ProjectFile, `[fs]
hide = ["**/*.vault", "a/**/keys/*.k", "**/private/**", "all/**", "node_modules/q/**/*.lic"]
protect = ["**/Justfile"]`)
	h.Expect(policy.Hidden, "x.vault", "a/b/c/x.vault", "a/[id]/keys/1.k", "a/b/private", "all", "node_modules/q/r/x.lic")
	h.Expect(policy.ReadOnly, "a/b/Justfile")
	h.Expect(policy.Writable, "a/x.vaults", "a/[id]/keys/deeper/1.k", "b/keys/1.k", "node_modules/p/x.vault")
}

func TestTwoStarsSearchWhatIsGranted(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/data/a/x.vault", "")
	h.Write("a/x.vault", "")
	h.UserPolicy("[fs]\nhide = ['~/**/*.vault']")
	h.Flag(config.KeyRead, h.Path("~/data"))
	h.Expect(policy.Hidden, "~/data/a/x.vault", "a/x.vault")
}

func TestTwoStarsAreRefusedElsewhere(t *testing.T) {
	h := fakehome.New(t)
	h.UserPolicy("[fs]\nread = ['~/data/**']")
	h.ExpectMistake("** works only in fs.hide")
	h.UserPolicy("[fs]\nhide = ['**.vault']")
	h.ExpectMistake("** stands only for whole folders")
	h.UserPolicy("")
	h.Write(config.ProjectFile, "[fs]\nhide = ['~/**/*.vault']")
	h.ExpectNote("ignored: fs.hide")
}

func TestAgentsSettingsAreProtectedInSubdirectories(t *testing.T) {
	h := fakehome.New(t)
	h.Write("apps/web/.claude/settings.json", "{}")
	h.Write("apps/api/.mcp.json", "{}")
	h.Write("apps/web/.claude/notes.md", "")
	h.Expect(policy.ReadOnly, "apps/web/.claude/settings.json", "apps/api/.mcp.json")
	h.Expect(policy.Writable, "apps/web/.claude/notes.md")
}

func TestADirectoryOnPathIsSurveyed(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/scripts/deploy/.env", "API_KEY=x7Qp2vLm9Zr4\n")
	h.Setenv("PATH", h.Path("~/scripts")+":/usr/bin")
	h.Expect(policy.ReadOnly, "~/scripts/deploy")
	h.Expect(policy.Replaced, "~/scripts/deploy/.env")
}

func TestASecretFileTooDeepForAMountHasItsDirectoryHidden(t *testing.T) {
	h := fakehome.New(t)
	const descend = `for i in $(seq 25); do d=$(printf %0200d 0); mkdir -p $d; cd -P $d; done; `
	isAnyHidden := func() bool {
		return slices.ContainsFunc(h.Load().Rules, func(rule policy.Rule) bool {
			return rule.Access == policy.Hidden && hostfs.Within(rule.Path, h.Path("."))
		})
	}
	h.Shell(descend + "touch file")
	if isAnyHidden() {
		t.Error("a deep tree without secrets is hidden, so that no command can remove it")
	}
	h.Shell(descend + "echo API_KEY=x7Qp2vLm9Zr4 > .env")
	if !isAnyHidden() {
		t.Error("nothing is hidden")
	}
}

func TestSettingsBehindASymlinkIntoASessionStopTheRun(t *testing.T) {
	h := fakehome.New(t)
	const private = "~/.local/state/cordon/sessions/1/folders/tmp/web"
	h.Mkdir(private)
	h.Symlink("web", private)
	h.Load()
	h.Write(private+"/.env", "API_KEY=x7Qp2vLm9Zr4\n")
	h.ExpectMistake("commands can read ~/src/project/web/.env")
}

func TestTheFirstRunCannotReadTheCacheThatItFills(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/.cache", "1/2/3/4/5/6/7/8/9")
	h.Flag(config.KeyRead, h.Path("~/.cache"))
	first := h.LoadForRun()
	if rule := first.Decide(h.Path("~/.cache/cordon/surveys")); rule.Access != policy.Hidden {
		t.Errorf("the cache is %v", rule.Access)
	}
	if first.Digest() != h.LoadForRun().Digest() {
		t.Error("the cache changes the policy's digest")
	}
}

func TestASecretFileThatIsASymlinkIntoASessionStopsTheRun(t *testing.T) {
	h := fakehome.New(t)
	const private = "~/.local/state/cordon/sessions/1/folders/tmp/x"
	h.Write(private, "PORT=3000\n")
	h.Symlink(".env", private)
	h.Load()
	h.Write(private, "API_KEY=x7Qp2vLm9Zr4\n")
	h.ExpectMistake("commands can read ~/src/project/.env")
}
