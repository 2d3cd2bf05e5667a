package config

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"cordon/internal/base/policy"
)

// newHost returns a host in the empty directory "project" of a made-up home.
func newHost(t *testing.T) *Host {
	t.Helper()
	home := t.TempDir()
	project := filepath.Join(home, "project")
	check(t, os.Mkdir(project, 0o700))
	host, err := NewHost(project, []string{"HOME=" + home})
	check(t, err)
	return host
}

// restarted returns the host as a later cordon would see it. A Host remembers the paths that it has looked up.
func restarted(t *testing.T, old *Host) *Host {
	t.Helper()
	host, err := NewHost(old.Dir, []string{"HOME=" + old.Home})
	check(t, err)
	return host
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func layerOf(t *testing.T, text string, narrowsOnly bool) *Layer {
	t.Helper()
	doc, err := Parse("p.toml", text)
	check(t, err)
	return &Layer{Document: doc, NarrowsOnly: narrowsOnly}
}

func merge(t *testing.T, layers ...*Layer) *Merged {
	t.Helper()
	merged, err := Merge(new(policy.Spec), layers)
	check(t, err)
	return merged
}

func asMistake(t *testing.T, err error) *policy.Error {
	t.Helper()
	mistake, ok := errors.AsType[*policy.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *policy.Error", err)
	}
	return mistake
}
