//go:build linux

package review

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

const reviews = "~/.local/state/cordon/reviews"

// withPending makes a project with three pending changes: a file is added, one is modified and one is deleted.
func withPending(t *testing.T) (w *world.World, id string) {
	t.Helper()
	w = world.Ordinary(t)
	if w.Bare("stat -c %W .").Stdout == "0\n" {
		t.Skip("this test needs a file system that knows when a folder was made")
	}
	w.Write("changed", "old\n")
	w.Write("deleted", "old\n")
	reviewed(w, "echo work > added; echo new > changed; rm deleted").Works()
	return w, strings.TrimSpace(w.Bare("ls " + reviews).Works().Stdout)
}

// eachFormat runs test on a review as it is stored today, and as the first release stored it, without the files turn
// and layer/project.
func eachFormat(t *testing.T, test func(w *world.World, id string)) {
	t.Run("current", func(t *testing.T) { test(withPending(t)) })
	t.Run("first", func(t *testing.T) {
		w, id := withPending(t)
		w.Bare("rm -f " + reviews + "/*/{layer/project,turn}").Works()
		test(w, id)
	})
}

func TestAReviewFollowsItsProject(t *testing.T) {
	eachFormat(t, func(w *world.World, id string) {
		w.Bare("mv ~/project ~/moved").Works()
		w.Dir = w.Mkdir("~/project")
		review(w).Says("no changes are pending").Says("cordon review --id " + id)
		review(w, "apply").Says("no changes are pending")
		reviewed(w, "ls; echo other > own").Prints("")

		w.Dir = w.Path("~/moved")
		review(w).Works().Says("added     added").Says("deleted   deleted")
		review(w, "--session", "other").Says("another session has some: cordon review\n")
		reviewed(w, "cat added; echo more >> added").Prints("work\n")
		review(w, "list").Works().Says("~/moved\n").Says("~/project\n")
		w.Bare("mv ~/moved ~/again").Works()
		w.Dir = w.Path("~/again")
		review(w, "apply").Prints("applied 3\n")
		w.Bare("ls; cat added changed").Prints("added\nchanged\nwork\nmore\nnew\n")

		w.Dir = w.Project
		review(w, "apply").Prints("applied 1\n")
		review(w, "list").Prints("no changes are pending\n")
	})
}

func TestAReviewOutlastsItsProject(t *testing.T) {
	eachFormat(t, func(w *world.World, id string) {
		w.Dir = w.Home
		w.Bare("cp -a project copy; rm -r project; mkdir project").Works()
		review(w).Exits(125).Says("cordon review --id " + id)
		review(w, "list").Works().Says(id).Says("~/project (moved or deleted)")
		w.Cordon("session", "list").Exits(0).Says("cordon review --id " + id)
		review(w, "--id", id).Exits(0).Says("added     added\n").Says("added     changed\n")
		review(w, "--id", id, "diff").Exits(0).Says("+work\n").Says("+new\n")
		review(w, "--id", "../log").Exits(125).Says("no pending review")

		w.Dir = w.Project
		review(w, "--id", id, "apply").Exits(125).Says("--root DIR")
		w.Bare("ls").Prints("")

		w.Write("~/copy/changed", "the user's\n")
		review(w, "--id", id, "--root", "~/copy", "apply").Exits(1).Says("CONFLICT").Says("nothing was applied")
		review(w, "--id", id, "--root", "~/copy", "apply", "--skip").Exits(1)
		w.Bare("cat ~/copy/{added,changed}").Prints("work\nthe user's\n")
		review(w, "--id", id, "--root", "~/copy", "apply", "--force").Works()
		w.Bare("cd ~/copy; ls; cat changed").Prints("added\nchanged\nnew\n")
		review(w, "list").Prints("no changes are pending\n")
	})
}

func TestAReviewIsAppliedOrDiscardedByIDFromAnywhere(t *testing.T) {
	w, id := withPending(t)
	w.Dir = w.Mkdir("~/elsewhere")
	review(w, "--id", id, "apply", "added").Works()
	w.Bare("ls; cat ~/project/added").Prints("work\n")
	w.Check(os.RemoveAll(w.Project))
	review(w, "--id", id, "discard").Prints("discarded the changes\n")
	review(w, "list").Prints("no changes are pending\n")
}

// Directories that are made within one tick of the kernel's clock have the same birth time.
func TestAFolderOfTheSameAgeGetsNoChanges(t *testing.T) {
	for _, forget := range []string{"true", "rm " + reviews + "/*/layer/project"} {
		w := world.Ordinary(t)
		w.Bare(`cd; until mkdir a b && [ "$(stat -c %w a)" = "$(stat -c %w b)" ]; do rmdir a b; done`).Works()
		reviewed(w, "touch ~/a/added", "--root", "~/a").Works()
		w.Bare(forget + "; mv ~/a ~/moved").Works()
		review(w, "--root", "~/b").Says("no changes are pending")
		w.Bare("mv ~/b ~/a").Works()
		review(w, "--root", "~/a").Says("no changes are pending")
		reviewed(w, "ls ~/a; touch ~/a/other", "--root", "~/a").Prints("")
		review(w, "--root", "~/moved").Says("added     added\n1 change")
	}
}

func TestANewFolderGetsNoChangesWhereBirthIsUnknown(t *testing.T) {
	w := world.Ordinary(t)
	w.Need("unshare")
	w.Finish(w.Command("unshare", "-Urm", "bash", "-ec", `mkdir ~/ram; mount -t ramfs none ~/ram; cd ~/ram; mkdir p
		(cd p; cordon --quiet --review touch added); mv p q; mkdir p; cd p; cordon review apply; test ! -e added`)).
		Exits(0).Says("was moved or deleted")
}

func TestAProjectThatIsMovedDuringARun(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("deleted", "old\n")
	running := w.Pause("rm deleted; pause", "--review")
	w.Bare("mv ~/project ~/moved").Works()
	w.Dir = w.Path("~/moved")
	reviewed(w, "true").Exits(125).Says("still at work")
	running.Resume()
	review(w, "apply").Prints("applied 1\n")
	w.Bare("ls").Prints("")
}

func TestAKilledRunsChangesOverwriteNothingInAnotherFolder(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("~/other/file", "unrelated\n")
	running := w.Pause("echo work > file; pause", "--review")
	w.Check(running.Cmd.Process.Kill())
	running.Resume()
	id := strings.TrimSpace(w.Bare("ls " + reviews).Stdout)
	review(w, "--id", id, "--root", "~/other", "apply").Exits(1).Says("CONFLICT")
	w.Bare("cat ~/other/file").Prints("unrelated\n")
}
