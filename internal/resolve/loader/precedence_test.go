package loader_test

import (
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/test/fakehome"
)

func TestTheDefaultPolicy(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/.ssh/id_ed25519", "dummy")
	h.Write(".mcp.json", "{}")
	h.Expect(policy.Writable, ".", "new/file")
	h.Expect(policy.ReadOnly, ".mcp.json", "/usr/bin")
	h.Expect(policy.Hidden, "~/.ssh/id_ed25519", "/no-such-directory")
	h.Expect(policy.Private, "~/notes.txt", "~/src/other")
}

func TestInOneLayerTheStricterRuleWins(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/a", "~/b", "~/c")
	h.UserPolicy(`[fs]
hide = ["~/a"]
read = ["~/b"]
protect = ["~/c"]
write = ["~/a", "~/b", "~/c"]`)
	h.Expect(policy.Hidden, "~/a")
	h.Expect(policy.ReadOnly, "~/b", "~/c")
}

func TestADeeperRuleWinsWhateverItsLayer(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/data/private/shared", "~/.ssh")
	h.UserPolicy("[fs]\nhide = ['~/data/private']\nread = ['~/data/private/shared']")
	h.Flag(config.KeyWrite, "~")
	h.Expect(policy.Writable, "~/data")
	h.Expect(policy.Hidden, "~/data/private", "~/.ssh")
	h.Expect(policy.ReadOnly, "~/data/private/shared")
}

func TestOnOnePathTheHigherLayerWins(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/.ssh")
	h.Expect(policy.Hidden, "~/.ssh")
	h.UserPolicy("[fs]\nread = ['~/.ssh']")
	h.Expect(policy.ReadOnly, "~/.ssh")
	h.TrustedPolicy("[fs]\nhide = ['~/.ssh']")
	h.Expect(policy.Hidden, "~/.ssh")
	h.Write("~/named.toml", "[fs]\nread = ['~/.ssh']")
	h.Request.Policy = h.Path("~/named.toml")
	h.Expect(policy.ReadOnly, "~/.ssh")
	h.Flag(config.KeyWrite, "~/.ssh")
	h.Expect(policy.Writable, "~/.ssh")
}

func TestProtectingShowsNothing(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/.ssh", "~/data")
	h.UserPolicy("[fs]\nprotect = ['~/.ssh', '~/data']")
	h.Expect(policy.Hidden, "~/.ssh")
	h.Expect(policy.Private, "~/data")
}

func TestAnUntrustedProjectFileOnlyNarrows(t *testing.T) {
	const text = `[fs]
write = ["~/a"]
read = ["~/b", "docs"]
hide = ["secrets"]
[env]
pass = ["DUMMY"]`
	h := fakehome.New(t)
	h.Mkdir("~/a", "~/b", "docs", "secrets")
	h.Setenv("DUMMY", "value")
	h.Write(config.ProjectFile, text)
	h.Expect(policy.Private, "~/a", "~/b")
	h.Expect(policy.ReadOnly, "docs", config.ProjectFile)
	h.Expect(policy.Hidden, "secrets")
	h.ExpectNote("is not trusted, so it only narrows (ignored: env.pass, fs.read, fs.write)")
	if _, isPassed := h.Load().Getenv("DUMMY"); isPassed {
		t.Error("the untrusted file has passed a variable")
	}

	h.TrustedPolicy(text)
	h.Expect(policy.Writable, "~/a")
	h.Expect(policy.ReadOnly, "~/b")

	h.Write(config.ProjectFile, text+"\n# changed")
	h.Expect(policy.Private, "~/a")
}

func TestANestedRepositoryKeepsTheOuterProjectsRestrictions(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/a", "vendor/lib/.git", "secrets/inner/.git")
	h.TrustedPolicy("[fs]\nwrite = ['~/a']\nprotect = ['vendor']\nhide = ['secrets']")

	h.Request.Dir = h.Path("vendor/lib")
	h.Expect(policy.ReadOnly, "vendor/lib")
	h.Expect(policy.Private, "~/a")

	h.Request.Dir = h.Path("secrets/inner")
	h.Expect(policy.Hidden, "secrets/inner")
	h.ExpectNote("no workspace, because ~/src/project/secrets/inner is hidden by fs.hide")
}

func TestNoPolicyReachesCordonsOwnFiles(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/.local/state/cordon")
	h.Flag(config.KeyWrite, "~")
	h.Expect(policy.Hidden, "~/.local/state/cordon", "~/.cache/cordon")
	h.Expect(policy.ReadOnly, "~/.config/cordon")
	h.Flag(config.KeyRead, "~/.local/state/cordon")
	h.ExpectMistake("belongs to cordon and cannot be granted")
}

func TestAGrantDoesNotFollowASymlinkInTheWorkspace(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/data")
	h.Symlink("bin", "~/data")
	h.Setenv("PATH", h.Path("bin"))
	h.Expect(policy.Private, "~/data")
	h.Flag(config.KeyRead, "bin")
	h.ExpectMistake("~/src/project/bin is a symlink in a folder that confined commands can write")
}

func TestTheHomeIsNoWorkspace(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/.git")
	h.Request.Dir = h.Path("~")
	h.Expect(policy.Private, "~")
	h.ExpectNote("no workspace, because ~ is the home folder")
}
