package gitfile

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

var configs = []string{
	"\ufeff[User]\r\n\tName = A  B  \r\n; comment\nflag\nempty =\n",
	"[a \"Sub \\\"x\\\\ \\y\"] k = \" q # \" r # comment\n[old.Style]k=1",
	"[a]\nk = one \\\n two\\t\\n\\\"\\\\\\b\nlast = end\\",
	"[includeIf \"gitdir:~/a b/\"]\npath = \"\"x\n",
	"[a]\nk = 1\nbad = \"open\nafter = 1\n",
	"[a]\nk = 1\n1bad = 1\n",
	"[a]\nk = 1\n[b\"c\"]\nk = 2\n",
	"[a]\nk = 1\nbad = \\q\n",
}

func TestConfigAgreesWithGit(t *testing.T) {
	w := world.Own(t)
	w.Need("git")
	for _, text := range configs {
		entries := ParseConfig(text)
		var got strings.Builder
		for _, e := range entries {
			if got.WriteString(e.Key()); !e.Bare {
				got.WriteString("\n" + e.Value)
			}
			got.WriteByte(0)
		}
		for _, version := range []string{text, FormatConfig(entries)} {
			if want := w.Bare("git config -lz -f " + w.Write("config", version)).Stdout; got.String() != want {
				t.Errorf("%q:\n got %q\nwant %q", version, got.String(), want)
			}
		}
	}
}

func FuzzConfigSurvivesRewriting(f *testing.F) {
	for _, text := range configs {
		f.Add(text)
	}
	f.Add("before = any section\n[.old]\nk")
	f.Fuzz(func(t *testing.T, text string) {
		entries := ParseConfig(text)
		if again := ParseConfig(FormatConfig(entries)); !slices.Equal(entries, again) {
			t.Errorf("%#v became %#v", entries, again)
		}
	})
}

func TestIndex(t *testing.T) {
	for _, setup := range []string{"git init -q", "git init -q && git config index.version 4", "git init -q --object-format=sha256"} {
		w := world.Own(t)
		w.Need("git")
		names := []string{".env", strings.Repeat("long/", 60) + "name", "m/.env", "z"}
		for length := range 9 {
			names = append(names, "a"+strings.Repeat("b", length))
		}
		for i, name := range names {
			w.Write(name, fmt.Sprint(i))
		}
		w.Bare(setup + " && git add . && git update-index --skip-worktree ab").Works()
		index, err := os.ReadFile(w.Path(".git/index"))
		w.Check(err)
		for i, name := range names {
			in := bytes.NewReader(index)
			if IndexState(in, name, fmt.Sprint(i)) != Same || IndexState(in, name, "other") != Modified || IndexState(in, name+"x", fmt.Sprint(i)) != Untracked {
				t.Errorf("%s: wrong answer for %s", setup, name)
			}
		}
		// A damaged index may say anything but yes to other content.
		for at := range index {
			damaged := slices.Clone(index)
			damaged[at] ^= 0xff
			if IndexState(bytes.NewReader(damaged), "z", "other") == Same || IndexState(bytes.NewReader(index[:at]), "z", "other") == Same {
				t.Errorf("%s: damage at %d goes unseen", setup, at)
			}
		}
	}
}
