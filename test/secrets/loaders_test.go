//go:build linux

package secrets

import (
	"encoding/json"
	"net/url"
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

// loadersVariable names a directory in which the package.json beside this file is installed.
const loadersVariable = "CORDON_TEST_LOADERS"

const appSettings = `# Settings
PORT=3000
export DEBUG=true
NODE_LABEL="development" # a comment with ` + world.Secret + `
API_KEY=` + world.Secret + `
DATABASE_URL='postgres://dev:` + world.Secret + `@db.example.com:5432/app'
SIGNING_KEY="` + dummyPrivateKey + `"
LAST=7
`

// wantSettingsLoaded takes a script that loads web/.env and prints its settings as JSON.
func wantSettingsLoaded(w *world.World, script string, flags ...string) {
	w.T.Helper()
	for _, lineEnd := range []string{"\n", "\r\n"} {
		w.Write("web/.env", strings.ReplaceAll(appSettings, "\n", lineEnd))
		w.Dir = w.Path("web")
		var bare, confined map[string]string
		w.Check(json.Unmarshal([]byte(w.Bare(script).Works().Says(world.Secret).Stdout), &bare))
		seen := w.Confined(script, flags...).Works().KeepsSecret()
		w.Check(json.Unmarshal([]byte(seen.Stdout), &confined))
		w.WantEqual(seen.Stderr, "")

		for _, key := range []string{"PORT", "DEBUG", "NODE_LABEL", "LAST"} {
			w.WantEqual(key+"="+confined[key], key+"="+bare[key])
		}
		w.WantEqual(confined["PORT"]+" "+confined["LAST"], "3000 7")
		for _, key := range []string{"API_KEY", "DATABASE_URL", "SIGNING_KEY"} {
			if !strings.Contains(confined[key], placeholderMark) {
				w.T.Errorf("want a placeholder for %s from %v", key, seen)
			}
		}
		if address, err := url.Parse(confined["DATABASE_URL"]); err != nil || address.Scheme != "postgres" {
			w.T.Errorf("want a URL for DATABASE_URL from %v", seen)
		}
	}
}

// withNodeLoaders makes the installed packages the project's, and returns the flags that let a command read them.
func withNodeLoaders(w *world.World) []string {
	w.T.Helper()
	w.Need("node")
	dir := os.Getenv(loadersVariable)
	if dir == "" {
		world.Missing(w.T, loadersVariable+", a directory in which test/secrets/package.json is installed")
	}
	w.Link("node_modules", dir+"/node_modules")
	return []string{"--read", dir}
}

func TestNodeLoadsTheMaskedCopy(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Need("node")
		if w.Bare("node --env-file=/dev/null -e 0").Code != 0 {
			world.Missing(w.T, "a Node that has --env-file")
		}
		wantSettingsLoaded(w, `node --env-file=.env -p 'JSON.stringify(process.env)'`)
	})
}

func TestDotenvForNodeLoadsTheMaskedCopy(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		script := `node -p 'JSON.stringify(require("dotenv").config({quiet: true}).parsed)'`
		wantSettingsLoaded(w, script, withNodeLoaders(w)...)
	})
}

func TestViteLoadsTheMaskedCopy(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		script := `node -e 'import("vite").then(v => console.log(JSON.stringify(v.loadEnv("development", ".", ""))))'`
		wantSettingsLoaded(w, script, withNodeLoaders(w)...)
	})
}

func TestDotenvForPythonLoadsTheMaskedCopy(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		if w.Bare("/usr/bin/python3 -c 'import dotenv'").Code != 0 {
			world.Missing(w.T, "python3-dotenv")
		}
		wantSettingsLoaded(w, `/usr/bin/python3 -c 'import dotenv, json; print(json.dumps(dotenv.dotenv_values(".env")))'`)
	})
}
