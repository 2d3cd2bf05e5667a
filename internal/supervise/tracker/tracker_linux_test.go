package tracker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/written"
)

const own, users = "OWN_KEY=made-here-4c5d6e7f\n", "API_KEY=users-own-9f8e7d6c\n"

type deafSink struct{ event.Sink }

func (deafSink) Changed(event.Process, event.Change, event.Place) {}
func (deafSink) Renamed(_ event.Process, _, _ event.Place)        {}

// A scene is a workspace in which the test plays both the command and the user.
type scene struct {
	*testing.T
	view *policy.View
	a    *Authorship
	sink event.Sink
}

func newScene(t *testing.T) *scene {
	dir := hostfs.RealPath(t.TempDir())
	rules := []policy.Rule{policy.DefaultRule, {Path: dir, Access: policy.Writable, IsDir: true}}
	s := &scene{T: t, view: policy.NewView(&policy.Spec{Workspace: dir, Dir: dir, StateDir: t.TempDir(), Rules: rules})}
	s.startRun()
	return s
}

func (s *scene) startRun() {
	s.a = NewAuthorship(s.view)
	s.sink = s.a.Wrap(deafSink{})
}

func (s *scene) place(name string) event.Place {
	path := filepath.Join(s.view.Workspace, name)
	return event.Place{Path: path, Exists: hostfs.Exists(path)}
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) userWrites(name, text string) {
	path := s.place(name).Path
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(text), 0o600))
}

func (s *scene) commandWrites(name, text string) {
	s.sink.Changed(nil, event.Create, s.place(name))
	s.userWrites(name, text)
}

func (s *scene) commandRenames(from, to string) {
	s.sink.Renamed(nil, s.place(from), s.place(to))
	_ = os.Rename(s.place(from).Path, s.place(to).Path) // Some tests want it to fail.
}

// timePasses polls, and then moves the command's calls out of the window.
func (s *scene) timePasses() {
	for _, f := range s.a.files {
		s.a.poll(f)
		f.lastCall = f.lastCall.Add(-2 * window)
	}
}

// wantShown ends the run, and checks which lines of a file the next one would see as they are.
func (s *scene) wantShown(name, want string) {
	s.Helper()
	s.a.Finish()
	path := s.place(name).Path
	text, err := os.ReadFile(path)
	s.check(err)
	options := mask.Options{Known: written.Find(s.view.StateDir, path).Settings}
	var shown strings.Builder
	for line := range strings.Lines(mask.Copy(mask.Dotenv, string(text), options).Text) {
		if !mask.HasPlaceholder(line) {
			shown.WriteString(line)
		}
	}
	if shown.String() != want {
		s.Errorf("%s shows %q, want %q", name, shown.String(), want)
	}
}

func TestLaterRunKeepsEarlierRecord(t *testing.T) {
	s := newScene(t)
	s.commandWrites(".env", own)
	s.wantShown(".env", own)
	s.userWrites(".env", own+users)
	s.startRun()
	s.commandWrites(".env", own+users+"B_KEY=second-0a1b2c3d\n")
	s.wantShown(".env", own+"B_KEY=second-0a1b2c3d\n")
}

func TestLateChangeIsUsers(t *testing.T) {
	s := newScene(t)
	s.commandWrites(".env", own)
	s.timePasses()
	s.userWrites(".env", own+users)
	s.commandRenames(".env", ".env.local")
	s.wantShown(".env.local", own)
}

func TestLongRunKeepsRecordOfAnother(t *testing.T) {
	const second = "B_KEY=second-0a1b2c3d\n"
	s := newScene(t)
	s.commandWrites(".env", own)
	s.timePasses()
	long := s.a
	long.store(long.files[s.place(".env").Path])
	s.startRun()
	s.commandWrites(".env", own+second)
	s.a.Finish()
	s.a = long
	s.wantShown(".env", own+second)
}

