package gitrepo

import (
	"bytes"
	"fmt"
	"math/rand/v2"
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
		entries, _ := ParseConfig(text)
		got := listed(entries)
		for _, version := range []string{text, FormatConfig(entries)} {
			if want := w.Bare("git config -lz -f " + w.Write("config", version)).Stdout; got != want {
				t.Errorf("%q:\n got %q\nwant %q", version, got, want)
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
		entries, _ := ParseConfig(text)
		if again, _ := ParseConfig(FormatConfig(entries)); !slices.Equal(entries, again) {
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

// TestGeneratedConfigsAgreeWithGit requires that a file which is read whole is read as git reads it.
func TestGeneratedConfigsAgreeWithGit(t *testing.T) {
	w := world.Own(t)
	w.Need("git")
	lines := []string{"[core]", "[a \"b\"]", "[A.B]", "k = v", "pager=x y", "\tflag", "k = \"q\"", "# c", ""}
	noise := []string{
		"\n", "\r", "\r\n", "\\\n", "\\", "\\\\", "\\n", "\\\"", "\"", "\"\"", "#", ";", "=", "[", "]", "[b]", " ", "\t", ".", "-", "1", "K", "\v", "\f", "\x00", "\xff", "\ufeff", "é",
	}
	random := rand.New(rand.NewPCG(1, 2))
	// Before version 2.45, git turns each blank inside a value into a space.
	spaces := strings.NewReplacer("\t", " ", "\r", " ")
	wholes := 0
	for range 2000 {
		text := "[s]\n"[:4*min(random.IntN(8), 1)]
		for range 1 + random.IntN(5) {
			text += lines[random.IntN(len(lines))] + "\n"
		}
		for range random.IntN(5) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + noise[random.IntN(len(noise))] + text[at:]
		}
		entries, whole := ParseConfig(text)
		git := w.Finish(w.Command("git", "config", "-lz", "-f", w.Write("config", text)))
		if whole && (git.Code != 0 || spaces.Replace(listed(entries)) != spaces.Replace(git.Stdout)) {
			t.Fatalf("%q:\n got %q\nfrom git %q, exit %d", text, listed(entries), git.Stdout, git.Code)
		}
		if whole {
			wholes++
		}
	}
	if wholes < 500 || wholes > 1500 {
		t.Errorf("%d of the files were whole, which tests only one side", wholes)
	}
}

// listed writes entries as git config -lz does.
func listed(entries []Entry) string {
	var out strings.Builder
	for _, e := range entries {
		if out.WriteString(e.Key()); !e.Bare {
			out.WriteString("\n" + e.Value)
		}
		out.WriteByte(0)
	}
	return out.String()
}
