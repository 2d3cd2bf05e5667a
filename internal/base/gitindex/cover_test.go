package gitindex

import (
	"bytes"
	"slices"
	"testing"
)

// project has a tracked .env that the user has changed, a tracked directory to hide, and a change to another file.
const project = `
mkdir secrets; echo A=1 >.env; echo k >secrets/k; echo a >a; git add .; git commit -qm one
echo A=real >.env; echo b >>a
`

func TestGitRecordsNeitherTheMaskNorADeletion(t *testing.T) {
	for script, wantStatus := range map[string]string{
		"git add -A":                     " M .env\nM  a\n",
		"git commit -qam two":            " M .env\n",
		"git commit -qm two .":           " M .env\n",
		"git stash -qu":                  " M .env\n",
		"git stash -q; git stash pop -q": " M .env\n M a\n",
		"git reset -q --hard":            " M .env\n",
		"git checkout -q .":              " M .env\n",
		"git clean -qfdx":                " M .env\n M a\n",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			c := newCheckout(t, "", project)
			out, result := c.mustInside(script + "; cat .env; git status --porcelain .env secrets")
			if out != "A=masked\n" || hasChanges(result) {
				t.Errorf("got %q, %v, %v", out, result.Changed, result.Removed)
			}
			c.expect("git status --porcelain", wantStatus)
			c.expect("git log --all --diff-merges=first-parent --format= --name-status -- .env secrets",
				"A\t.env\nA\tsecrets/k\n")
		})
	}
}

// The files change after they were staged, and their stat data stays the same. Only the index's mtime gives that away.
func TestAChangeInTheSecondOfTheIndexIsNotLost(t *testing.T) {
	c := newCheckout(t, "", `git config core.trustCtime false; echo A=1 | tee .env >a; touch -t 200001010000 .env a
		git add .; git commit -qm one; echo A=2 | tee .env >a; touch -t 200001010000 .env a .git/index`)
	if out, _ := c.mustInside(": >b; git add b; git status --porcelain"); out != " M a\nA  b\n" {
		t.Errorf("the command sees %q", out)
	}
	c.expect("git status --porcelain", " M .env\n M a\nA  b\n")
}

func TestTheHostKeepsItsOwnBits(t *testing.T) {
	c := newCheckout(t, "", project+"git update-index --skip-worktree secrets/k")
	if _, isNeeded, err := Cover(c.gitDir, []string{"secrets", "untracked"}); isNeeded || err != nil {
		t.Errorf("got %v, %v", isNeeded, err)
	}
	c.mustInside(`git update-index --no-skip-worktree secrets/k; git update-index --assume-unchanged .env
		git update-index --skip-worktree a`)
	c.expect("git ls-files -v", "H .env\nS a\nS secrets/k\n")
}

func TestChangesToCoveredEntriesAreReported(t *testing.T) {
	c := newCheckout(t, "", project+"git commit -qam two")
	_, result := c.mustInside(`git reset -q HEAD~; git update-index --force-remove secrets/k
		git update-index --add --cacheinfo 100644,$(git rev-parse :a),secrets/new`)
	if len(result.Added) != 1 || result.Added[0].Name != "secrets/new" {
		t.Errorf("got %v", result.Added)
	}
	if len(result.Changed) != 1 || !result.Changed[0].Holds("A=1\n") ||
		!slices.Equal(result.Removed, []string{"secrets/k"}) {
		t.Errorf("got %v, %v", result.Changed, result.Removed)
	}
	c.expect("git status --porcelain --no-renames", " M .env\n M a\nD  secrets/k\nAD secrets/new\n?? secrets/k\n")
}

func TestHidingAFileDoesNotResolveItsConflict(t *testing.T) {
	c := newCheckout(t, "", project+`git checkout -qb other; echo 1 >secrets/k; git commit -qm other secrets
		git checkout -q main; echo 2 >secrets/k; git commit -qm main secrets; git merge other || :`)
	if _, result := c.mustInside("git add -A; git write-tree"); hasChanges(result) {
		t.Errorf("got %v, %v", result.Changed, result.Removed)
	}
	c.expect("git status --porcelain; ! git write-tree 2>/dev/null", " M .env\nM  a\nUU secrets/k\n")
}

func TestOnlyTheExtensionsThatStayTrueAreKept(t *testing.T) {
	c := newCheckout(t, "", "git config core.untrackedCache true; git config index.threads 2"+project+`
		printf '#!/bin/sh\nprintf "token\\\\0"' >.git/monitor; chmod +x .git/monitor
		git -c core.fsmonitor=.git/monitor update-index --fsmonitor`)
	covered, _, err := Cover(c.gitDir, []string{".env"})
	c.check(err)
	for _, name := range []string{"TREE", "UNTR", "FSMN", "EOIE", "IEOT"} {
		had, has := bytes.Contains(c.read(".git/index"), []byte(name)), bytes.Contains(covered.Content, []byte(name))
		if !had || has != (name == "TREE") {
			t.Errorf("%s: the index has it: %v, and the copy: %v", name, had, has)
		}
	}
	c.write(".git/index", covered.Content)
	c.must("git fsck")
}

func TestASparseIndexStaysSparse(t *testing.T) {
	c := newCheckout(t, "", project+"git sparse-checkout set --cone --sparse-index other")
	const list = "git ls-files --sparse -t"
	c.expect(list, "H .env\nH a\nS secrets/\n")
	for _, isSparse := range []string{"true", "false", "true"} {
		_, result := c.mustInside("git config index.sparse " + isSparse + `
			git -c sparse.expectFilesOutsideOfPatterns=true add -A`)
		if hasChanges(result) {
			t.Errorf("got %v, %v", result.Changed, result.Removed)
		}
		c.expect("git status --porcelain; git ls-files -t 2>/dev/null", " M .env\nM  a\nH .env\nH a\nS secrets/k\n")
	}
}
