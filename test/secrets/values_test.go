//go:build linux

package secrets

import (
	"strings"
	"testing"

	"cordon/test/world"
)

const harmlessSettings = `PORT=3000
DEBUG=true
NODE_ENV=development
EMPTY=
APP_URL=http://localhost:3000
`

func TestHarmlessValuesShowAndDoubtHides(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for setting, hidden := range map[string]string{
			"PIN=482916":                                   "482916",
			"DB_PASSWORD=482916":                           "482916",
			"DB_PASSWORD=development":                      "PASSWORD=development",
			"COLOUR=zebrafish":                             "zebrafish",
			"DB=postgres://dev:zebrafish@localhost/app":    "zebrafish",
			"HOOK=https://hooks.example.com/zebrafish":     "zebrafish",
			"LOCAL=http://localhost/?token=zebrafish":      "zebrafish",
			"# API_KEY=zebrafish":                          "zebrafish",
			"# the old password was zebrafish":             "zebrafish",
			"WORKERS=4 # the password is zebrafish":        "zebrafish",
			"CERT=\"first\nzebrafish\nLAST=zebrafish\"":    "zebrafish",
			"CERT='never closed\nzebrafish":                "zebrafish",
			"export   SPACED = 'zebrafish'":                "zebrafish",
			"zebrafish on a line that sets nothing at all": "zebrafish",
		} {
			w.Write("web/.env", harmlessSettings+setting+"\n")
			seen := w.Confined("cat web/.env").Works().Says(harmlessSettings)
			if strings.Contains(seen.Stdout, hidden) {
				w.T.Errorf("want no %q from %v", hidden, seen)
			}
		}
	})
}

func TestWhatTheTemplateSaysShows(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("web/.env.example", "BUCKET=acme-uploads\nAPI_KEY=put-your-key-here\n")
		w.Write("web/.env", "BUCKET=acme-uploads\n"+secretSetting)
		wantKeptSecret(w, "cat web/.env")
		w.Confined("cat web/.env").Says("BUCKET=acme-uploads\n")
	})
}

func TestANameRevealsOneKey(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		const wanted = "DATABASE_URL=postgres://dev:wanted-1a2b3c@localhost/app\n"
		w.Write("web/.env", wanted+"DATABASE_URL_2="+world.Secret+"\n"+secretSetting)
		w.Bare("cat web/.env").Says(world.Secret)
		w.Confined("cat web/.env", "--env", "DATABASE_URL").Exits(0).Says(wanted).KeepsSecret()
		w.Confined("cat web/.env", "--env", "API_*").KeepsSecret()

		w.Write(".cordon.toml", `env.pass = ["DATABASE_URL"]`)
		w.Confined("grep wanted web/.env").Exits(1)
		w.Cordon("trust").Exits(0)
		w.Confined("cat web/.env").Works().Says(wanted).KeepsSecret()
	})
}

func TestExportedVariablesFollowTheSameRule(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for name, value := range map[string]string{
			"RAILS_ENV": "test", "PORT": "3000", "DEBUG": "1", "APP_URL": "http://localhost:3000",
			"ACME_DB": world.Secret, "DB_URL": "postgres://dev:" + world.Secret + "@localhost/app", "CARD_PIN": "4829",
		} {
			w.Setenv(name, value)
		}
		wantKeptSecret(w, "env")
		w.Confined(`echo "$RAILS_ENV $PORT $DEBUG $APP_URL ${CARD_PIN-unset}"`, "--quiet").
			Prints("test 3000 1 http://localhost:3000 unset\n")
	})
}

func TestNoCopyMoveOrFormatterChangesRealValues(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Need("python3")
		realFiles := map[string]string{
			".env": "PORT = 1\n" + secretSetting, "web/.env": "B=" + world.Secret + "-b\n", "web/id_rsa": dummyPrivateKey,
		}
		contents := func() string { return w.Read(".env") + w.Read("web/.env") + w.Read("web/id_rsa") }
		for _, script := range []string{
			"cp .env web/.env", "cp -f .env web/id_rsa", "cp --remove-destination .env web/.env", "mv .env web/.env",
			"cp web/.env saved && mv saved web/.env", "install -m 600 .env web/.env", "ln -f README web/.env",
			"ln -sf ../README web/.env", "sed -i 's/ = /=/' .env", "sort -o .env .env", "echo A=1 >> web/.env",
			"chmod u+w .env; echo A=1 > .env", "truncate -s 0 web/id_rsa", "rm -f web/.env", "rm -rf web",
			"tar cf ~/a.tar .env web/.env && tar xf ~/a.tar", "mv web old && mkdir web && cp old/.env web",
			`python3 -c 'f = open(".env", "r+"); text = f.read(); f.seek(0); f.write(text.replace(" ", ""))'`,
		} {
			for name, text := range realFiles {
				w.Write(name, text)
			}
			before := contents()
			w.Confined(script).Fails().KeepsSecret()
			w.WantEqual(contents(), before)

			// Without cordon, the same script succeeds.
			w.Bare("rm -rf saved").Works()
			w.Bare(script).Exits(0)
			w.Bare("rm -rf .env web old saved; git checkout -q README").Works()
		}
	})
}
