//go:build linux

package review

import (
	"testing"

	"cordon/test/world"
)

const settings = "PORT=3000\nAPI_KEY=" + world.Secret + "\n"

func TestASecretThatIsAddedDuringAReviewSurvivesIt(t *testing.T) {
	for name, script := range map[string]string{
		"copied over":          "cp .env web/.env",
		"deleted":              "rm web/.env",
		"directory removed":    "rm -r web",
		"directory made again": "rm -r web; mkdir web; echo x > web/new",
		"replaced by a file":   "rm -r web; echo x > web",
		"replaced by a link":   "rm -r web; ln -s . web",
		"directory moved":      "mv web site",
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			repository(w)
			w.Write(".env", settings)
			w.Write("web/.env", "PORT=3000\n")
			reviewed(w, script).Works()
			w.Write("web/.env", settings)

			reviewed(w, "echo started; cat .env web/.env site/.env; true").Says("started\n").Works().ShowsNoSecret()
			review(w, "diff").Exits(0).ShowsNoSecret()
			review(w, "apply", "--force").Exits(1).Says("NEVER APPLIED")
			w.WantEqual(w.Read("web/.env"), settings)
		})
	}
}

func TestAMaskedCopyIsNotAppliedOverValuesThatAreVisible(t *testing.T) {
	w := world.Ordinary(t)
	const tracked = "API_KEY=tracked-1a2b3c4d\n"
	w.Write("web/.env.test", tracked)
	repository(w)
	w.Write(".env", settings)
	reviewed(w, "cat .env > web/.env.test; cat .env > .env.local").Works()
	review(w).Says("added     .env.local  (it has a masked copy's placeholders")
	review(w, "apply", "--force").Exits(1).Says("placeholders over real values")
	w.WantEqual(w.Read("web/.env.test"), tracked)
}

func TestWhatCommandsWroteStaysVisibleOnceItIsApplied(t *testing.T) {
	w := world.Ordinary(t)
	repository(w)
	const own = "SESSION_KEY=made-4c5d6e7f\n"
	reviewed(w, "printf '"+own+"' > a/.env").Works()
	reviewed(w, "cat a/.env").Prints(own)
	review(w, "apply").Works()
	w.Confined("cat a/.env").Prints(own)
	w.Write("a/.env", own+settings)
	w.Confined("cat a/.env").Says(own).ShowsNoSecret()
}

func TestACommitUnderReviewRecordsNoMaskedCopy(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("web/.env.test", "PORT=3000\n")
	repository(w)
	w.Write("web/.env.test", settings)
	w.Write("web/.env.local", settings)
	// Under review git has the real index, so it is refused the tracked file that is masked.
	reviewed(w, "echo more >> f; git add -A; git commit -qm work f").Exits(0)
	review(w, "apply").Works()
	w.Bare("git show --format= --name-only").Prints("f\n")
	w.Bare("git status --porcelain").Prints(" M web/.env.test\n?? web/.env.local\n")
	w.WantEqual(w.Read("web/.env.test"), settings)
}
