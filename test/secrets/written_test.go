//go:build linux

package secrets

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

const (
	commandsValue = "made-here-4c5d6e7f"
	usersValue    = "users-own-9f8e7d6c"
)

// hidesUsersValue checks that no later command finds usersValue in the project.
func hidesUsersValue(w *world.World) {
	w.T.Helper()
	if o := w.Confined("grep -rs " + usersValue + " ."); o.Stdout != "" {
		w.T.Errorf("the user's value is shown: %s", o)
	}
}

func TestWhatCommandsWroteIsOrdinary(t *testing.T) {
	scripts := map[string]string{
		"cp":        "echo A_KEY=" + commandsValue + " >x; cp x d/.env",
		"append":    "echo PORT=1 >d/.env; echo A_KEY=" + commandsValue + " >>d/.env",
		"sed":       "echo A_KEY=x9y8z7w6v5 >d/.env; sed -i s/x9y8z7w6v5/" + commandsValue + "/ d/.env",
		"rename":    "echo A_KEY=" + commandsValue + " >x; mv x d/.env",
		"link":      "echo A_KEY=" + commandsValue + " >x; ln x d/.env; rm x",
		"directory": "mkdir e; echo A_KEY=" + commandsValue + " >e/.env; mv e f; rmdir d; mv f d",
		"killed":    "echo A_KEY=" + commandsValue + " >d/.env; kill -9 $$",
	}
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		for name, script := range scripts {
			w.T.Log(name)
			w.Confined("mkdir d; " + script)
			w.Confined("mv d renamed").Works()
			w.Confined("echo B_KEY=other-1a2b3c4d >>renamed/.env").Works()
			o := w.Confined("grep -c -e " + commandsValue + " -e other-1a2b3c4d renamed/.env && rm -r renamed")
			o.Works().Prints("2\n")
		}
	})
}

func TestKeysThatCommandsMadeAreOrdinary(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("ssh-keygen", "openssl", "git")
		w.Confined("mkdir k; ssh-keygen -qt ed25519 -N '' -f k/id_ed25519 && openssl genrsa -out k/a.pem 2048").Works()
		w.Confined("{ sleep 3; cat k/a.pem; } >k/slow.pem").Works()
		w.Confined("cd k; git init -q; git add .; git -c user.name=a -c user.email=a@example.test commit -qm a").Works()
		w.Confined("git clone -q k c && grep -q PRIVATE c/a.pem && rm -rf c").Works()
		w.Confined("cp -r k c && rm -rf c/.git").Works()
		o := w.Confined("grep -l PRIVATE c/a.pem c/id_ed25519 c/slow.pem && rm -r c")
		o.Works().Prints("c/a.pem\nc/id_ed25519\nc/slow.pem\n")
	})
}

func TestUsersValuesAreNeverRecorded(t *testing.T) {
	cases := map[string]struct {
		script string
		flags  []string
	}{
		"append":        {"echo B=1 >>.env", []string{"--write", ".env"}},
		"sed":           {"sed -i s/A_KEY/C_KEY/ .env", []string{"--write", ".env"}},
		"out and back":  {"mv .env x; mv x .env.local", []string{"--write", ".env"}},
		"granted":       {"cat <.env >.env.local", []string{"--read", ".env"}},
		"revealed":      {"cat <.env >.env.local", []string{"--env", "A_KEY"}},
		"all revealed":  {"cat <.env >.env.local", []string{"--env", "A_KEY", "--env", "B_KEY"}},
		"inside a URL":  {". ./.env; echo U=x://a:$A_KEY@b >.env.local", []string{"--env", "A_KEY"}},
		"variable":      {"echo C_KEY=$PASSED >.env.local", []string{"--env", "PASSED"}},
		"other project": {"cp \"$OTHER\"/.env .env.local", []string{"--read", "~/other", "--env", "OTHER"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if !world.HasNamespaces() {
				t.Skip("this test is of the full tier")
			}
			w := world.Ordinary(t)
			text := "A_KEY=" + usersValue + "\nB_KEY=second-0a1b2c3d\n"
			w.Write(".env", text)
			w.Bare("mkdir ~/other; cp .env ~/other/").Works()
			w.Setenv("OTHER", w.Getenv("HOME")+"/other")
			w.Setenv("PASSED", usersValue)
			w.Confined(c.script, c.flags...).Exits(0)
			hidesUsersValue(w)
		})
	}
}

func TestKeyPastedDuringRunIsHidden(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		p := w.Pause("echo OWN_KEY=" + commandsValue + " >.env; pause; echo PORT=1 >>.env")
		time.Sleep(2500 * time.Millisecond)
		w.Confined("grep -q " + commandsValue + " .env").Works()
		w.Bare("echo A_KEY=" + usersValue + " >>.env").Works()
		p.Resume()
		hidesUsersValue(w)
		w.Confined("grep -q " + commandsValue + " .env").Works()
	})
}

