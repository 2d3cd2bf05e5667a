package session

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

const (
	otherRunVariable = "SESSION_TEST_STATE"
	testProject      = "/nonexistent/project"
	testHome         = "/home/dev"
)

var homeRule = policy.Rule{Path: testHome, Access: policy.Private, Lifetime: policy.ForSession}

// A process does not see its own POSIX locks, so the test binary also serves as another run.
func TestMain(m *testing.M) {
	if stateDir := os.Getenv(otherRunVariable); stateDir != "" {
		fmt.Println(beOtherRun(stateDir))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

// beOtherRun enters the session "busy", and needs the mount point "theirs" in its home.
func beOtherRun(stateDir string) error {
	s, err := Open(newSpec(stateDir, "busy"))
	if err != nil {
		return err
	}
	if err := s.MakeFolder(s.FolderFor(homeRule), 0o700); err != nil {
		return err
	}
	if err := s.MakeMountPoint(s.FolderFor(homeRule), "theirs", true); err != nil {
		return err
	}
	return s.Ready()
}

// startOtherRun returns once another process has done beOtherRun. kill ends it without any clean-up.
func startOtherRun(t *testing.T, stateDir string) (kill func()) {
	t.Helper()
	other := exec.Command(os.Args[0])
	other.Env = append(os.Environ(), otherRunVariable+"="+stateDir)
	_, err := other.StdinPipe()
	must(t, err)
	output, err := other.StdoutPipe()
	must(t, err)
	must(t, other.Start())
	kill = func() {
		_ = other.Process.Kill()
		_ = other.Wait()
	}
	t.Cleanup(kill)
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the other run says %q", line)
	}
	return kill
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSpec(stateDir, name string) *policy.Spec {
	return &policy.Spec{StateDir: stateDir, Home: testHome, Session: policy.Session{Project: testProject, Name: name}}
}

// runIn goes through the life of a run, and calls setUp while it holds the mutex.
func runIn(t *testing.T, spec *policy.Spec, setUp func(s *Session)) Layout {
	t.Helper()
	s, err := Open(spec)
	must(t, err)
	must(t, s.MakeFolder(s.FolderFor(homeRule), 0o700))
	if setUp != nil {
		setUp(s)
	}
	must(t, s.Ready())
	s.Leave()
	s.Close()
	return s.Layout
}

func entriesOf(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	if names := entriesOf(t, dir); !slices.Equal(names, want) {
		t.Errorf("%s holds %q, want %q", dir, names, want)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if text, err := os.ReadFile(path); string(text) != want || err != nil {
		t.Errorf("%s holds %q (%v), want %q", path, text, err, want)
	}
}

func TestIDs(t *testing.T) {
	// This is the start of the SHA-256 of "/nonexistent/project\0default\0".
	if id, knowsBirth := IDBeforeMove(testProject, testProject, "default"); id != "00160e2459220a0e" || knowsBirth {
		t.Errorf("got %s, %v", id, knowsBirth)
	}
	dir := t.TempDir()
	must(t, os.Mkdir(dir+"/old", 0o700))
	before := ID(dir+"/old", "a")
	must(t, os.Rename(dir+"/old", dir+"/new"))
	if id, _ := IDBeforeMove(dir+"/old", dir+"/new", "a"); id != before {
		t.Errorf("the id before the move is %s, want %s", id, before)
	}
	if ID(dir+"/new", "a") == before || ID(dir+"/new", "a") == ID(dir+"/new", "b") {
		t.Error("different sessions have one id")
	}
}

func TestLayout(t *testing.T) {
	spec := newSpec("/state", "default")
	tmp := policy.Rule{Path: "/tmp", Access: policy.Private, Lifetime: policy.UntilReboot}
	varTmp := policy.Rule{Path: "/var/tmp", Access: policy.Private, Lifetime: policy.ForSession}
	shm := policy.Rule{Path: "/dev/shm", Access: policy.Private, Lifetime: policy.ForRun}
	spec.Rules = []policy.Rule{{Path: "/"}, shm, homeRule, tmp, varTmp}
	l := Layout{dir: "/s", bootDir: "/s/boot-1", spec: spec}
	for _, c := range []struct{ got, want string }{
		{l.FolderFor(homeRule), "/s/home"},
		{l.FolderFor(tmp), "/s/boot-1/tmp-e9671acd244849c5"},
		{l.FolderFor(varTmp), "/s/folders/tmp-7ad74bcab7b84738"},
		{l.FolderFor(shm), ""},
		{l.AddedTo("/tmp"), "/s/layers/e9671acd244849c5/upper"},
		{l.RelocatedDirs().Mirror, "/s/folders/moved"},
		{l.StoredAt(testHome + "/.a/b"), "/s/home/.a/b"},
		{l.StoredAt("/dev/shm/a"), ""},
		{l.StoredAt("/etc/passwd"), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestTheSessionFileNamesItsSession(t *testing.T) {
	spec := newSpec(t.TempDir(), "a")
	file := sessionFile(runIn(t, spec, nil).dir)
	wantContent(t, file, `1 "a" "/nonexistent/project"`+"\n")

	must(t, os.WriteFile(file, []byte("2 later\n"), 0o600))
	if _, err := Open(spec); err == nil || !strings.HasSuffix(err.Error(), "is damaged, or from a later release") {
		t.Errorf("got %v", err)
	}
	entries, err := List(spec.StateDir)
	if err != nil || len(entries) != 1 || entries[0].ID != ID(testProject, "a") || entries[0].Name != "" {
		t.Errorf("got %v, %v", entries, err)
	}
}

func TestLayersSurviveARebootOnlyIfTheLastRunLeft(t *testing.T) {
	for _, wasKilled := range []bool{false, true} {
		spec := newSpec(t.TempDir(), "a")
		l := runIn(t, spec, func(s *Session) {
			layer, err := s.PrepareLayer("/cache")
			must(t, err)
			wantEntries(t, layer, "mount", "upper", "work")
		})
		if wasKilled {
			s, err := Open(spec)
			must(t, err)
			_, err = s.PrepareLayer("/cache")
			must(t, err)
			s.Close()
		}
		must(t, os.Rename(l.bootDir, l.dir+"/boot-earlier"))

		runIn(t, spec, nil)
		names := entriesOf(t, l.dir)
		if slices.Contains(names, "layers") == wasKilled || slices.Contains(names, "boot-earlier") {
			t.Errorf("killed %v: the session holds %q", wasKilled, names)
		}
	}
}

func TestEditingAFileInTheHomeFollowsNoSymlinkOut(t *testing.T) {
	spec, outside := newSpec(t.TempDir(), "a"), t.TempDir()+"/outside"
	l := runIn(t, spec, nil)
	must(t, os.WriteFile(outside, []byte("outside"), 0o600))
	must(t, os.Symlink(outside, l.FolderFor(homeRule)+"/.rc"))
	for range 2 {
		must(t, EditAtHome(spec, ".rc", func(text string) (string, error) { return text + "x", nil }))
	}
	wantContent(t, l.FolderFor(homeRule)+"/.rc", "xx")
	wantContent(t, l.RelocatedDirs().Mirror+testHome+"/.rc", "xx")
	wantContent(t, outside, "outside")
}
