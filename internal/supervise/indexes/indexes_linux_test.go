package indexes

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const realText, maskedText = "KEY=real\n", "KEY=masked\n"

// A fixture is a checkout in which .env is covered. It plays the view too, in which a mount lasts as long as its file.
type fixture struct {
	*testing.T
	checkout  *Checkout
	mounted   policy.Rule
	mountedOn hostfs.Version
	// wasLocked is set if git's lock existed at the last mount.
	wasLocked bool
}

// newFixture takes what the host's index stages, as texts by their names.
func newFixture(t *testing.T, staged map[string]string) *fixture {
	t.Helper()
	f, dir := &fixture{T: t}, hostfs.RealPath(t.TempDir())
	f.must(os.Mkdir(dir+"/.git", 0o755))
	f.must(os.WriteFile(dir+"/.env", []byte(realText), 0o600))
	f.must(os.WriteFile(dir+"/.git/index", encode(staged), 0o644))
	f.checkout = New(policy.Checkout{Path: dir, GitDir: dir + "/.git", Covered: []string{".env", "gone"}}, f)
	f.checkout.Refresh()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) IsMountPoint(path string) bool {
	version, err := hostfs.VersionAt(path)
	return err == nil && version == f.mountedOn
}

func (f *fixture) Mount(rule policy.Rule) (err error) {
	f.mounted, f.wasLocked = rule, hostfs.Exists(rule.Path+".lock")
	f.mountedOn, err = hostfs.VersionAt(rule.Path)
	return err
}

var lockTime = time.Unix(1_700_000_000, 0)

func (f *fixture) commit(content []byte) (isDone bool, err error) {
	f.Helper()
	lock := f.checkout.IndexPath() + ".lock"
	f.must(os.WriteFile(lock, content, 0o644))
	f.must(os.Chtimes(lock, lockTime, lockTime))
	return f.checkout.Commit(lock, func(name string) (policy.Rule, bool) {
		return policy.Rule{}, name == gitindex.ObjectNames(maskedText)[0]
	})
}

// encode returns an index of version 2.
func encode(staged map[string]string) []byte {
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(staged)))
	for _, name := range slices.Sorted(maps.Keys(staged)) {
		entry := make([]byte, 40)
		binary.BigEndian.PutUint32(entry[24:], 0o100644)
		entry, _ = hex.AppendDecode(entry, []byte(gitindex.ObjectNames(staged[name])[0]))
		entry = append(binary.BigEndian.AppendUint16(entry, uint16(len(name))), name...)
		index = slices.Concat(index, entry, make([]byte, 8-len(entry)%8))
	}
	sum := sha1.Sum(index)
	return append(index, sum[:]...)
}

func TestTheHostGetsTheIndexWithoutTheBit(t *testing.T) {
	f := newFixture(t, map[string]string{".env": "old", "file": "one"})
	path := f.checkout.IndexPath()
	covered := []byte(f.mounted.Content)
	isDone, err := f.commit(covered)
	f.must(err)
	if !isDone || !f.IsMountPoint(path) || !f.wasLocked || hostfs.Exists(path+".lock") {
		t.Errorf("done %v, covered %v, under the lock %v", isDone, f.IsMountPoint(path), f.wasLocked)
	}
	if f.mountedOn.Modified != lockTime.UnixNano() || f.mounted.Masking.Source.Modified != lockTime.UnixNano() {
		t.Error("the index or its copy lacks the lock file's mtime")
	}
	onHost, err := gitindex.Find(f.checkout.GitDir, []string{".env"})
	f.must(err)
	f.must(os.WriteFile(path+".shown", covered, 0o600))
	shown, err := gitindex.FindIn(path+".shown", f.checkout.GitDir, []string{".env"})
	f.must(err)
	if onHost[0].SkipsWorktree || !shown[0].SkipsWorktree {
		t.Errorf("the host has %+v, and the command %+v", onHost, shown)
	}
}

func TestAnIndexWithNoCoveredEntryIsLeftToTheKernel(t *testing.T) {
	f := newFixture(t, map[string]string{"file": "one"})
	if isDone, err := f.commit(encode(map[string]string{"file": "two"})); isDone || err != nil || f.mounted.Path != "" {
		t.Errorf("got %v, %v, and a mount on %q", isDone, err, f.mounted.Path)
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t, map[string]string{".env": "old"})
	if _, err := f.commit(encode(map[string]string{".env": maskedText})); !errors.As(err, new(*MaskedError)) {
		t.Errorf("a masked copy: %v", err)
	}
	if _, err := f.commit([]byte("junk")); !errors.Is(err, ErrUnchecked) {
		t.Errorf("junk: %v", err)
	}
	onHost, err := os.ReadFile(f.checkout.IndexPath())
	if err != nil || !bytes.Equal(onHost, encode(map[string]string{".env": "old"})) {
		t.Errorf("the host's index has changed: %v", err)
	}
}

func TestWhichEntriesMayBeAdded(t *testing.T) {
	env := func(text string) []byte { return encode(map[string]string{".env": text}) }
	for name, c := range map[string]struct {
		staged    map[string]string
		commits   [][]byte
		isRefused bool
	}{
		"another text":            {nil, [][]byte{env("other")}, true},
		"the real text":           {nil, [][]byte{env(realText)}, false},
		"a second guess":          {nil, [][]byte{env("other"), env(realText)}, true},
		"one that the host lacks": {nil, [][]byte{encode(map[string]string{"gone/file": "x"})}, false},
		"one that was tracked":    {map[string]string{".env": "old"}, [][]byte{encode(nil), env("old")}, false},
	} {
		f := newFixture(t, c.staged)
		var err error
		for _, content := range c.commits {
			_, err = f.commit(content)
		}
		if _, isRefused := errors.AsType[*UntrackedError](err); isRefused != c.isRefused || !isRefused && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
