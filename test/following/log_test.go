//go:build linux

package following

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"cordon/test/world"
)

const running = "~/.local/state/cordon/running"

func follow(w *world.World, flags ...string) *background {
	b := start(w, append([]string{"log", "--follow"}, flags...)...)
	b.await("waiting for refusals")
	return b
}

func TestTheCommandThatTheLogShowsAllowsIt(t *testing.T) {
	w := project(t)
	w.Write("~/my notes", "text\n")
	w.Dir = w.Mkdir("sub")
	w.Confined(`cat ~/"my notes"`).Fails()
	w.Dir = w.Mkdir("~/other")
	shown := w.Cordon("log", "--denied", "--all").Works().Says("cat: read ~/'my notes' (hidden)").Stdout
	w.Bare(regexp.MustCompile(`to allow it: (.*)`).FindStringSubmatch(shown)[1]).Exits(0)
	w.Dir = w.Project
	w.Confined(`cat ~/"my notes"`).Prints("text\n")
}

func TestRefusalsAreShownWhileTheRunLasts(t *testing.T) {
	world.EachTier(t, project, func(w *world.World) {
		w.Write("~/notes", "")
		w.Write("~/earlier", "")
		w.Write("~/last", "")
		w.Confined("cat ~/earlier").Fails()
		run := w.Pause("curl -s a.example.com; pause; cat ~/notes; pause")
		w.Eventually("it is listed", func() bool {
			return strings.Contains(w.Cordon("log", "--denied").Stdout, "cordon allow --net a.example.com")
		})
		text, objects := follow(w), follow(w, "--json", "--last", "0")
		text.await("curl: connect a.example.com (closed); to allow it: cordon allow --net a.example.com")
		run.Step()
		text.await("cordon allow --read ~/notes")
		run.Resume()
		w.Confined("cat ~/last").Fails()
		text.await("~/last")
		text.wantCount("to allow it", 3)

		objects.await("~/last")
		var targets []string
		for line := range strings.Lines(objects.String()) {
			var refusal struct{ ID, Target string }
			if json.Unmarshal([]byte(line), &refusal) == nil && refusal.ID != "" {
				targets = append(targets, strings.TrimPrefix(refusal.Target, w.Home))
			}
		}
		w.WantEqual(strings.Join(targets, " "), "/earlier a.example.com /notes /last")
		if left, _ := os.ReadDir(w.Path(running)); len(left) > 0 {
			w.T.Errorf("%v is left", left)
		}
	})
}

func TestFollowingObeysTheFilters(t *testing.T) {
	w := project(t)
	here, labelled := follow(w), follow(w, "--all", "--label", "task=a")
	w.Dir = w.Mkdir("~/other")
	w.Confined("curl -s elsewhere.example.com", "--label", "task=a").Fails()
	w.Dir = w.Project
	w.Confined("curl -s plain.example.com").Fails()
	w.Confined("curl -s last.example.com", "--label", "task=a").Fails()
	here.await("last.example.com")
	labelled.await("last.example.com")
	here.wantCount("connect elsewhere", 0)
	here.wantCount("connect plain", 1)
	labelled.wantCount("connect elsewhere", 1)
	labelled.wantCount("connect plain", 0)
}

func TestAKilledRunsRefusalsStayInTheLog(t *testing.T) {
	w := project(t)
	w.Setenv("API_TOKEN", world.Secret)
	watcher := follow(w)
	run := w.Pause("curl -s " + world.Secret + ".example.com; pause")
	watcher.await("[redacted].example.com")
	w.Check(run.Cmd.Process.Kill())
	run.Resume()
	w.Cordon("log", "--denied").Works().Says("no end").Says("[redacted].example.com").ShowsNoSecret()
	w.Cordon("log", "--json").Says(`"denials_so_far":[{"kind":"connect"`)
	w.Bare("cat " + running + "/*").Says("example.com").ShowsNoSecret()
	w.Cordon("log", "verify").Exits(0)
}

func TestNoFileIsMadeWithoutADenialOrWithoutTheLog(t *testing.T) {
	w := project(t)
	w.Confined("true").Works()
	w.Write("~/.config/cordon/policy.toml", "[record]\nlog = false\n")
	w.Confined("curl -s a.example.com").Fails().Says("a.example.com")
	w.Bare("test ! -e " + running).Works()
}

func TestInsideCordonTheLogSaysThatItCannotBeSeen(t *testing.T) {
	world.EachTier(t, project, func(w *world.World) {
		for _, words := range []string{"", "--json", "--follow", "show 1", "verify"} {
			w.Confined("cordon log " + words).Exits(125).Says("cannot see the log")
		}
	})
}

func TestTheRecordNamesEachGrant(t *testing.T) {
	w := project(t)
	target := serve(w)
	w.Cordon("allow", "--read", w.Write("~/notes", "")).Exits(0)
	run := w.Pause("pause; curl -s " + target)
	w.Cordon("allow", "--user", "--net", target).Exits(0)
	if out := run.Resume(); out != "hello\n" {
		t.Fatalf("got %q", out)
	}
	var logged struct {
		ID     string
		Grants []struct{ Key, Value, Source string }
	}
	w.Check(json.Unmarshal([]byte(w.Cordon("log", "--json").Stdout), &logged))
	var got []string
	for _, g := range logged.Grants {
		got = append(got, g.Key+" "+g.Value+" "+g.Source)
	}
	want := "fs.read " + w.Path("~/notes") + " cordon allow; net.allow " + target + " cordon allow --user"
	w.WantEqual(strings.Join(got, "; "), want)
	w.Cordon("log", "show", logged.ID).Says("grants:").Says("fs.read    ~/notes")
	w.Cordon("log", "verify").Exits(0)
}
