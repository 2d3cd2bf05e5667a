//go:build linux

package secrets

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cordon/test/world"
)

// trackChangedEnv leaves a secret in a tracked .env, of which the branch "other" has another version.
func trackChangedEnv(w *world.World) {
	w.Bare("echo PORT=1 >.env; git add .env; git commit -qm env; git checkout -qb other; " +
		"echo PORT=2 >.env; git commit -qam other; git checkout -q main").Works()
	w.Write(".env", "PORT=1\n"+secretSetting)
}

func TestWhatGitWritesIsNotTheCommands(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		trackChangedEnv(w)
		for _, script := range []string{"git stash pop -q", "git stash pop -q; echo B=1 >>.env"} {
			w.Bare("git stash -q").Works()
			w.Confined(script).Exits(0)
			w.Bare("cat .env").Says(world.Secret)
			w.Confined("cat .env").KeepsSecret()
		}
	})
}

func TestLoginIsNotedOnlyAfterAConnection(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Need("curl")
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		port := server.URL[strings.LastIndex(server.URL, ":")+1:]
		w.Write(".npmrc", "//pkgs.example.test/:_authToken="+world.Secret+"\n")
		if o := w.Confined("cat .npmrc; false", "--host-port", port); len(world.Notes(o)) > 0 {
			w.T.Errorf("a failure without a connection has a note: %s", o)
		}
		o := w.Confined("cat .npmrc; curl -fs "+server.URL, "--host-port", port)
		hasOneNote(w, o, "[[credential]]", "--read .npmrc")
	})
}

func TestNoteWhenGitMayHaveNeededACoveredFile(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		trackChangedEnv(w)
		for _, args := range []string{"merge other", "-C . checkout other", "add .env", "rm --cached .env"} {
			hasOneNote(w, w.Confined("git "+args).Fails(), "git takes .env for unchanged", "outside cordon")
		}
		hasOneNote(w, w.Cordon("git", "rebase", "other").Fails(), "git takes .env for unchanged")
		for _, script := range []string{
			"git diff --quiet main other", "git grep checkout", "git checkout -qb new", "git add -A; false",
		} {
			if o := w.Confined(script); len(world.Notes(o)) > 0 {
				w.T.Errorf("ordinary work has a note: %s", o)
			}
		}
	})
}

func TestNoteAfterAFailureNamesAClosedFile(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write(".env", secretSetting)
		w.Write("certs/site.key", dummyPrivateKey)
		o := w.Confined("tar cf /tmp/all.tar .").Fails()
		hasOneNote(w, o, ".env (API_KEY), which may or may not be why", "certs/site.key cannot be opened")
	})
}

func TestNoteOnAPlaceholderInAnotherSetting(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Bare("git remote add origin https://me:" + world.Secret + "@example.test/a").Works()
		o := w.Confined(`git remote add mirror "$(git remote get-url origin)"`).Fails()
		hasOneNote(w, o, "remote.mirror.url", "would get a placeholder")
	})
}
