//go:build linux

package asking

import (
	"regexp"
	"strings"
	"testing"

	"cordon/test/world"
)

func refuseBoth(w *world.World) {
	w.Confined("cat ~/more/two").Fails()
	w.Confined("cat ~/data/one").Fails()
}

func TestPickingAllowsOnlyWhatIsPicked(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.ssh/key", world.Secret)
	w.Confined("cat ~/.ssh/key").Fails()
	refuseBoth(w)

	p := sitAt(w, "cordon allow")
	menu := p.sees(picking)
	if !regexp.MustCompile(`\n1 .* cat wants to read ~/data/one\r\n2 .* ~/more/two\r\n`).MatchString(menu) {
		t.Errorf("the menu is %q", menu)
	}
	wantNotIn(w, menu, ".ssh")
	p.sees("[1-2] ")
	p.types("3\n")
	p.answers(picking, "2")
	p.ends("0")
	w.Confined("cat ~/more/two").Prints("second text\n")
	w.Confined("cat ~/data/one").Fails()

	p = sitAt(w, "cordon allow")
	wantNotIn(w, p.sees("[1] "), "~/more/two")
	p.types("\n")
	wantIn(w, p.ends("0"), "nothing was allowed")
	w.Confined("cat ~/data/one").Fails()
}

func TestOffATerminalTheCommandsAreListed(t *testing.T) {
	w := newWorld(t)
	w.Cordon("allow").Works().Says("nothing that cordon offers")
	refuseBoth(w)
	list := w.Bare("yes 1 | cordon allow").Works().Stdout
	w.Confined("cat ~/data/one").Fails()
	for _, command := range regexp.MustCompile(`cordon allow .*`).FindAllString(list, -1) {
		w.Bare(command).Exits(0)
	}
	w.Confined("cat ~/data/one ~/more/two").Prints("first text\nsecond text\n")
}

func TestAnotherRepositoryHasItsOwnMenu(t *testing.T) {
	w := newWorld(t)
	refuseBoth(w)
	w.Bare("git init -q ~/other; cd ~/other; cordon allow").Works().Says("nothing that cordon offers")
}

func TestNothingCanBePickedInside(t *testing.T) {
	w := newWorld(t)
	refuseBoth(w)
	shown := sitAt(w, "cordon -- cordon allow").ends("126")
	wantIn(w, shown, "inside cordon")
	wantNotIn(w, shown, picking)
}

func TestPickingAnApprovalLeadsToSigning(t *testing.T) {
	w := newWorld(t)
	w.Need("ssh-keygen", "ssh-agent", "ssh-add")
	w.Write(usersPolicy, "[[approval]]\ncommand = \"cat *\"\ngrant = { fs = { read = [\"~/data\"] } }\n")
	w.Bare("ssh-keygen -q -t ed25519 -N '' -f ~/key").Works()
	w.Cordon("cat", w.Path("~/data/one")).Exits(126)

	p := sitAt(w, "ssh-agent -a ~/agent bash -c 'ssh-add -q ~/key && cordon allow'")
	p.sees("a command waits for approval: cat ")
	p.answers(picking, "1")
	p.sees("fs.read")
	p.answers("approve it?", "y")
	p.answers("no key may approve yet", "y")
	wantIn(w, p.ends("0"), "approved with")
	w.Cordon("cat", w.Path("~/data/one")).Prints("first text\n")
}

func TestAQuestionThatIsAnsweredElsewhereIsTakenBack(t *testing.T) {
	w := newWorld(t)
	p := sitAt(w, "cordon log --follow")
	p.sees("waiting for refusals")
	w.Confined("cat ~/data/one").Fails()
	p.sees(readsOne)
	p.sees("[y/N] ")
	p.types("y") // Half an answer must not count for the next question.
	w.Bare("cordon allow --read ~/data").Exits(0)
	p.sees("settled elsewhere")

	w.Confined("cat ~/more/two").Fails()
	p.answers("cat wants to read ~/more/two", "")
	w.Write("~/last/file", "")
	w.Confined("cat ~/last/file").Fails()
	p.answers("cat wants to read ~/last/file", "y")
	p.sees("allowed")
	w.Confined("cat ~/last/file").Works()
	w.Confined("cat ~/more/two").Fails()
}

func TestFollowingAsksOnlyAboutWhatItShows(t *testing.T) {
	w := newWorld(t)
	w.Confined("cat ~/data/one").Fails()
	p := sitAt(w, "cordon log --follow")
	p.sees("waiting for refusals")
	w.Confined("cat ~/more/two").Fails()
	wantNotIn(w, p.sees("[y/N] "), "~/data")
	p.types("y\n")
	p.sees("allowed --read ~/more")
	w.Confined("cat ~/more/two").Works()

	sitAt(w, "cordon log --follow --since 1h").answers(readsOne, "y")
	w.Eventually("it is allowed", func() bool { return strings.Contains(w.Cordon("allow", "--list").Stdout, "~/data") })
}

func TestFollowingGoesOnWhileAQuestionIsOnShow(t *testing.T) {
	w := newWorld(t)
	p := sitAt(w, "cordon log --follow")
	p.sees("waiting for refusals")
	w.Confined("cat ~/data/one").Fails()
	p.sees(readsOne)
	p.sees("[y/N] ")
	p.types("y") // The Enter that completes this must not count as a no.
	w.Confined("cat ~/more/two").Fails()
	p.sees("cat: read ~/more/two")
	p.answers(readsOne, "")
	p.sees("allowed --read ~/data")
	p.sees("cat wants to read ~/more/two")
}
