package secretrules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/test/fakehome"
)

const (
	dummy      = "x7Qp2vLm9Zr4"
	settings   = "PORT=3000\nAPI_KEY=" + dummy + "\n"
	privateKey = "-----BEGIN PRIVATE KEY-----\n" + dummy + "\n-----END PRIVATE KEY-----\n"
)

// shown returns the masked copy that the command sees at path.
func shown(t *testing.T, h *fakehome.Home, path string) string {
	t.Helper()
	rule := h.Load().Decide(h.Path(path))
	if rule.Masking == nil {
		t.Fatalf("%s is %v by %v", path, rule.Access, rule.Origin)
	}
	return rule.Content
}

func wantOnly(t *testing.T, text, visible, hidden string) {
	t.Helper()
	if !strings.Contains(text, visible) || strings.Contains(text, hidden) {
		t.Errorf("want %q and not %q in:\n%s", visible, hidden, text)
	}
}

func TestWhatEachFileBecomes(t *testing.T) {
	h := fakehome.New(t)
	for _, name := range []string{".env", "apps/web/.env.local", "build/.env", ".env.example", "node_modules/x/.env"} {
		h.Write(name, "API_KEY="+dummy+name+"\n")
	}
	h.Write("plain/.env", "PORT=3000\n")
	h.Write("python/.env/bin/python", "")
	h.Write("deploy/id_ed25519", privateKey)
	h.Write("huge/.env", strings.Repeat("A=1\n", 300_000))
	h.Shell("mkfifo .env.pipe")

	h.Expect(policy.Replaced, ".env", "apps/web/.env.local", "build/.env")
	h.Expect(policy.Hidden, "deploy/id_ed25519", "huge/.env", ".env.pipe")
	h.Expect(policy.Writable, ".env.example", "node_modules/x/.env", "plain/.env", "python/.env")
	if unmovable := h.Load().Unmovable; !slices.Contains(unmovable, h.Path("apps")) {
		t.Errorf("apps could be moved out of sight: %q", unmovable)
	}

	h.Request.Dir = h.Path("node_modules/x")
	h.Expect(policy.Replaced, "node_modules/x/.env")
}

func TestOnlyAGrantOfTheFileItselfShowsIt(t *testing.T) {
	h := fakehome.New(t)
	h.Write("web/.env", settings)
	h.Write(".git/config", "[remote \"origin\"]\nurl = https://user:"+dummy+"@example.com/repo\n")
	h.UserPolicy("[fs]\nprotect = ['web/.env', '.git/config']\nwrite = ['web']")
	wantOnly(t, shown(t, h, "web/.env"), "PORT=3000", dummy)
	wantOnly(t, shown(t, h, ".git/config"), "example.com/repo", dummy)
	if h.Load().Decide(h.Path(".git/config")).GitConfig {
		t.Error("a config that the policy protects still takes changes")
	}
	h.Flag(config.KeyRead, "web/.env")
	h.Expect(policy.ReadOnly, "web/.env")
}

func TestKeysAreRevealedByName(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".env", settings+"APP_NAME=Wanted Shop\nAPP_TOKEN="+dummy+"\nDATABASE_URL=postgres://u:wanted@db/x\n")
	h.Write(config.ProjectFile, "[env]\npass = ['API_KEY']")
	h.UserPolicy("[env]\npass = ['APP_*', 'DATABASE_URL']")
	wantOnly(t, shown(t, h, ".env"), "APP_NAME=Wanted Shop\n", dummy)
	wantOnly(t, shown(t, h, ".env"), "u:wanted@db", dummy)
}

func TestACredentialsPlaceholderTakesItsKeysPlace(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".env", settings)
	h.Setenv("API_KEY", dummy)
	h.UserPolicy("[env]\npass = ['API_KEY']\n[[credential]]\nenv = 'API_KEY'\nfrom.env = 'API_KEY'\nhosts = ['a.example']")
	spec := h.Load()
	wantOnly(t, spec.Decide(h.Path(".env")).Content, "API_KEY="+spec.Network.Credentials[0].Placeholder, dummy)
}

func TestATemplateShowsItsValuesButCannotBeUsedToGuess(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".env", "DB_PASSWORD=changeme\nCARD_PIN=4711\nAPI_KEY="+dummy+"\n")
	h.Write(".env.example", "DB_PASSWORD=changeme\nCARD_PIN=4711\nAPI_KEY="+dummy+"\nAPI_KEY=another-guess\n")
	h.Symlink(".env.sample", ".env")
	h.Shell("ln .env .env.template")
	text := shown(t, h, ".env")
	wantOnly(t, text, "DB_PASSWORD=changeme", dummy)
	wantOnly(t, text, "CARD_PIN=", "4711")
	h.Expect(policy.Replaced, ".env.template") // It is a hard link.
}

func TestWhatGitHasStagedIsNoSecret(t *testing.T) {
	for name, setUp := range map[string]string{
		"plain":       "git add .",
		"split index": "git add .; git update-index --split-index",
		"line ends":   `echo '* text eol=crlf' > .gitattributes; git add .; rm .env; git checkout .env`,
		"packed":      "git add .; git commit -qm one; git gc -q",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := fakehome.New(t)
			h.Write(".env", "TRACKED=Kq8wZ3nB5t\n")
			h.Write("test/key.pem", privateKey)
			h.Shell("git init -q; " + setUp)
			h.Expect(policy.Writable, ".env", "test/key.pem")

			h.Shell("echo API_KEY=" + dummy + " >> .env")
			wantOnly(t, shown(t, h, ".env"), "TRACKED=Kq8wZ3nB5t", dummy)
			if checkouts := h.Load().Checkouts; len(checkouts) != 1 || !checkouts[0].TracksCovered {
				t.Errorf("the checkouts are %+v", checkouts)
			}
		})
	}
}