func TestRemovedValuesStayUsers(t *testing.T) {
	s := newScene(t)
	s.userWrites(".env", users)
	s.sink.Changed(nil, event.Remove, s.place(".env"))
	s.check(os.Remove(s.place(".env").Path))
	s.commandWrites("web/.env", own+"OTHER_"+users)
	s.wantShown("web/.env", own)
}

func TestFailedRenameClaimsNothing(t *testing.T) {
	s := newScene(t)
	s.userWrites("b/.env", users)
	s.commandWrites("a/.env", own)
	s.commandRenames("a", "b")
	s.wantShown("a/.env", own)
	s.wantShown("b/.env", "")
}

func TestUsersFileWithTooManySettingsEndsRecording(t *testing.T) {
	s := newScene(t)
	var text strings.Builder
	for i := range maxSettings + 1 {
		fmt.Fprintf(&text, "KEY_%d=x9y8z7w6v5u%d\n", i, i)
	}
	s.userWrites(".env", text.String()+users)
	s.commandWrites(".env", users)
	s.wantShown(".env", "")
}

func TestFollowsWhatSurveyFinds(t *testing.T) {
	s := newScene(t)
	for name, want := range map[string]bool{
		".env": true, "a/id_rsa": true, "a/.claude": false, "dist/.env": true, "#.env#": true, ".env1": true,
		"a-0123456789ab.json": true, "dist/a/.env": false, "node_modules/.env": false, ".env.example": false,
		"package.json": false, "../.env": false,
	} {
		if got := s.a.follows(s.place(name).Path); got != want {
			t.Errorf("follows %s: %v", name, got)
		}
	}
}

func TestEveryPatternHasAnOutline(t *testing.T) {
	for _, pattern := range mask.NamePatterns() {
		if strings.ContainsAny(pattern[:1], "*?[") && strings.ContainsAny(pattern[len(pattern)-1:], "*?]") {
			t.Errorf("%s has neither a fixed start nor a fixed end", pattern)
		}
	}
}

func TestNumberOfFilesIsBounded(t *testing.T) {
	s := newScene(t)
	for i := range maxFiles + 10 {
		s.sink.Changed(nil, event.Create, s.place(fmt.Sprint(i, ".env")))
	}
	if len(s.a.files) != maxFiles {
		t.Errorf("follows %d files", len(s.a.files))
	}
	s.a.now = func() time.Time { return time.Now().Add(2 * window) }
	for _, f := range s.a.files {
		s.a.poll(f)
	}
	if len(s.a.files) != 0 {
		t.Errorf("still follows %d files that do not exist", len(s.a.files))
	}
}

func TestLeftFindsWholeLinesOfCopiesThatWereRead(t *testing.T) {
	s := newScene(t)
	content := mask.Copy(mask.Dotenv, users, mask.Options{}).Text
	rule := policy.Rule{
		Path: s.place(".env").Path, Access: policy.Replaced, Content: content,
		Masking: &policy.Masking{Format: mask.Dotenv, RecordsReads: true},
	}
	s.view.Rules = append(s.view.Rules, rule)
	c := NewCopies(s.view, -1)
	s.sink = c.Wrap(deafSink{})
	s.commandWrites("test.py", "want = '"+strings.TrimSpace(content)+"'\n")
	s.commandWrites("a/copy", "A=1\n"+content)
	s.commandRenames("a", "b")
	if left := c.Left("sh"); len(left) != 0 {
		t.Errorf("no copy was read, yet found %v", left)
	}
	c.copies[0].wasRead = true
	if left := c.Left("sh"); len(left) != 1 || left[0].Target != s.place("b/copy").Path || left[0].Detail != rule.Path {
		t.Errorf("found %v", left)
	}
}

func BenchmarkOrdinaryName(b *testing.B) {
	a := NewAuthorship(&policy.View{})
	for b.Loop() {
		a.follows("/home/dev/project/src/components/index.tsx")
	}
}
