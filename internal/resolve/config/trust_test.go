package config

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

// ownLayer returns the layer of the .cordon.toml in the host's directory, as a run in workspace would get it.
func ownLayer(t *testing.T, host *Host, workspace string) *Layer {
	t.Helper()
	layers, err := host.ReadLayers(Sources{Workspace: workspace, Base: workspace, Enclosing: []string{host.Dir}})
	check(t, err)
	return layers[len(layers)-2] // The last layer is the flags.
}

// trustedProject returns a host whose project has a trusted policy that extends base.toml.
func trustedProject(t *testing.T) *Host {
	t.Helper()
	host := newHost(t)
	writeFile(t, host.Dir+"/"+ProjectFile, "extends = 'base.toml'\nfs.write = '~/out'")
	writeFile(t, host.Dir+"/base.toml", "fs.hide = 'a'")
	_, _, err := host.Trust(host.Dir, host.Dir)
	check(t, err)
	return restarted(t, host)
}

func TestTrustTurnsTheIgnoredKeysOn(t *testing.T) {
	host := newHost(t)
	writeFile(t, host.Dir+"/"+ProjectFile, "[fs]\nwrite = '~/out'\nhide = 'a'\n[net]\nallow = 'a.example'")
	before := ownLayer(t, host, host.Dir)
	notes := host.NotesOnIgnored([]*Layer{before}, host.Dir)
	const want = "not trusted, so it only narrows (ignored: fs.write, net.allow)"
	if len(notes) != 1 || !strings.Contains(notes[0], want) {
		t.Errorf("the notes are %q", notes)
	}

	name, granted, err := host.Trust(host.Dir, host.Dir)
	check(t, err)
	if name != "~/project/.cordon.toml" || len(granted) != 2 || granted[0].Value != "~/out" {
		t.Errorf("trusted %s for %+v", name, granted)
	}
	if after := ownLayer(t, restarted(t, host), host.Dir); after.IsUntrusted() || len(after.Entries(KeyWrite)) != 1 {
		t.Errorf("the layer is %+v", after)
	}
}

func TestChangingAnyFileOfTheChainEndsTheTrust(t *testing.T) {
	for _, file := range []string{ProjectFile, "base.toml"} {
		host := trustedProject(t)
		if ownLayer(t, host, host.Dir).NarrowsOnly {
			t.Fatal("it was never trusted")
		}
		text, err := os.ReadFile(host.Dir + "/" + file)
		check(t, err)
		writeFile(t, host.Dir+"/"+file, string(text)+"\n# a comment")
		if !ownLayer(t, restarted(t, host), host.Dir).NarrowsOnly {
			t.Errorf("it is still trusted after a change to %s", file)
		}
	}
}

func TestTrustDoesNotReachIntoANestedWorkspace(t *testing.T) {
	host := trustedProject(t)
	if layer := ownLayer(t, host, host.Dir+"/nested"); !layer.NarrowsOnly || layer.IsUntrusted() {
		t.Errorf("the layer is %+v", layer)
	}
}

func TestADamagedTrustRecordIsAnError(t *testing.T) {
	host := trustedProject(t)
	writeFile(t, host.pinPath(host.Dir), "{")
	_, err := host.ReadLayers(Sources{Workspace: host.Dir, Enclosing: []string{host.Dir}})
	if got := asMistake(t, err); got.Hint != "run cordon trust again" {
		t.Errorf("got %+v", got)
	}
}

func TestASnapshotOutlastsChangesToTheFiles(t *testing.T) {
	host := trustedProject(t)
	snapshot := NewSnapshot()
	host.Snapshot = snapshot
	ownLayer(t, host, host.Dir)
	snapshot.Taken = true

	writeFile(t, host.Dir+"/"+ProjectFile, "fs.write = '/'")
	host = restarted(t, host)
	host.Snapshot = snapshot
	if got := ownLayer(t, host, host.Dir).Entries(KeyWrite); len(got) != 1 || got[0].Value != "~/out" {
		t.Errorf("fs.write is %+v", got)
	}
}

func TestAProjectCannotHaveAnotherFileQuoted(t *testing.T) {
	host := newHost(t)
	writeFile(t, host.Home+"/credentials", "dummy_secret = 1")
	writeFile(t, host.Dir+"/"+ProjectFile, "extends = '~/credentials'")
	_, err := host.ReadProjectChain(host.Dir)
	if got := asMistake(t, err); got.Cause != "not a valid policy" {
		t.Errorf("got %+v", got)
	}
}

func TestBrokenChains(t *testing.T) {
	for extends, want := range map[string]string{
		ProjectFile: "extends forms a cycle",
		"absent":    "it does not exist",
		".":         "cannot read the policy",
	} {
		host := newHost(t)
		writeFile(t, host.Dir+"/"+ProjectFile, "extends = '"+extends+"'")
		if _, err := host.ReadProjectChain(host.Dir); !strings.Contains(asMistake(t, err).Cause, want) {
			t.Errorf("%s: got %v", extends, err)
		}
	}
}

func TestLayersGoFromTheUserToTheFlags(t *testing.T) {
	host := trustedProject(t)
	writeFile(t, host.ConfigDir+"/policy.toml", "")
	layers, err := host.ReadLayers(Sources{Workspace: host.Dir, Enclosing: []string{host.Dir}, Policy: "readonly"})
	check(t, err)
	var got []string
	for _, l := range layers {
		got = append(got, l.Source)
	}
	want := []string{
		"~/.config/cordon/policy.toml", "~/project/base.toml", "~/project/.cordon.toml",
		policy.BuiltinFileOrigin("readonly.toml").Source, "flags",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyATrustedMatchingApprovalGrants(t *testing.T) {
	const text = "[[approval]]\ncommand = 'git push *'\ngrant.net.allow = 'git.example:22'"
	for _, c := range []struct {
		command     string
		narrowsOnly bool
		hosts       int
	}{{"git push origin", false, 1}, {"git fetch origin", false, 0}, {"git push origin", true, 0}} {
		layers := []*Layer{layerOf(t, text, c.narrowsOnly), layerOf(t, "", false)}
		layers, granted := newHost(t).WithApproval(layers, strings.Fields(c.command), "")
		m := merge(t, layers...)
		if len(m.Network.Allow) != c.hosts || len(granted.Settings) != c.hosts || !m.Ephemeral {
			t.Errorf("%+v: got %+v and %+v", c, m.Network.Allow, granted)
		}
	}
}
