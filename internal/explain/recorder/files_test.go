package recorder

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func TestChangesThatReachTheHostAreListed(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		by := r.process("tool")
		r.Changed(by, event.Create, r.absent("~/project/new"))
		r.Changed(by, event.Write, r.present("~/project/new"))
		r.Renamed(by, r.present("~/project/new"), r.absent("~/project/old"))
		r.Changed(by, event.Remove, r.present("~/project/main.go"))
		// These fail outside the sandbox too.
		r.Changed(by, event.Write, r.absent("~/project/none"))
		r.Changed(by, event.MakeFolder, r.present("~/project/.git"))
		r.Changed(by, event.Remove, r.present("~/project/.git"))
		r.Renamed(by, r.absent("~/project/none"), r.absent("~/project/other"))

		s := r.Summary(true, false)
		got := r.short(fmt.Sprint(s.Written, s.Renamed, s.Removed, s.Denials, s.LeftOut))
		const want = "[~/project/new ~/project/old] [{~/project/new ~/project/old}] [~/project/main.go] [] map[]"
		if got != want {
			r.t.Errorf("got %s", got)
		}
	})
}

func TestRefusedChanges(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		for _, c := range []struct {
			change event.Change
			at     event.Place
			want   string
		}{
			{event.Write, r.present("~/tools/cc"), "write ~/tools/cc read-only --write ~/tools/cc"},
			{event.Create, r.absent("~/tools/new"), "write ~/tools/new read-only --write ~/tools"},
			{event.Remove, r.present("~/tools/cc"), "write ~/tools/cc read-only --write ~/tools"},
			{event.Adjust, r.present("~/project/.envrc"), "write ~/project/.envrc protected --write .envrc"},
			{event.Replace, r.present("~/project/.git"), "write ~/project/.git pinned"},
			{event.Remove, r.present("~/granted"), "write ~/granted pinned"}, // the home is too broad to suggest
			{event.Create, r.absent(r.inHome("~/docs/new")), "write ~/docs/new hidden --write ~/docs"},
			{event.Create, r.absent(r.inHome("~/.bashrc")), "write ~/.bashrc private --write ~/.bashrc"},
			{event.Create, r.absent(r.inHome("~/.ssh/config")), "write ~/.ssh/config secret"},
			// These would fail outside the sandbox too.
			{event.Write, r.absent("~/tools/none"), ""},
			{event.Create, r.absent("~/tools/none/new"), ""},
			{event.Make, r.present("~/tools/cc"), ""},
			// Programs expect these to fail, or keep their own state there.
			{event.MakeFolder, r.absent("~/tools/__pycache__"), ""},
			{event.Create, r.absent(r.inHome("~/.tool-state")), ""},
		} {
			r.reset()
			r.Changed(r.process("tool"), c.change, c.at)
			s := r.Summary(true, true)
			if got := strings.Join(r.describe(s.Denials), "; "); got != c.want || len(s.Written)+len(s.Removed) > 0 {
				r.t.Errorf("change %d of %s: got %q, want %q", c.change, r.short(c.at.Path), got, c.want)
			}
		}
	})
}

func TestAFixedTemporaryPathWorksOnlyWithMounts(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		r.Changed(r.process("tool"), event.Create, r.absent("@/scratch/new"))
		refused := r.Summary(true, true).Denials
		if (len(refused) == 0) != (r.tier == "mounted") {
			r.t.Errorf("got %+v", refused)
		}
	})
}

func TestOnlyOpeningAMaskIsARefusal(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		// With mounts this is an empty mask, and without them the host's own file.
		r.addRule(policy.Rule{Path: r.path("~/project/main.go"), Access: policy.Hidden, Secret: true})

		r.Read(r.process("tool"), r.present("~/project/main.go"), false)
		r.wantDenials()
		r.Read(r.process("tool"), r.present("~/project/main.go"), true)
		r.wantDenials("read ~/project/main.go secret")
	})
}

