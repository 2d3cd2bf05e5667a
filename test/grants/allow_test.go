//go:build linux

package grants

import (
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

func TestAGrantHoldsUntilItIsRemoved(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withData(w)
		wantRead(w, ".", false)
		allow(w, "--read", "../data").Works().Says("allowed --read ~/data for the project ~/project").Says("a new start")
		wantRead(w, ".", true)
		w.Bare("git status -s").Prints("")
		allow(w, "--list").Works().Says("--read ~/data")
		w.Cordon("explain").Says("--read ~/data").Says("fs.read, cordon allow")

		wantRead(w, ".", false, "--hide", "~/data")
		wantRead(w, ".", false, "--policy", "strict")

		allow(w, "--remove", "--read", "~/data/").Works().Says("removed --read ~/data")
		wantRead(w, ".", false)
		allow(w, "--remove", "--read", "~/data").Exits(125).Says("there is no grant")
	})
}

func TestTheFixOfADenialCanBeAllowed(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write("~/it's $odd/file", "")
	w.Write("~/out/old", "")
	w.Link("~/linked", w.Path("~/data"))
	w.Setenv("STAGE", "a-value-that-is-not-plainly-harmless")
	for _, script := range []string{
		"cat ~/linked/file", "echo new > ~/out/new && test -e ~/out/old", `test -n "$STAGE"`,
		`cat ~/'it'\''s $odd/file'`,
	} {
		var result struct{ Denials []struct{ Fix string } }
		w.Check(json.Unmarshal([]byte(w.Confined(script, "--json").Fails().Stdout), &result))
		if len(result.Denials) == 0 {
			t.Fatalf("%s has no denial", script)
		}
		w.Bare("cordon allow " + result.Denials[0].Fix).Works()
		w.Confined(script).Works()
	}
}

func TestEveryGrantingFlagIsStored(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write("~/odd*\n\xff/file", "odd\n")
	flags := strings.Fields("--net API.example.com. --host-port 5432 --publish 38471 --timeout 7m --memory 3GiB " +
		"--pids 900 --cpus none --cpu-time 1h --disk 9GiB --open-files 999 --output 2MiB --env MODE=fast --read ~/odd*")
	allow(w, flags...).Works().Says(`odd*\n\xff`)
	w.Cordon("explain").Says("api.example.com").Says("127.0.0.1:5432").Says("38471").
		Says("7m0s (limits.timeout, cordon allow)").Says("900 (limits.pids, cordon allow)")
	w.Confined("echo $MODE; cat " + w.Home + "/odd*/file").Prints("fast\nodd\n")

	allow(w, "--timeout", "9m").Works()
	w.Cordon("explain").Says("timeout: 9m0s")
	w.Cordon("explain", "--timeout", "1m").Says("timeout: 1m0s")

	allow(w, append(flags, "--remove")...).Works()
	allow(w, "--list", "--json").Prints("")
}

func TestAUsersGrantHoldsInEveryProject(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Mkdir("~/other/.git")
	allow(w, "--user", "--read", "~/data", "--read", "~/other").Works().Says("for every project")
	wantRead(w, "~/other", true)
	w.Bare("cd ~/other && cordon touch still-writable").Works()

	allow(w, "--remove", "--read", "~/data").Exits(125).Says("cordon allow --remove --user --read ~/data")
	allow(w, "--list", "--json").Says(`"scope":"user"`)
	allow(w, "--remove", "--user", "--read", "~/data").Works()
	wantRead(w, "~/other", false)
}

func TestAGrantExpires(t *testing.T) {
	w := withData(world.Ordinary(t))
	allow(w, "--for", "1h", "--read", "~/data").Works().Says(", until ")
	wantRead(w, ".", true)
	allow(w, "--for", "1ms", "--read", "~/data").Works()
	w.Eventually("the grant has expired", func() bool { return allow(w, "--list", "--json").Stdout == "" })
	wantRead(w, ".", false)
}

func TestWhatIsRefusedIsNotStored(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Link("planted", w.Path("~/data"))
	w.Cordon("true").Works()
	for flags, want := range map[string]string{
		"--net a.example --read ~/dta":    "did you mean",
		"--read planted":                  "is a symlink in a folder that confined commands can write",
		"--read ~/.local/state/cordon":    "belongs to cordon",
		"--socket ~/data/file":            "is not a socket",
		"--net https://a.example/x":       `write "a.example"`,
		"--host-port 8 --publish 8":       "in a circle",
		"--for 0 --net a.example":         "cannot last",
		"--for soon --net a.example":      "cannot last",
		"--env API_TOKEN=" + world.Secret: "cordon allow --env API_TOKEN",
		"--hide ~/data":                   "does not apply to allow",
		"--for 1 --net a.example":         "cannot last",
		"a.example":                       "write --net a.example",
		"--net a.example b.example:22":    "write --net b.example:22",
		"../data":                         "write --read ../data or --write ../data",
		"5432":                            "--host-port 5432",
		"list":                            "write --list",
		"net a.example":                   "write --net",
		"everything":                      "takes only flags",
		"--user":                          "no flag names a grant",
	} {
		allow(w, strings.Fields(flags)...).Exits(125).Says(want).ShowsNoSecret()
	}
	w.Bare("test ! -e " + grantsDir).Works()
}

