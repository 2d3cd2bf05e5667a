//go:build linux

package secrets

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestRealValuesArePutBack(t *testing.T) {
	const before, after = "PORT=4000\n" + secretSetting, "PORT=4001\n" + secretSetting
	eachRepository(t, func(w *world.World) {
		for _, c := range []struct{ script, flags string }{
			{"cp new .env", "--write .env"},
			{"mv new .env", "--write .env"},
			{"rm .env; cp new .env", "--env API_KEY"},
			{"{ cat new; sleep 0.2; printf ''; } >.env", "--write .env"},
			{": >.env; sleep 0.1; cat new >>.env", "--write .env"},
			{"cp new .env; timeout 20 sh -c 'while grep -q hidden .env; do sleep 0.1; done'", "--write .env"},
		} {
			w.Check(os.Chmod(w.Write(".env", before), 0o600))
			w.Confined("sed s/4000/4001/ .env >new").Exits(0)
			hasOneNote(w, w.Confined(c.script, strings.Fields(c.flags)...).Exits(0), "in .env; cordon has put those back")
			w.Bare("stat -c %a .env; cat .env").Prints("600\n" + after)
			w.Confined("cat .env").KeepsSecret()
		}
	})
}

func TestCredentialInGitConfigIsPutBack(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Bare("git remote add origin https://me:" + world.Secret + "@example.test/a").Works()
		w.Confined("cat .git/config >new; echo '# more' >>new").Exits(0)
		want := w.Read(".git/config") + "# more\n"
		w.Confined("cp new .git/config", "--write", ".git/config").Says("has put those back")
		w.WantEqual(w.Read(".git/config"), want)
	})
}

func TestTextThatCannotBePutBackIsSaved(t *testing.T) {
	const text = secretSetting + "B_KEY=" + usersValue + "\n"
	eachRepository(t, func(w *world.World) {
		for _, script := range []string{"grep -v B_KEY new >.env", "ln -f new .env"} {
			w.Bare("rm -f .env new").Works()
			w.Write(".env", text)
			w.Confined("cat .env >new").Exits(0)
			o := w.Confined(script, "--write", ".env")
			hasOneNote(w, o, "the earlier text is in ")
			_, saved, _ := strings.Cut(strings.TrimSpace(o.Stderr), "the earlier text is in ")
			w.Bare("stat -c %a " + saved + "; cat " + saved).Prints("600\n" + text)
			w.Bare("cat new").ShowsNoSecret()
		}
		w.Bare("rm .env").Works()
		w.Write(".env", text)
		w.Confined("ln -sf new .env", "--write", ".env")
		w.Bare("cat new").ShowsNoSecret()
	})
}
