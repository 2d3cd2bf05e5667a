package gitrules_test

import (
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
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

func TestATokenInTheRepositorysConfigGetsANote(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/config", "[remote \"origin\"]\nurl = https://user:dummy@example.com/repo")
	h.ExpectNote("the command can read the credential in ~/src/project/.git/config (remote.origin.url)")
}

func TestDotenvFilesAreMasked(t *testing.T) {
	h := fakehome.New(t)
	for _, name := range []string{".env", ".env.local", ".env.example", "sub/.env", "other/.env/bin/python"} {
		h.Write(name, "KEY=dummy\n")
	}
	h.Expect(policy.Hidden, ".env", ".env.local")
	h.Expect(policy.Writable, ".env.example")

	h.Request.Dir = h.Path("other")
	h.Expect(policy.Writable, "other/.env")
	h.Request.Dir = h.Path("sub")
	h.Expect(policy.Hidden, "sub/.env", ".env")
	h.Flag(config.KeyRead, ".env")
	h.Expect(policy.ReadOnly, "sub/.env")
}

// indexWith returns a git index of version 2 that tracks one file.
func indexWith(name, content string) string {
	const statSize, modeOffset, sizeOffset = 40, 24, 36
	entry := make([]byte, statSize)
	binary.BigEndian.PutUint32(entry[modeOffset:], 0o100644)
	binary.BigEndian.PutUint32(entry[sizeOffset:], uint32(len(content)))
	blob := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
	entry = binary.BigEndian.AppendUint16(append(entry, blob[:]...), uint16(len(name)))
	entry = append(entry, name...)
	index := "DIRC\x00\x00\x00\x02\x00\x00\x00\x01" + string(entry) + strings.Repeat("\x00", 8-len(entry)%8)
	checksum := sha1.Sum([]byte(index))
	return index + string(checksum[:])
}

func TestATrackedDotenvFileIsMaskedOnlyIfItHasChanged(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/index", indexWith(".env", "MODE=test\n"))
	h.Write(".env", "MODE=test\n")
	h.Expect(policy.Writable, ".env")
	h.Write(".env", "MODE=test\nKEY=dummy\n")
	h.Expect(policy.Hidden, ".env")
	h.ExpectNote("is hidden, as it differs from git's index")
}
