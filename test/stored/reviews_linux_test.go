package stored

import "testing"

func eachReview(t *testing.T, test func(f *fixture)) {
	t.Helper()
	for _, name := range []string{"review", "review-3fd79e3"} {
		t.Run(name, func(t *testing.T) { test(restored(t, name)) })
	}
}

func TestPendingChangesAreStillListedAndApplied(t *testing.T) {
	eachReview(t, func(f *fixture) {
		f.Cordon("review").Works().Says("added     added\nmodified  changed\ndeleted   deleted\n").
			Says("added     replaced/new\ndeleted   replaced/old\n5 changes are pending")
		f.Cordon("review", "diff").Works().Says("-old\n+new\n")
		f.Cordon("review", "apply").Prints("applied 5\n")
		f.Bare("grep -r . * | sort").Prints("added:work\nchanged:new\nreplaced/new:new\n")
		f.Cordon("review", "list").Prints("no changes are pending\n")
	})
}

func TestARunStillBuildsOnPendingChanges(t *testing.T) {
	eachReview(t, func(f *fixture) {
		f.Cordon("--quiet", "--review", "-c", "grep -r . * | sort; touch more").
			Prints("added:work\nchanged:new\nreplaced/new:new\n")
		f.Cordon("review", "apply").Prints("applied 6\n")
	})
}

func TestPendingChangesStillNoticeAConflict(t *testing.T) {
	eachReview(t, func(f *fixture) {
		f.Bare("echo mine > changed").Works()
		f.Cordon("review", "apply").Exits(1).Says("CONFLICT")
		f.Bare("cat changed").Prints("mine\n")
	})
}

func TestPendingChangesStillFollowTheirProject(t *testing.T) {
	eachReview(t, func(f *fixture) {
		f.birth("project") // skips the test where a moved directory cannot be recognized
		f.Bare("mv ~/project ~/moved; cd ~/moved; cordon review apply").Prints("applied 5\n")
	})
}

func TestTheChangesOfAKilledRunAreStillApplied(t *testing.T) {
	f := restored(t, "review-killed")
	f.Cordon("review").Works().Says("added     added\nmodified  changed\n2 changes are pending")
	f.Cordon("review", "apply").Prints("applied 2\n")
	f.Bare("cat added changed").Prints("work\nnew\n")
}