func TestADangerousGrantSaysWhatItGivesAway(t *testing.T) {
	w := withData(world.Own(t))
	w.Write("~/.aws/credentials", world.Secret)
	w.Write("~/.claude/settings.json", "{}")
	listener, err := net.Listen("unix", w.Mkdir("~/run")+"/docker.sock")
	w.Check(err)
	defer listener.Close()
	w.Setenv("API_TOKEN", world.Secret)
	for flags, want := range map[string]string{
		"--socket ~/run/docker.sock":      "control of this whole machine",
		"--write ~/.claude/settings.json": "the settings of the agent claude",
		"--read ~/.aws":                   "holds secrets",
		"--env API_TOKEN":                 "looks like a secret",
		"--read ~":                        "all your files",
		"--net *":                         "anybody's",
	} {
		allow(w, strings.Fields(flags)...).Works().Says("WARNING").Says(want).ShowsNoSecret()
	}
	w.Bare("! grep -r " + world.Secret + " " + grantsDir).Works()
}

func TestAGrantWithNoEffectSaysSo(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write(usersPolicy, `net.deny = "*.example.com"`)
	allow(w, "--net", "api.example.com").Works().Says("no effect").Says("net.deny")
	w.Cordon("explain", "api.example.com:443").Says("refused")

	w.Write(usersPolicy, `extends = "strict"`)
	allow(w, "--read", "~/data").Works().Says("the strict policy takes no grants")
	wantRead(w, ".", false)
}

func TestAGrantThatNoLongerFitsStopsNothing(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write("~/out/file", "")
	allow(w, "--read", "~/out", "--host-port", "38472").Works()

	w.Bare("rm -r ~/out").Works()
	if notes := world.Notes(w.Cordon("true").Works()); len(notes) > 0 {
		t.Errorf("the notes are %q", notes)
	}
	allow(w, "--list").Says("the path has gone")
	w.Cordon("--publish", "38472", "true").Exits(0).Says("a stored grant is not applied")

	w.Link("~/out", w.Path("~/data"))
	wantRead(w, ".", false)
	w.Cordon("true").Exits(0).Says("~/out has become a symlink")

	w.Write(usersPolicy, "broken")
	allow(w, "--remove", "--read", "~/out").Works()
	allow(w, "--list").Works().Says("--host-port 38472")
}

func TestADamagedGrantGivesNothing(t *testing.T) {
	w := withData(world.Ordinary(t))
	allow(w, "--read", "~/data").Works()
	w.Bare("sed -i s/^1/2/ " + grantsDir + "/*/*").Works()
	wantRead(w, ".", false)
	allow(w, "--list").Exits(0).Says("grants nothing, because it cannot be read")
}

func TestNothingIsAllowedFromInside(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withData(w)
		allow(w, "--write", "~/data/file").Works()
		allow(w, "--remove", "--write", "~/data/file").Works()
		w.Confined("cordon allow --read "+w.Path("~/data"), "--read", world.Bin).Exits(126).Says("from inside cordon")
		w.Confined("ls " + w.Path(grantsDir)).Fails()
		wantRead(w, ".", false)
	})
}

func TestTwentyAtOnceLoseNoneThatFinished(t *testing.T) {
	w := withData(world.Ordinary(t))
	const count, rounds = 20, 3
	var finished []string
	for round := range rounds {
		hosts := make([]string, count)
		commands := make([]*exec.Cmd, count)
		for i := range commands {
			hosts[i] = fmt.Sprintf("host-%d-%d.example.test", round, i)
			commands[i] = w.Command("cordon", "allow", "--net", hosts[i], "--net", "common.example.test")
			w.Check(commands[i].Start())
		}
		// The pauses only spread the kills over the stages of the work. No result depends on them.
		for i := 0; i < count; i += 3 {
			_ = commands[i].Process.Kill() // It may have finished.
			time.Sleep(time.Duration(round*5) * time.Millisecond)
		}
		for i, cmd := range commands {
			if err := cmd.Wait(); err == nil {
				finished = append(finished, hosts[i])
			} else if i%3 != 0 {
				t.Errorf("allowing %s: %v", hosts[i], err)
			}
		}
	}
	list, explained := allow(w, "--list").Works(), w.Cordon("explain").Works()
	for _, host := range finished {
		list.Says(host)
		explained.Says(host)
	}
	w.WantEqual(list.Stderr, "")
	if got := strings.Count(list.Stdout, "common.example.test"); got != 1 {
		t.Errorf("the grant that all have made is listed %d times", got)
	}
}

func TestAGrantShowsAMaskedFileOrOneOfItsKeys(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withData(w).Require("hidden_in_workspace")
		w.Write(".env", "API_KEY="+world.Secret+"\nOTHER_KEY=wanted-1a2b3c4d\n")
		allow(w, "--env", "OTHER_KEY").Works()
		w.Confined("cat .env").Says("wanted-1a2b3c4d").ShowsNoSecret()
		allow(w, "--read", ".env").Works().Says("holds secrets")
		w.Confined("cat .env").Says(world.Secret)
		w.Confined("echo >> .env").Fails()
		allow(w, "--write", ".env").Works()
		w.Confined("echo >> .env").Works()
	})
}

func TestAGrantOfAFolderLeavesItsSecretsHidden(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write("~/.aws/credentials", world.Secret)
	w.Write(".env", "API_KEY="+world.Secret+"\n")
	w.Require("hidden_in_workspace")
	allow(w, "--read", "~", "--read", ".").Works()
	wantRead(w, ".", true)
	w.Confined("cat .env ~/.aws/credentials").ShowsNoSecret()
}
