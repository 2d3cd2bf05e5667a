package session

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func TestDownloadsAreCopiedUpAndMerged(t *testing.T) {
	cache := hostfs.RealPath(t.TempDir())
	must(t, os.Mkdir(cache+"/pkg", 0o700))
	must(t, os.WriteFile(cache+"/pkg/index", []byte("host"), 0o600))
	spec := newSpec(t.TempDir(), "a")
	spec.Rules = []policy.Rule{{Path: "/"}, {Path: cache, Access: policy.Cached, Downloads: true}}
	view := policy.NewView(spec)
	relocate := func(s *Session) {
		view.Relocation = *s.RelocatedDirs()
		view.Relocation.Entries = []policy.RelocatedEntry{
			{Path: cache, Kind: fs.ModeSymlink, Text: cache, Replaceable: true},
			{Path: "/etc/rc", Text: "settings"},
		}
		must(t, s.MakeRelocatedDirs(view))
	}

	runIn(t, spec, func(s *Session) {
		relocate(s)
		index := view.RelocatedPath(cache + "/pkg/index")
		s.MakeWay(view, index)
		wantContent(t, index, "host")
		must(t, os.WriteFile(index, []byte("session"), 0o600))
	})
	wantContent(t, view.RelocatedPath("/etc/rc"), "settings")
	wantContent(t, cache+"/pkg/index", "host")

	// A ctime is coarse, so the host adds its file again until the directory's has changed.
	for before := dirChangeTime(cache + "/pkg"); dirChangeTime(cache+"/pkg") == before; {
		_ = os.Remove(cache + "/pkg/new")
		must(t, os.WriteFile(cache+"/pkg/new", []byte("later"), 0o600))
	}
	runIn(t, spec, relocate)
	wantContent(t, view.RelocatedPath(cache+"/pkg/new"), "later")
	wantContent(t, view.RelocatedPath(cache+"/pkg/index"), "session")
}

func TestAShortNameAvoidsADirectoryThatOthersCanUse(t *testing.T) {
	parent := t.TempDir()
	usual := parent + "/" + linkDirName()
	must(t, os.Mkdir(usual, 0o700))
	must(t, os.Symlink("/nonexistent/tmp", usual+"/stale"))
	link, err := linkUnder(parent, "name", parent+"/tmp")
	must(t, err)
	if target, _ := os.Readlink(link); link != usual+"/name" || target != parent+"/tmp" {
		t.Errorf("%s leads to %s", link, target)
	}
	wantEntries(t, usual, "name")

	must(t, os.Chmod(usual, 0o755))
	first, err := linkUnder(parent, "name", parent+"/tmp")
	must(t, err)
	second, err := linkUnder(parent, "name", parent+"/tmp")
	must(t, err)
	if first != second || !strings.HasPrefix(filepath.Dir(first), usual+"-") {
		t.Errorf("got %s, and then %s", first, second)
	}
}
