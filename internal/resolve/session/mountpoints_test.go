package session

import (
	"os"
	"strings"
	"testing"
)

func TestMountPointsGoOnceNoRunNeedsThem(t *testing.T) {
	spec := newSpec(t.TempDir(), "a")
	l := runIn(t, spec, func(s *Session) {
		home := s.FolderFor(homeRule)
		must(t, os.Mkdir(home+"/own", 0o700))
		must(t, s.MakeMountPoint(home, "own", true))
		must(t, s.MakeMountPoint(home, "a/b/file", false))
		must(t, s.MakeMountPoint(home, "filled", true))
		must(t, s.MakeLink(home, "link", "/target"))
	})
	home := l.FolderFor(homeRule)
	wantEntries(t, home, "a", "filled", "link", "own")
	wantEntries(t, home+"/a/b", "file")
	must(t, os.WriteFile(home+"/filled/work", nil, 0o600))

	runIn(t, spec, func(s *Session) { must(t, s.MakeLink(home, "link", "/target")) })
	wantEntries(t, home, "filled", "link", "own")
	wantContent(t, l.dir+"/stand-ins", `1 "home/link"`+"\n")
}

func TestAnotherRunsMountPointStays(t *testing.T) {
	spec := newSpec(t.TempDir(), "busy")
	kill := startOtherRun(t, spec.StateDir)
	home := runIn(t, spec, nil).FolderFor(homeRule)
	wantEntries(t, home, "theirs")
	kill()
	runIn(t, spec, nil)
	wantEntries(t, home)
}

func TestWhatIsInTheWayIsKeptIfItHasContent(t *testing.T) {
	outside := t.TempDir()
	runIn(t, newSpec(t.TempDir(), "a"), func(s *Session) {
		home := s.FolderFor(homeRule)
		must(t, os.WriteFile(home+"/file", []byte("work"), 0o600))
		must(t, os.Symlink(outside, home+"/link"))
		must(t, s.MakeMountPoint(home, "file", true))
		must(t, s.MakeMountPoint(home, "link/inside", true))

		names := entriesOf(t, home)
		if len(names) != 3 || !strings.HasPrefix(names[1], "file.displaced-") {
			t.Fatalf("the home holds %q", names)
		}
		wantContent(t, home+"/"+names[1], "work")
		wantEntries(t, home+"/file")
		wantEntries(t, home+"/link", "inside")
	})
	wantEntries(t, outside)
}

func TestADamagedListRemovesNothingOutsideTheSession(t *testing.T) {
	spec := newSpec(t.TempDir(), "a")
	l := runIn(t, spec, nil)
	must(t, os.WriteFile(spec.StateDir+"/empty", nil, 0o600))
	must(t, os.WriteFile(l.dir+"/stand-ins", []byte(`1 "../../empty"`+"\n"+`1 "home/to`), 0o600))
	runIn(t, spec, nil)
	wantContent(t, spec.StateDir+"/empty", "")
	wantContent(t, l.dir+"/stand-ins", "")
}

func TestAMountPointsLockIsThatOfEarlierReleases(t *testing.T) {
	if got := lockByteFor("a"); got != 1<<48+0xe40c292c {
		t.Errorf("got %#x", got)
	}
}
