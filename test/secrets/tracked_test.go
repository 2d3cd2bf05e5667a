//go:build linux

package secrets

import (
	"testing"

	"cordon/test/world"
)

const committedSettings = "API_KEY=committed-4c5d6e7f\nSERVICE_URL=https://api.example.com/v1\n"

// indexForms has scripts that give git's index or objects another form.
var indexForms = map[string]string{
	"plain":     "true",
	"split":     "git update-index --split-index",
	"version 4": "git update-index --index-version 4",
	"packed":    "git gc -q --prune=now",
	// The tracked version becomes a delta against a later, longer one.
	"packed as a delta": `git switch -qc other; seq 99 >> web/.env; git commit -qam more; git switch -q main
		git repack -qadf`,
	"CRLF by config":     "git config core.autocrlf true; rm -r web; git checkout -q .",
	"CRLF by attributes": "echo '* text eol=crlf' > .gitattributes; rm -r web; git checkout -q .",
}

func eachIndexForm(t *testing.T, test func(w *world.World)) {
	t.Helper()
	for name, script := range indexForms {
		t.Run(name, func(t *testing.T) {
			eachRepository(t, func(w *world.World) {
				w.Write("web/.env", committedSettings)
				w.Write("web/fixture.pem", "-----BEGIN PRIVATE KEY-----\nfixture\n-----END PRIVATE KEY-----\n")
				w.Bare("set -e; git add .; git commit -qm settings\n" + script).Exits(0)
				test(w)
			})
		})
	}
}

func TestWhatGitHasStaysVisibleAndWritable(t *testing.T) {
	eachIndexForm(t, func(w *world.World) {
		w.Confined("cat web/.env web/fixture.pem; git status --porcelain web").
			Prints(w.Read("web/.env") + w.Read("web/fixture.pem"))
		w.Confined("echo PORT=1 >> web/.env").Works()
	})
}

func TestAChangedFileShowsOnlyItsTrackedValues(t *testing.T) {
	eachIndexForm(t, func(w *world.World) {
		w.Bare("sed -i s/committed-4c5d6e7f/" + world.Secret + "/ web/.env; sed -i s/fixture/" + world.Secret +
			"/ web/fixture.pem").Works()
		w.Confined("cat web/.env").Works().Says("SERVICE_URL=https://api.example.com/v1").Says(placeholderMark)
		for _, script := range []string{"cat web/.env", "cat web/fixture.pem", "git diff"} {
			wantKeptSecret(w, script)
		}
	})
}

func TestATrackedValueShowsOnlyUnderItsOwnKey(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write(".env", "OTHER="+world.Secret+"\n")
		w.Bare("git add .env; git commit -qm settings").Works()
		w.Write(".env", secretSetting)
		wantKeptSecret(w, "cat .env")
	})
}