func TestADenialIsWithdrawnIfTheCommandMakesItsOwnFile(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		r.create("~/.toolrc")
		by, own := r.process("tool"), r.absent(r.inHome("~/.toolrc"))
		r.Read(by, own, true)
		r.wantDenials("read ~/.toolrc hidden --read ~/.toolrc")
		r.Changed(by, event.Create, own)
		r.wantDenials()

		r.Changed(by, event.Create, r.absent(r.inHome("~/.bashrc")))
		r.Changed(by, event.Remove, r.present(r.inHome("~/.bashrc")))
		r.wantDenials()
	})
}

func TestARefusedWriteTakesThePlaceOfARead(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		r.Read(r.process("tool"), r.absent(r.inHome("~/docs/a")), true)
		r.Unsaved(r.process("tool"), event.Create, r.path("~/docs/a"))
		r.wantDenials("write ~/docs/a unsaved --write ~/docs/a")
	})
}

func TestRefusalOfAFileTool(t *testing.T) {
	r := newTestRun(t, "mounted")
	refusal := func(kind event.Kind, path string) event.Denial {
		return r.Refusal("Edit", kind, r.path(path), r.view.Decide(r.path(path)))
	}
	got := r.describe([]event.Denial{refusal(event.KindRead, "~/docs/a"), refusal(event.KindWrite, "~/tools/new")})
	want := []string{"read ~/docs/a hidden --read ~/docs/a", "write ~/tools/new read-only --write ~/tools"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	r.wantDenials()
}

// A testStore keeps the private home under "@/session", and nothing else.
type testStore struct{ run *testRun }

func (s testStore) Keeps(path string) bool       { return strings.HasPrefix(path, s.run.home) }
func (s testStore) HostPath(path string) string  { return s.run.path("@/session") + path }
func (s testStore) InAnySession(string) []string { return nil }

// move does what mv does when a rename fails with EXDEV.
func (r *testRun) move(from, to string) {
	r.Moving(r.process("mv"), r.present(from), r.absent(to))
	r.Changed(r.process("mv"), event.Remove, r.present(from))
}

func TestAMovedFileIsFollowed(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.UseStore(testStore{r})
	r.move("~/project/main.go", "~/.first")
	r.Moving(r.process("mv"), r.present("~/.first"), r.absent("~/.second"))
	r.create("@/session~/.second")
	got := r.Summary(true, false).Denials
	onHost := r.path("@/session~/.second")
	if !slices.Equal(r.describe(got), []string{"write ~/.second moved"}) || got[0].Detail != onHost {
		t.Errorf("got %+v", got)
	}
}

func TestAFileIsLostUnlessTheCommandRemovesItOnPurpose(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.UseStore(testStore{r})
	r.move("~/project/lost", "@/scratch/lost")
	r.move("~/project/junk", "@/scratch/junk")
	r.Changed(r.process("rm"), event.Remove, r.present("@/scratch/junk"))
	r.wantDenials("write ~/project/lost lost")
}

func TestACopyIsAMoveOnlyIfItsSourceIsGone(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.UseStore(testStore{r})
	r.Passed(r.process("cp -p main.go @/scratch/copy"), r.view.Dir)
	r.Changed(r.process("rm"), event.Remove, r.present("~/project/main.go"))
	r.wantDenials()
	if err := os.Remove(r.path("~/project/main.go")); err != nil {
		t.Fatal(err)
	}
	r.wantDenials("write ~/project/main.go lost")
}

func TestTooManyMovesAreReportedByTheirDirectory(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.UseStore(testStore{r})
	for i := range maxMoves + 10 {
		r.Moving(r.process("mv"), r.present(fmt.Sprint("~/project/", i)), r.absent(fmt.Sprint("~/.", i)))
	}
	r.wantDenials("write ~ moved")
	if len(r.moves) != maxMoves+1 {
		t.Errorf("%d moves are kept", len(r.moves))
	}
}

func TestWithNoWorkspaceWorkInTheWorkingDirectoryIsReported(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.view.Workspace = ""
	r.view.Dir = r.path("@/scratch")
	r.UseStore(testStore{r})
	r.Changed(r.process("tool"), event.MakeFolder, r.absent("@/scratch/out"))
	r.Changed(r.process("tool"), event.Create, r.absent("@/scratch/out/result"))
	got := r.Summary(true, false).Denials
	if !slices.Equal(r.describe(got), []string{"write @/scratch/out private"}) || !got[0].IsGone {
		t.Errorf("got %+v", got)
	}
}
