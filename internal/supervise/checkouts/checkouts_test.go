package checkouts

import "testing"

func TestStopNamesWhatGitHasChanged(t *testing.T) {
	const lock = "/p/.git/index.lock"
	var updates Updates
	updates.Begin(7, lock)
	update := updates.Of(7)
	update.Add("/p/changed", true)
	update.Add("/p/changed", false)
	update.Add("/p/*; new", false)
	update.Add("/elsewhere/file", false)
	const want = "git -C /p --literal-pathspecs clean -fqx -- '*; new'; git -C /p checkout-index -fqu -- changed"
	if got := update.Stop("/p", "/p/sub"); got != want {
		t.Errorf("got %s", got)
	}
	if updates.Of(8) != nil || updates.End("/p/other") || !updates.End(lock) || updates.Of(7) != nil {
		t.Error("the update does not end with its own lock")
	}
}

func TestAnUpdateThatWasNotStoppedGetsItsIndex(t *testing.T) {
	const lock = "/p.git/worktrees/a/index.lock"
	var updates Updates
	updates.Begin(7, lock)
	update := updates.Of(7)
	if update.IsInWorkTree("/p.git/objects/x") || update.IsInWorkTree("/a/sub/.git") || !update.IsInWorkTree("/a/x") {
		t.Error("git's own files are not told from the work tree's")
	}
	if updates.End(lock) {
		t.Error("it counts as stopped")
	}
}
