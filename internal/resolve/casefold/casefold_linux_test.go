package casefold

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// The black-box tests run cordon on a file system that really ignores case.

func TestTwoFilesThatDifferInCaseAreNoSignOfFolding(t *testing.T) {
	dir := hostfs.RealPath(t.TempDir())
	for _, name := range []string{".env", ".ENV", "empty/1"} {
		if err := hostfs.Replace(dir+"/"+name, nil); err != nil {
			t.Fatal(err)
		}
	}
	spec := &policy.Spec{Rules: []policy.Rule{
		policy.DefaultRule,
		{Path: dir, Access: policy.Writable, IsDir: true},
		{Path: dir + "/.env", Access: policy.Hidden},
		{Path: dir + "/empty", Access: policy.Writable, IsDir: true},
	}}
	if undecided, err := Check(spec, hostfs.NewResolver(0)); err != nil || len(undecided) > 0 {
		t.Errorf("got %q and %v", undecided, err)
	}
}

func TestANameThatIsFoundButNotListedIsASignOfFolding(t *testing.T) {
	dir := t.TempDir()
	if err := hostfs.Replace(dir+"/.ENV", nil); err != nil {
		t.Fatal(err)
	}
	if ignores, err := findsOtherSpelling(dir, ".env"); !ignores || err != nil {
		t.Errorf("got %t and %v", ignores, err)
	}
}

func TestTheProbeLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if ignores, err := probeWithFile(dir); ignores || err != nil {
		t.Errorf("got %t and %v", ignores, err)
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil {
		t.Errorf("it left %v (%v)", entries, err)
	}
}

func TestOnlyAMissingPermissionIsTolerated(t *testing.T) {
	if err := refusal("/a", false, fs.ErrPermission); err != nil {
		t.Error(err)
	}
	if err := refusal("/a", false, fs.ErrInvalid); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	if err := refusal("/a", true, fs.ErrPermission); err == nil || !strings.Contains(err.Error(), "ignores case") {
		t.Errorf("got %v", err)
	}
}