func TestRightGuessLooksLikeWrongOne(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write(".env", "PIN=4711\nA_KEY="+usersValue+"\n")
		w.Confined("cat .env; printf 'A_PIN=4710\\nB_PIN=4711\\n' >guess.env", "--env", "A_KEY").Works()
		w.Confined("cat guess.env").Prints("A_PIN=4710\nB_PIN=4711\n")
	})
}

func TestPlantedSymlinkHidesNothing(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Confined("mkdir own; ln -s /etc/passwd own/.env; mv own own2").Works()
		w.Confined("grep -q ^root: /etc/passwd && rm -r own2").Works()
	})
}

func TestReviewRecordsNothing(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Confined("echo A_KEY="+usersValue+" >.env", "--review").Exits(0)
		w.Write(".env", "A_KEY="+usersValue+"\n")
		hidesUsersValue(w)
	})
}

func projectWithSecrets(w *world.World) {
	w.Bare("git init -q").Works()
	w.Write(".env", "PORT=1\nA_KEY="+usersValue+"\n")
	w.Write("web/.env", "B_KEY="+usersValue+"\nC_KEY="+usersValue+"\n")
	w.Write("deploy/site.key", usersValue)
}

// hasOneNote checks that a run has printed a single note, with all of parts in it.
func hasOneNote(w *world.World, o world.Outcome, parts ...string) {
	w.T.Helper()
	notes := world.Notes(o)
	for _, part := range parts {
		if len(notes) != 1 || !strings.Contains(notes[0], part) {
			w.T.Errorf("want one note with %q: %s", part, o)
		}
	}
}

func TestNotesOnSecretFiles(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		projectWithSecrets(w)
		for script, parts := range map[string][]string{
			"cat .env; false":                     {".env (A_KEY)", "--env A_KEY"},
			"cat .env web/.env; false":            {".env (A_KEY), web/.env (B_KEY, C_KEY)", "--read web/.env"},
			"sed -i s/1/2/ .env":                  {"masked copy", "--write .env"},
			"rm web/.env .env":                    {"masked copy", "--write web/.env"},
			"mv web web2":                         {"the secret file web/.env", "outside cordon"},
			"echo x >>.git/info/exclude":          {".gitignore"},
			"cp .env .env.bak":                    {".env.bak got the placeholders of .env"},
			"mkdir o; cat web/.env >o/x; mv o o2": {"o2/x got the placeholders of web/.env"},
		} {
			hasOneNote(w, w.Confined(script), parts...)
			w.Bare("rm -rf .env.bak o2").Works()
		}
		for _, script := range []string{
			"false", "cat .env", "ls -l . deploy/* .env", "git status", "grep -rs PORT .", "grep -rs nothing . | grep x",
			"cat .env; kill -INT $$", `cat .env; echo 'want = "A_KEY=hidden-by-cordon-not-a-real-text"' >test.py`,
		} {
			if o := w.Confined(script); len(world.Notes(o)) > 0 {
				w.T.Errorf("ordinary work has a note: %s", o)
			}
		}
	})
}

func TestFixForMaskedReadWorks(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		projectWithSecrets(w)
		for _, file := range []string{".env", "web/.env"} {
			script := "grep -q " + usersValue + " <" + file
			var report struct {
				Denials []struct{ Reason, Fix string }
			}
			w.Check(json.Unmarshal([]byte(w.Confined(script, "--json").Stdout), &report))
			if len(report.Denials) != 1 || report.Denials[0].Reason != "masked" {
				w.T.Fatalf("%s: denials are %+v", file, report.Denials)
			}
			w.Confined(script, strings.Fields(report.Denials[0].Fix)...).Works()
		}
	})
}

func TestLearnProposesNoSecret(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		projectWithSecrets(w)
		o := w.Cordon("learn", "-c", "cat .env; rm web/.env")
		for line := range strings.Lines(o.Stdout) {
			if (strings.Contains(line, ".env") || strings.Contains(line, "KEY")) && !strings.HasPrefix(line, "  # ") {
				w.T.Errorf("learn proposes %q", line)
			}
		}
		if strings.Count(o.Stdout, "only you can decide") != 2 {
			w.T.Errorf("want two withheld grants: %s", o)
		}
	})
}

func TestExplainAndLogShowNoValue(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		projectWithSecrets(w)
		w.Confined(". ./.env; touch a-$A_KEY; rm a-*", "--env", "A_KEY").Works()
		w.Confined(". web/.env; touch b-$B_KEY; rm b-*", "--env", "B_KEY").Works()
		w.Confined(". web/.env; touch c-$B_KEY; rm c-*", "--read", "web/.env").Works()
		for _, c := range []struct{ script, want string }{
			{"cordon explain", "hides B_KEY, C_KEY"},
			{"cordon explain --env B_KEY web/.env", "web/.env: masked"},
			{"cordon log --json", "/c-"},
		} {
			if o := w.Bare(c.script); !strings.Contains(o.Stdout, c.want) || strings.Contains(o.Stdout, usersValue) {
				w.T.Errorf("want %q and no value: %s", c.want, o)
			}
		}
	})
}
