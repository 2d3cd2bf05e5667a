package broker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAValueIsFetchedAgainOnlyWhenItIsDue(t *testing.T) {
	path := filepath.Join(hostfs.RealPath(t.TempDir()), "token")
	synctest.Test(t, func(t *testing.T) {
		s := &secret{Credential: policy.Credential{From: policy.SecretSource{File: path}, TTL: time.Minute}}
		var announced []string
		want := func(value string) {
			t.Helper()
			got, err := s.get(t.Context(), func(fetched string) { announced = append(announced, fetched) })
			if got != value || (err != nil) != (value == "") {
				t.Errorf("got %q (%v), want %q", got, err, value)
			}
		}
		want("") // The file is missing.
		writeFile(t, path, "\ufeff first\n")
		want("")
		time.Sleep(2 * retryAfter)
		want("first")
		writeFile(t, path, "second")
		want("first")
		time.Sleep(time.Minute)
		want("second")
		if !slices.Equal(announced, []string{"first", "second"}) {
			t.Errorf("the values to scrub are %q", announced)
		}
	})
}

func TestUnfitValuesAreErrors(t *testing.T) {
	for _, value := range []string{" \n", "a\r\nX-Injected: b", strings.Repeat("x", maxValueSize+1)} {
		if _, err := fetch(t.Context(), policy.SecretSource{Variable: "TOKEN", Value: value}); err == nil {
			t.Errorf("%.30q was accepted", value)
		}
	}
}

func TestAFileThatHasBecomeASymlinkIsNotRead(t *testing.T) {
	dir := hostfs.RealPath(t.TempDir())
	writeFile(t, dir+"/other", "another secret")
	if err := os.Symlink("other", dir+"/token"); err != nil {
		t.Fatal(err)
	}
	if value, err := fetch(t.Context(), policy.SecretSource{File: dir + "/token"}); err == nil {
		t.Errorf("read %q through the symlink", value)
	}
}
