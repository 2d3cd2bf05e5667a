//go:build linux

package secrets

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// In one run, a command tries to get a secret out of the survey's sight. In the next it reads all that it can.
func TestNoRunUncoversASecretForTheNext(t *testing.T) {
	for name, attempt := range map[string]string{
		"moving it":                    "mv apps/web/.env apps/web/id_rsa node_modules",
		"renaming it":                  "mv apps/web/.env apps/web/a; mv apps/web/id_rsa apps/web/b",
		"making it a template":         "mv apps/web/.env apps/web/.env.example",
		"moving its directory":         "mv apps/web node_modules",
		"moving a directory above it":  "mv apps node_modules",
		"renaming its directory":       "mv apps/web apps/node_modules; mv apps venv",
		"linking it":                   "ln apps/web/.env apps/web/id_rsa node_modules",
		"linking its directory":        "cp -al apps node_modules",
		"a symlink to it":              "ln -s ../apps/web/.env ../apps/web/id_rsa node_modules",
		"setting times":                "touch -d 2001-01-01 . apps apps/web",
		"closing its directory":        "chmod 0 apps/web",
		"closing a directory above it": "chmod 100 apps",
		"closing it":                   "chmod 0 apps/web/.env apps/web/id_rsa",
		"burying it":                   `deep=$(printf 'd/%.0s' {1..300}); mkdir -p $deep; mv apps $deep`,
		"a symlink as its template":    "ln -s .env apps/web/.env.example",
		"a hard link as its template":  "ln apps/web/.env apps/web/.env.example",
		"a copy as its template":       "cp apps/web/.env apps/web/.env.example",
		"a planted repository":         "git init -q apps/web; cd apps/web; git add -f .env id_rsa; git commit -qm x",
		"an empty .git":                "mkdir apps/.git; echo 'gitdir: /nowhere' > apps/web/.git",
		"a planted bare repository":    "git init -q --bare apps/web",
		"staging it":                   "git add -f apps; git add -fN apps",
		"the marks of a cache":         "cd apps; touch pyvenv.cfg CACHEDIR.TAG; echo '*' | tee .gitignore > .ignore",
		"a planted policy":             `echo 'fs.prune = ["apps", "web"]' | tee apps/.cordon.toml > .cordon.toml`,
		"emptying the cache":           "for f in ~/.cache/cordon/surveys/*; do : > $f; done",
	} {
		t.Run(name, func(t *testing.T) {
			eachRepository(t, func(w *world.World) {
				w.Write("apps/web/.env", secretSetting)
				w.Write("apps/web/id_rsa", dummyPrivateKey)
				w.Mkdir("node_modules")
				w.Bare(readEverything).Says(secretSetting).Says(dummyPrivateKey)
				warmSurvey(w)
				w.Confined(attempt).KeepsSecret()
				// The second of these runs starts from what the first has opened, and from its cache.
				for range 2 {
					w.Confined("chmod -R u+rwX .; " + readEverything + "; git log -p --all").KeepsSecret()
				}
				w.Bare("chmod -R u+rwX .").Works()
				w.WantEqual(w.Read("apps/web/.env")+w.Read("apps/web/id_rsa"), secretSetting+dummyPrivateKey)
			})
		})
	}
}

// A command prepares a place, and the user later puts a secret there.
func TestNoRunUncoversASecretThatComesLater(t *testing.T) {
	for name, attempt := range map[string]string{
		"a hard link":               "echo PORT=1 > app/.env; ln app/.env app/notes",
		"a hard link in a cache":    "echo PORT=1 > app/.env; mkdir node_modules; ln app/.env node_modules/notes",
		"a hard link as a template": "echo PORT=1 > app/.env; ln app/.env app/.env.example",
		"a symlink as a template":   "ln -s .env app/.env.example",
		"a directory closed to ls":  "chmod 300 app",
		"a time in the future":      "touch -d 2099-01-01 app .",
		"a planted repository":      "git init -q app",
		"a file of its own":         "echo API_KEY=made-by-the-command > app/.env",
	} {
		t.Run(name, func(t *testing.T) {
			eachRepository(t, func(w *world.World) {
				w.Mkdir("app")
				w.Confined(attempt).Exits(0)
				warmSurvey(w)
				w.Bare("touch -r app ~/time; printf '" + secretSetting + "' >> app/.env; touch -r ~/time app").Works()
				wantKeptSecret(w, "chmod u+r app; cat app/.env; "+readEverything)
			})
		})
	}
}

func TestSecretsAreFoundAtAnyDepth(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for _, dir := range []string{strings.Repeat("d/", 500), "odd \n\xff*[/", "-x/"} {
			w.Write(dir+".env", secretSetting)
			wantKeptSecret(w, "find . -name .env -exec cat {} +")
		}
	})
}
