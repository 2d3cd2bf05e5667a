package loader_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
	"cordon/test/fakehome"
)

// homeThatNeedsWrites returns a home in which a run has to make every kind of change, other than storing a listing.
func homeThatNeedsWrites(t *testing.T) *fakehome.Home {
	t.Helper()
	h := fakehome.New(t)
	h.Write("~/unmarked/named.toml", "[fs]\nwrite = ['~/.config']")
	h.Mkdir("~/.config")
	h.Request.Dir = h.Path("~/unmarked")
	h.Request.Policy = "named.toml"
	agent, err := loader.ReadAgent("claude", h.Request.Environ)
	if err != nil {
		t.Fatal(err)
	}
	agent.Start, agent.Tables = h.Request.Dir, []string{loader.TableWhole}
	h.Request.Agent = agent
	return h
}

func TestLoadWritesNothing(t *testing.T) {
	h := homeThatNeedsWrites(t)
	before := h.State()
	h.Load()
	if _, err := loader.Sketch(h.Request); err != nil {
		t.Fatal(err)
	}
	if after := h.State(); !maps.Equal(before, after) {
		t.Errorf("the home was %v, and is %v", before, after)
	}
}

func TestLoadForRunWritesWhatLoadAssumes(t *testing.T) {
	h := homeThatNeedsWrites(t)
	assumed, actual := h.Load(), h.LoadForRun()
	if !slices.Equal(assumed.Rules, actual.Rules) || !slices.Equal(assumed.Absent, actual.Absent) {
		t.Errorf("Load has the rules\n%v\nand LoadForRun\n%v", assumed.Rules, actual.Rules)
	}
	written := h.State()
	for _, path := range []string{
		"~/.config/cordon", "~/.claude", "~/.local/state/cordon/named-policies", "~/.local/state/cordon/workspaces",
	} {
		if written[h.Path(path)] == "" {
			t.Errorf("%s is missing", path)
		}
	}
	h.LoadForRun()
	if !maps.Equal(written, h.State()) {
		t.Error("the second run has written again")
	}
}

func TestOnlyARunFillsTheCaches(t *testing.T) {
	h := fakehome.New(t)
	h.UserPolicy("[fs]\nhide = ['*.vault']")
	for i := range 501 {
		h.Write(strconv.Itoa(i), "")
	}
	time.Sleep(100 * time.Millisecond) // A directory that has only just changed is not cached.
	h.Load()
	if hostfs.Exists(h.Path("~/.cache/cordon")) {
		t.Error("Load has filled a cache")
	}
	h.LoadForRun()
	for _, cache := range []string{"listings", "surveys"} {
		if !hostfs.Exists(h.Path("~/.cache/cordon/" + cache)) {
			t.Errorf("LoadForRun has stored no %s", cache)
		}
	}
}

func TestANamedPolicyStaysProtectedInLaterRuns(t *testing.T) {
	h := fakehome.New(t)
	h.Write("ci.toml", "")
	h.Expect(policy.Writable, "ci.toml")
	h.Request.Policy = "ci.toml"
	h.LoadForRun()
	h.Request.Policy = ""
	h.Expect(policy.ReadOnly, "ci.toml")
}

func TestARunFailsIfACommandCouldCreateCordonsDirectory(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/.cache", "The command could replace this file by a directory.")
	h.Flag(config.KeyWrite, "~")
	_, err := loader.LoadForRun(h.Request)
	if err == nil || !strings.Contains(err.Error(), "cannot keep ~/.cache/cordon from the command") {
		t.Errorf("the error is %v", err)
	}
}
