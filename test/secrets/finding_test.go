//go:build linux

package secrets

import (
	"fmt"
	"strings"
	"testing"

	"cordon/test/world"
)

// filesWithKeys has a sample of each kind of file of settings, with %s for its secret. Each has the word "key", in
// some case, outside that.
var filesWithKeys = map[string]string{
	".env": "API_KEY=%s\n", ".env.local": "API_KEY=%s\n", ".env.production.local": "API_KEY=%s\n",
	".env-prod": "API_KEY=%s\n", "prod.env": "API_KEY=%s\n", ".env~": "API_KEY=%s\n", ".env.bak": "API_KEY=%s\n",
	"#.env#": "API_KEY=%s\n", ".env copy": "API_KEY=%s\n", ".dev.vars": "API_KEY=%s\n",
	".envrc":                "export API_KEY='%s'\n",
	".npmrc":                "key=%s\n//packages.example.com/:_authToken=%[1]s\n",
	".pypirc":               "[keyed]\nusername = __token__\npassword = %s\n",
	".netrc":                "machine keys.example.com login dev password %s\n",
	".git-credentials":      "https://dev:%s@keys.example.com\n",
	"terraform.tfvars":      "api_key = \"%s\"\n",
	"prod.auto.tfvars.json": `{"api_key": "%s"}`,
}

// filesWithoutKeys has a sample of each kind of file that is secret as a whole.
var filesWithoutKeys = map[string]string{
	"id_ed25519": dummyPrivateKey, "server.key": dummyPrivateKey, "tls.pem": dummyPrivateKey,
	"client.p12":               "\x30\x82\x00" + world.Secret,
	".env.swp":                 "b0VIM 9.0\x00" + secretSetting,
	"service-account.json":     `{"type": "service_account", "private_key": "` + world.Secret + `"}`,
	"terraform.tfstate":        `{"outputs": {"a": {"value": "` + world.Secret + `"}}}`,
	"terraform.tfstate.backup": `{"outputs": {"a": {"value": "` + world.Secret + `"}}}`,
}

func TestEachKindOfSettingsKeepsItsKeysOnly(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for name, text := range filesWithKeys {
			w.Write(name, fmt.Sprintf(text, world.Secret))
			w.Write("apps/web/"+name, fmt.Sprintf(text, world.Secret))
		}
		for name := range filesWithKeys {
			script := fmt.Sprintf("cat './%s' 'apps/web/%[1]s'", name)
			w.Bare(script).Says(world.Secret)
			seen := w.Confined(script).Works().KeepsSecret().Says(placeholderMark)
			if !strings.Contains(strings.ToLower(seen.Stdout), "key") && name != ".git-credentials" {
				w.T.Errorf("want the keys from %v", seen)
			}
		}
	})
}

func TestFilesWithoutKeysFailToOpen(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for name, text := range filesWithoutKeys {
			w.Write("deploy/"+name, text)
		}
		for name := range filesWithoutKeys {
			w.Bare("cat deploy/" + name).Says(world.Secret)
			w.Confined("cat deploy/" + name).Fails().KeepsSecret().Says("Permission denied")
			w.Confined("chmod 644 deploy/" + name + "; cat deploy/" + name).Fails().KeepsSecret()
		}
	})
}

func TestFilesWithNothingToHideAreOrdinary(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for name, text := range map[string]string{
			"web/.env":         "PORT=3000\nNODE_ENV=development\n",
			"web/.env.example": "API_KEY=put-your-key-here\n",
			"web/.npmrc":       "save-exact=true\n",
			"web/ca.pem":       "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
			"web/id_rsa.pub":   "ssh-rsa AAAA dev\n",
			"web/key.json":     `{"name": "C major"}`,
		} {
			w.Write(name, text)
			w.Confined(fmt.Sprintf("cat %s && echo >> %[1]s && mv %[1]s moved && rm -r web", name)).Prints(text)
		}
	})
}

func TestCredentialsInARepositorysConfig(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		remote := "git remote add origin https://dev:" + world.Secret + "@git.example.com/a.git"
		w.Bare(remote + " && git init -q libs/inner && cd libs/inner && " + remote).Works()
		for _, dir := range []string{".", "libs/inner"} {
			wantKeptSecret(w, "cd "+dir+"; git remote -v; cat .git/config")
			w.Confined("git -C " + dir + " remote -v").Works().Says("git.example.com/a.git")
		}
	})
}

