package gitobject_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cordon/internal/base/gitobject"
	"cordon/test/fakehome"
)

// history commits eight versions of a file, which git packs as chains of deltas.
const history = `seq 3000 > f
for i in 1 2 3 4 5 6 7 8; do sed -i "${i}00s/.*/version $i/" f; git add f; git commit -qm $i; done`

func hashOf(t *testing.T, h *fakehome.Home, revision string) []byte {
	t.Helper()
	hash, err := hex.DecodeString(strings.TrimSpace(h.Shell("git rev-parse " + revision)))
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

func TestObjectsAreReadAsGitReadsThem(t *testing.T) {
	for name, c := range map[string]struct{ format, pack string }{
		"loose":            {"sha1", "true"},
		"deltas by offset": {"sha1", "git repack -qad"},
		"deltas by hash":   {"sha256", "git -c repack.useDeltaBaseOffset=false repack -qad"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := fakehome.New(t)
			h.Shell("git init -q --object-format=" + c.format + "; " + history + "; " + c.pack)
			for _, revision := range []string{"HEAD:f", "HEAD~3:f", "HEAD~7:f"} {
				got, err := gitobject.Read(h.Path(".git/objects"), hashOf(t, h, revision))
				if err != nil || string(got) != h.Shell("git show "+revision) {
					t.Errorf("%s has %d bytes: %v", revision, len(got), err)
				}
			}
			absent := bytes.Repeat([]byte{7}, len(hashOf(t, h, "HEAD")))
			if _, err := gitobject.Read(h.Path(".git/objects"), absent); !errors.Is(err, gitobject.ErrNotFound) {
				t.Errorf("a missing object gives %v", err)
			}
		})
	}
}

func TestALargeObjectIsRefused(t *testing.T) {
	h := fakehome.New(t)
	h.Shell("git init -q; head -c 2000000 /dev/zero > f; git add f")
	if _, err := gitobject.Read(h.Path(".git/objects"), hashOf(t, h, ":f")); err == nil {
		t.Error("it was read")
	}
}

func TestADamagedPackGivesAnErrorAndNoPanic(t *testing.T) {
	h := fakehome.New(t)
	h.Shell("git init -q; " + history + "; git repack -qad; chmod -R u+w .git")
	hash, random, failures := hashOf(t, h, "HEAD~7:f"), rand.New(rand.NewPCG(1, 2)), 0
	files, _ := filepath.Glob(h.Path(".git/objects/pack/*"))
	for _, file := range files {
		whole, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for range 200 {
			damaged := bytes.Clone(whole)
			for range 20 {
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			h.Write(file, string(damaged))
			if _, err := gitobject.Read(h.Path(".git/objects"), hash); err != nil {
				failures++
			}
		}
		h.Write(file, string(whole))
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}
