package gitrepo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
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
	for _, text := range configs {
		entries, _ := ParseConfig(text)
		got := listed(entries)
		dir := makeFiles(t, map[string]string{"original": text, "rewritten": FormatConfig(entries)})
		for _, file := range []string{"original", "rewritten"} {
			// git fails at a bad line, after it has listed the entries before that.
			if want, _ := runGit(t, dir, "config", "-lz", "-f", file); got != want {
				t.Errorf("%q, %s:\n got %q\nwant %q", text, file, got, want)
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

// randomConfig returns a few valid lines, with up to four pieces of syntax inserted anywhere.
func randomConfig(random *rand.Rand) string {
	lines := []string{"[core]", "[a \"b\"]", "[A.B]", "k = v", "pager=x y", "\tflag", "k = \"q\"", "# c", ""}
	noise := []string{
		"\n", "\r", "\r\n", "\\\n", "\\", "\\\\", "\\n", "\\\"", "\"", "\"\"", "#", ";", "=", "[", "]", "[b]",
		" ", "\t", ".", "-", "1", "K", "\v", "\f", "\x00", "\xff", "\ufeff", "é",
	}
	text := ""
	if random.IntN(8) > 0 {
		text = "[s]\n"
	}
	for range 1 + random.IntN(5) {
		text += lines[random.IntN(len(lines))] + "\n"
	}
	for range random.IntN(5) {
		at := random.IntN(len(text) + 1)
		text = text[:at] + noise[random.IntN(len(noise))] + text[at:]
	}
	return text
}

// TestGeneratedConfigsAgreeWithGit requires that git accepts each file that ParseConfig calls exact, and reads the
// same entries from it. One file includes all the others, so that a single run of git lists them.
func TestGeneratedConfigsAgreeWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	files := map[string]string{}
	var includes strings.Builder
	for i := range 2000 {
		text := randomConfig(random)
		if _, isExact := ParseConfig(text); isExact {
			files[strconv.Itoa(i)] = text
			fmt.Fprintf(&includes, "[include]\npath = %d\n", i)
		}
	}
	count := len(files)
	if count < 500 || count > 1500 {
		t.Errorf("%d of the files were exact, which tests only one side", count)
	}
	files["all"] = includes.String()
	output := mustRunGit(t, makeFiles(t, files), "config", "-lz", "--includes", "-f", "./all")

	// git lists each include.path, followed by the entries of that file.
	listings := strings.Split(output, "include.path\n")[1:]
	if len(listings) != count {
		t.Fatalf("git has listed %d of %d files", len(listings), count)
	}
	// Before version 2.45, git turns each blank inside a value into a space.
	spaces := strings.NewReplacer("\t", " ", "\r", " ")
	for _, listing := range listings {
		name, want, _ := strings.Cut(listing, "\x00")
		entries, _ := ParseConfig(files[name])
		if got := listed(entries); spaces.Replace(got) != spaces.Replace(want) {
			t.Errorf("%q:\n got %q\nwant %q", files[name], got, want)
		}
	}
}

// listed writes entries as git config -lz does.
func listed(entries []Entry) string {
	var out strings.Builder
	for _, e := range entries {
		out.WriteString(e.Key())
		if !e.Bare {
			out.WriteString("\n" + e.Value)
		}
		out.WriteByte(0)
	}
	return out.String()
}