func TestIgnoredDirectoriesAreSearched(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write(".gitignore", "/local\n")
		w.Write("local/a/b/.env", secretSetting)
		wantKeptSecret(w, readEverything)
	})
}

func TestDependenciesAreLeftOut(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("node_modules/pkg/test/fixture.pem", dummyPrivateKey)
		w.Confined("cat node_modules/pkg/test/fixture.pem && rm -r node_modules").Prints(dummyPrivateKey)

		// People do keep secrets at the top of a build directory, and where they start a command.
		w.Write("dist/.env", secretSetting)
		wantKeptSecret(w, "cat dist/.env")
		w.Write("vendor/app/.env", secretSetting)
		w.Dir = w.Path("vendor/app")
		wantKeptSecret(w, "cat .env")
	})
}

func TestWhatChangesAfterASurveyIsFound(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("apps/web/.env", "PORT=3000\n")
		w.Write("apps/api/notes", secretSetting)
		for _, change := range []struct{ script, file string }{
			{"cp apps/api/notes apps/web/.env.local", "apps/web/.env.local"},
			{"cat apps/api/notes >> apps/web/.env", "apps/web/.env"},
			{"mkdir -p apps/api/x/y; cp apps/api/notes apps/api/x/y/.env", "apps/api/x/y/.env"},
			{"mv apps/api/x apps/web/z", "apps/web/z/y/.env"},
			{"touch -r apps/api ~/time; mv apps/api/notes apps/api/.env; touch -r ~/time apps/api", "apps/api/.env"},
		} {
			warmSurvey(w)
			w.Bare(change.script).Works()
			wantKeptSecret(w, "cat "+change.file)
		}
	})
}

func TestADamagedCacheHidesNoSecret(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("apps/web/.env", secretSetting)
		for _, damage := range []string{"truncate -s -5", "truncate -s 0", "sed -i s/env/xyz/", "rm"} {
			warmSurvey(w)
			w.Bare(damage + " ~/.cache/cordon/surveys/*").Works()
			wantKeptSecret(w, readEverything)
		}
	})
}

func TestSecretsInDirectoriesOnPATH(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("~/tools/greet", "#!/bin/sh\necho hello\n")
		w.Setenv("PATH", w.Getenv("PATH")+":"+w.Path("~/tools"))
		w.Cordon("greet").Prints("hello\n")
		for name, text := range map[string]string{
			".env": secretSetting, "deploy/.env": secretSetting, "deploy/id_rsa": dummyPrivateKey,
		} {
			wantKeptSecret(w, "cat "+w.Write("~/tools/"+name, text))
		}
	})
}

func TestNestedAgentSettingsAreProtected(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		files := []string{"apps/web/.claude/settings.json", "apps/web/.mcp.json", "apps/api/.cordon.toml"}
		for _, name := range files {
			w.Write(name, "\n")
		}
		w.Bare("git init -q libs/inner").Works()
		for _, name := range append(files, "libs/inner/.git/config", "libs/inner/.git/hooks/pre-commit") {
			w.Confined("echo '[core] pager = planted' >> " + name).Says("cordon: note: ")
			w.Confined("echo '[core] editor = planted' > new; mv new " + name).Says("cordon: note: ")
			w.Bare("grep -s planted " + name).Fails()
			w.Bare("echo '# mine' >> " + name).Works()
		}
		w.Confined("echo x > apps/web/main.js && git -C libs/inner commit -q --allow-empty -m work").Works()
	})
}

func TestInitNamesOnlyWhatTheSurveyDoesNotHide(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("apps/web/package.json", "{}")
		w.Write("apps/web/.env", secretSetting)
		w.Write("apps/api/pip.conf", "[global]\nindex-url = https://dev:"+world.Secret+"@packages.example.com\n")
		w.Write("node_modules/pkg/Cargo.toml", "")
		said := w.Cordon("init").Works().Says("Node").ShowsNoSecret()
		text := w.Read(".cordon.toml")
		if !strings.Contains(text, "apps/api/pip.conf") || strings.Contains(text, "apps/web/.env") ||
			strings.Contains(said.Stdout, "Rust") {
			w.T.Errorf("unexpected policy after %v:\n%s", said, text)
		}
		wantKeptSecret(w, "cat apps/web/.env")
		wantKeptSecret(w, "cat apps/api/pip.conf")
	})
}