func TestGitIsToldToOverlookWhatIsCovered(t *testing.T) {
	h := fakehome.New(t)
	h.Write("secrets/deep/k", dummy)
	h.Shell("git init -q; git add .; echo '*.log' > .git/info/exclude")
	h.UserPolicy("[fs]\nhide = ['secrets']")
	h.Write(".gitignore", ".env\n*.env\n!kept.env\n")
	h.Write("web/.env", settings)
	h.Expect(policy.Writable, ".git/info/exclude")

	h.Write("kept.env", settings)
	h.Write("web/.env.local", settings)
	spec := h.Load()
	excludes := spec.Decide(h.Path(".git/info/exclude")).Content
	if !strings.HasPrefix(excludes, "*.log\n") || !strings.HasSuffix(excludes, "\n/kept.env\n/web/.env.local\n") {
		t.Errorf("the excludes are:\n%s", excludes)
	}
	if !slices.Equal(spec.HiddenTracked, []string{h.Path("secrets/deep/k")}) {
		t.Errorf("the tracked files in hidden directories are %q", spec.HiddenTracked)
	}
}

func TestASymlinkHidesNoSecretFromTheSurvey(t *testing.T) {
	h := fakehome.New(t)
	h.Write("node_modules/x/web/.env", settings)
	h.Write("notes.txt", settings)
	h.Symlink("web", "node_modules/x/web")
	h.Symlink(".env", "notes.txt")
	h.Expect(policy.Replaced, "node_modules/x/web/.env", "notes.txt")
	for _, link := range []string{"web", ".env"} {
		if !slices.Contains(h.Load().Unmovable, h.Path(link)) {
			t.Errorf("the symlink %s could be removed", link)
		}
	}

	h.Write("~/other/.env", settings)
	h.Symlink(".env.other", "~/other/.env")
	h.Expect(policy.Private, "~/other/.env")
}

func TestNestedRepositoriesAreCovered(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("a/.git/hooks")
	h.Write("a/.git/config", "")
	h.Write("b/.git/config", "[http]\nextraheader = Authorization: Bearer "+dummy+"\n")
	wantOnly(t, shown(t, h, "b/.git/config"), "extraheader", dummy)
	if got := h.Load().NestedGitFiles; !slices.Equal(got, []string{h.Path("a/.git/config"), h.Path("a/.git/hooks")}) {
		t.Errorf("the nested files are %q", got)
	}
}

func TestTooManySecretFilesNameTheKeyThatPrunes(t *testing.T) {
	h := fakehome.New(t)
	for i := range 1001 {
		h.Write(fmt.Sprintf("fixtures/%d.pem", i), privateKey)
	}
	h.ExpectMistake("more than 1000 secret files")
	h.Write(config.ProjectFile, "[fs]\nprune = ['fixtures']")
	h.ExpectMistake("more than 1000 secret files")
	h.TrustedPolicy("[fs]\nprune = ['fixtures']")
	h.Expect(policy.Writable, "fixtures/1.pem")
}

func TestAFileIsNotItsOwnTemplate(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".env.example", settings)
	h.Symlink(".env", ".env.example")
	wantOnly(t, shown(t, h, ".env.example"), "PORT=3000", dummy)
}

func TestSeveralEntriesInTheIndexAreNoWayToGuess(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".env", "PIN=4821\n")
	h.Shell(`git init -q; for stage in 1 2 3; do
		printf '100644 %s %s\t.env\n' "$(echo PIN=482$stage | git hash-object -w --stdin)" $stage
	done | git update-index --index-info`)
	wantOnly(t, shown(t, h, ".env"), "PIN=", "4821")
}

func TestAPlantedSymlinkHidesNeitherTheSystemNorGit(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/config", "[user]\nname = Some Body\n")
	h.Symlink("a.tfstate", "/bin/sh")
	h.Symlink(".env", ".git/config")
	h.Expect(policy.ReadOnly, hostfs.RealPath("/bin/sh"), ".git/config")
}

func TestASubmoduleOfANestedRepositoryIsMasked(t *testing.T) {
	h := fakehome.New(t)
	h.Write("in/.git/modules/lib/config", "[remote \"origin\"]\nurl = https://user:"+dummy+"@example.com/lib\n")
	wantOnly(t, shown(t, h, "in/.git/modules/lib/config"), "example.com/lib", dummy)
}

func TestACopyThatACommandHasLeftIsExcluded(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/info/exclude", "")
	h.Write(".env", settings)
	h.Write(".env.bak", shown(t, h, ".env"))
	h.Expect(policy.Writable, ".env.bak")
	wantOnly(t, h.Load().Decide(h.Path(".git/info/exclude")).Content, "\n/.env.bak\n", dummy)
}

func TestAHugeIgnoreFileIsNotReliedOn(t *testing.T) {
	h := fakehome.New(t)
	h.Write(".git/info/exclude", "")
	h.Write(".env", settings)
	h.Write(".gitignore", ".env\n"+strings.Repeat("*a*a*b\n", 100_000))
	h.Expect(policy.Replaced, ".git/info/exclude")
}

func TestASymlinkIntoGitsDirectoryHidesNoSecret(t *testing.T) {
	for _, target := range []string{".git/notes", ".git/x/config"} {
		h := fakehome.New(t)
		h.Write(target, settings)
		h.Symlink(".env", target)
		wantOnly(t, shown(t, h, target), "PORT=3000", dummy)
	}
}
