//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

const (
	logFolder = "~/.local/state/cordon/log"
	firstLog  = logFolder + "/00000001.jsonl"
)

type loggedRun struct {
	Version                    int
	ID, User, Dir, Tier, Error string
	Time                       time.Time
	UID                        int
	Argv, Programs             []string
	Written, Removed           []string
	Labels                     map[string]string
	Digest                     string `json:"policy_digest"`
	Ended                      bool
	ExitCode                   int            `json:"exit_code"`
	Memory                     int            `json:"max_memory_bytes"`
	Duration                   int            `json:"duration_ms"`
	NotEnforced                []string       `json:"not_enforced"`
	LeftOut                    map[string]int `json:"left_out"`
	Renamed                    []struct{ From, To string }
	Denials                    []denial
	Connections                []connection
}

type connection struct {
	Protocol, Target string
	Allowed          bool
}

func logged(w *world.World, flags ...string) (runs []loggedRun) {
	w.T.Helper()
	for line := range strings.Lines(w.Cordon(append([]string{"log", "--json"}, flags...)...).Works().Stdout) {
		var run loggedRun
		w.Check(json.Unmarshal([]byte(line), &run))
		runs = append(runs, run)
	}
	return runs
}

func lastRun(w *world.World) loggedRun {
	w.T.Helper()
	return logged(w, "--all", "--last", "1")[0]
}

func TestTheRecordOfARun(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write("old", "")
		w.Write("~/notes", "")
		w.Link("alias", "dir")
		const script = `mkdir dir; cd dir; echo a > ../alias/a; mv a b; rm ../old; touch /tmp/private; cat ~/notes
			probe echo tcp 127.0.0.1:4000; probe send udp 192.0.2.1:9; sleep 0.1; exit 3`
		r := decode(w, w.Confined(script, "--json", "--label", "agent=test", "--label", "workflow=a=b").Exits(3))
		run := lastRun(w)
		for name, holds := range map[string]bool{
			"identity": run.Version == 1 && run.ID == r.ID && run.UID == w.UID && run.User != "" &&
				time.Since(run.Time) < time.Minute,
			"command": run.Dir == w.Project && slices.Equal(run.Argv, []string{"bash", "-c", script}),
			"policy":  strings.HasPrefix(run.Digest, "sha256:") && run.Tier == "full",
			"labels":  len(run.Labels) == 2 && run.Labels["workflow"] == "a=b",
			"end": run.Ended && run.ExitCode == 3 && run.Duration >= 100 && run.Memory > 1e6 &&
				len(run.LeftOut) == 0,
			"programs": slices.EqualFunc(run.Programs, strings.Fields("bash mkdir mv rm touch cat probe sleep"),
				func(path, name string) bool { return filepath.IsAbs(path) && filepath.Base(path) == name }),
			"written": slices.Equal(run.Written, []string{w.Path("dir"), w.Path("dir/a"), w.Path("dir/b")}) &&
				slices.Equal(r.Written, []string{"dir", "dir/a", "dir/b"}),
			"renamed": len(run.Renamed) == 1 && run.Renamed[0].From == w.Path("dir/a") &&
				run.Renamed[0].To == w.Path("dir/b"),
			"removed": slices.Equal(run.Removed, []string{w.Path("old")}),
			"connections": slices.Equal(run.Connections,
				[]connection{{"tcp", "127.0.0.1:4000", true}, {"udp", "192.0.2.1:9", false}}),
			"denials": len(run.Denials) == 2 && slices.Equal(run.Denials, r.Denials),
		} {
			if !holds {
				w.T.Errorf("wrong %s in %+v", name, run)
			}
		}
		w.Cordon("log", "show", r.ID[:6]).Works().Says("agent=test workflow=a=b").
			Says("~/project/dir/a -> ~/project/dir/b").Says("192.0.2.1:9")
		w.Bare("stat -c %a ~/.local/state/cordon " + logFolder + " " + firstLog).Prints("700\n700\n600\n")

		w.Cordon("true").Works()
		same := lastRun(w).Digest
		w.Cordon("--read", "~/notes", "true").Works()
		if same != run.Digest || lastRun(w).Digest == same {
			w.T.Error("the digest does not follow the policy")
		}
	})
}

func TestMovingIntoAFolder(t *testing.T) {
	w := world.Ordinary(t)
	w.Write(".vscode/tasks.json", "")
	w.Write("file", "")
	w.Cordon("mv", "file", ".vscode/").Works()
	if run := lastRun(w); len(run.Renamed) != 1 || !slices.Equal(run.Written, []string{w.Path(".vscode/file")}) {
		t.Errorf("unexpected %+v", run)
	}
}

func TestRefusedRunsAreRecorded(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("~/not-a-policy", "key = "+world.Secret)
	for _, args := range [][]string{
		{"--read", "missing", "true"},
		{"--review", "--ephemeral", "true"},
		{"--policy", "~/not-a-policy", "true"},
		{"--root", "missing", "true"},
		{"no-such-program"},
	} {
		code := w.Cordon(args...).Code
		run := lastRun(w)
		if code < 125 || run.ExitCode != code || run.Error == "" || !slices.Contains(run.Argv, args[len(args)-1]) ||
			len(run.Programs) > 0 {
			t.Errorf("%q exits %d, and is recorded as %+v", args, code, run)
		}
	}
	if len(logged(w, "--all", "--denied")) != 5 || strings.Contains(w.Read(firstLog), "dummy") {
		t.Errorf("unexpected log:\n%s", w.Read(firstLog))
	}
}

func TestSecretsStayOutOfTheLog(t *testing.T) {
	w := world.Ordinary(t)
	w.Setenv("API_TOKEN", "known-hush")
	w.Setenv("DATABASE_URL", "postgres://app:url-hush@db/app")
	w.Write("~/.netrc", "file-hush")
	w.Confined(`touch "$API_TOKEN" "$MY_KEY"; mv "$MY_KEY" "$MY_KEY.2"; touch "$HOME/.cargo/$API_TOKEN"; `+
		`env true "$(cat ~/.netrc)"; echo known-hush url-hush`,
		"--env", "API_TOKEN", "--env", "MY_KEY=set-hush", "--read", "~/.netrc", "--label", "note=known-hush", "--label",
		"token=hush").Exits(0)
	for _, words := range [][]string{
		{"--password", "hush"},
		{"--api-key=hush"},
		{"-u", "me:hush"},
		{"-H", "Authorization: Basic hush"},
		{"-H", "X-Api-Key: hush"},
		{"https://me:hush@example.com"},
		{"https://hush@example.com"},
		{"https://example.com/?access_token=hush"},
		{"ghp_hush0123456789"},
		{`{"password": "a hush"}`},
		{"-----BEGIN RSA PRIVATE KEY-----\nhush\n-----END RSA PRIVATE KEY-----"},
		{"PGPASSWORD=hush"},
		{"-H", "X-Auth-Token:hush"},
		{"--user=me:hush"},
		{"-ume:hush"},
		{"--password", "-hush"},
		{"--password", "a hush"},
		{"-password", "hush"},
		{"configure", "set", "aws_secret_access_key", "hush"},
		{"config", "set", "//example.com/:_authToken", "hush"},
	} {
		w.Cordon(append([]string{"true"}, words...)...).Works()
		w.Confined("true " + strings.Join(quoted(words), " ")).Works()
	}
	w.Cordon("--env", "MY_KEY=hush", "--bogus", "true").Exits(125)
	w.Confined("SECRET=hush true; export A_TOKEN='a hush'").Works()
	w.Confined("true --password\thush --token \\\n hush").Works()
	w.Confined(`mkdir -p "$A_KEY"`, "--env", "A_KEY=abc//hush").Works()
	for line := range strings.Lines(w.Read(firstLog)) {
		if strings.Contains(line, "hush") {
			t.Errorf("a secret is in %s", line)
		}
	}

	w.Setenv("DB_PASSWORD", "project")
	plain := []string{
		"true", "--author", "me", "-m", "fix the token parser", "keys.go", "https://example.com/a", w.Project,
	}
	w.Cordon(plain...).Works()
	if !slices.Equal(lastRun(w).Argv, plain) || lastRun(w).Dir != w.Project {
		t.Errorf("more than secrets was taken out of %q", lastRun(w).Argv)
	}
}

func quoted(words []string) (all []string) {
	for _, word := range words {
		if strings.ContainsAny(word, " ?") {
			word = "'" + word + "'"
		}
		all = append(all, word)
	}
	return all
}

func TestListsAreCapped(t *testing.T) {
	w := world.Ordinary(t)
	r := decode(w,
		w.Cordon("--json", "-c", "seq 1500 | xargs touch; seq 1500 | xargs touch", strings.Repeat("a", 100_000)))
	run := lastRun(w)
	if len(run.Written) != 1000 || run.LeftOut["written"] != 500 || r.LeftOut["written"] != 500 ||
		len(run.Argv[3]) > 70_000 {
		t.Errorf("%d written, and left out: %v", len(run.Written), run.LeftOut)
	}
	w.Cordon("log", "show", run.ID).Says("and 500 more")
}

func TestARefusalAmongManyNewFiles(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare(`mkdir -p a/many a/.git/hooks .git/hooks && cd a && seq -f many/%g 1200 | xargs touch .git/hooks/x &&
		tar -cf ../a.tar many/* .git/hooks/x && cd .. && mv a/many .. && rm -r a`).Works()
	r := decode(w, w.Cordon("--json", "tar", "-xf", "a.tar"))
	if len(r.Written)+r.LeftOut["written"] != 1201 || len(r.Denials) != 1 ||
		r.Denials[0].Target != w.Path(".git/hooks/x") {
		t.Errorf("%d written, %v left out, denied %+v", len(r.Written), r.LeftOut, r.Denials)
	}
}

func TestLogFilters(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("~/notes", "")
	w.Mkdir(".git")
	w.Cordon("log").Exits(0).Says("no run")
	w.Cordon("--label", "agent=a", "echo", "one").Works()
	w.Cordon("--label", "agent=b", "cat", "../notes").Fails()
	w.Dir = w.Mkdir("~/other")
	w.Cordon("echo", "three").Works()
	w.Dir = w.Mkdir("sub")
	for flags, want := range map[string]string{
		"":                    "one ../notes",
		"--all":               "one ../notes three",
		"--denied":            "../notes",
		"--label agent=a":     "one",
		"--all --label agent": "one ../notes",
		"--since 1h":          "one ../notes",
		"--since 2001-01-01":  "one ../notes",
		"--since 2999-01-01":  "",
		"--since 1ms":         "",
		"--last 1":            "../notes",
		"--root ~/other":      "three",
	} {
		var got []string
		for _, run := range logged(w, strings.Fields(flags)...) {
			got = append(got, run.Argv[1])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("log %s lists %q, want %q", flags, got, want)
		}
	}
	w.Cordon("log", "--all").Works().Says("COMMAND").Says("~/other").Says("agent=b  cat ../notes")
	w.Cordon("log", "--since", "whenever").Exits(125).Says("neither a duration nor a date")
	w.Cordon("log", "show", "zz").Exits(125)
	w.Cordon("log", "nonsense").Exits(125)
	w.Cordon("--label", "agent", "true").Exits(125).Says("KEY=VALUE")
}

func TestVerifyFindsTampering(t *testing.T) {
	for name, script := range map[string]string{
		"an edit":                `sed -i '3s/"true"/"evil"/' $log`,
		"an edit of the last":    `sed -i '$s/"exit_code":0/"exit_code":10/' $log`,
		"an edit posing as torn": `sed -i '$s/"exit_code":0/"exit_code":7/' $log; truncate -s -1 $log`,
		"a removed entry":        `sed -i 3d $log`,
		"a removed first":        `sed -i 1d $log`,
		"a removed last":         `sed -i '$d' $log`,
		"a removed last run":     `sed -i '5,$d' $log`,
		"a removed file":         `rm $log`,
		"two entries swapped":    `sed -i '2{h;d};3G' $log`,
		"the last two swapped":   `sed -i '5{h;d};6G' $log`,
		"a repeated entry":       `sed -i 2p $log`,
		"an inserted line":       `sed -i '2a{}' $log`,
		"an edit, hashed again": `l=$(sed -n '3{s/"true"/"evil"/;s/,"hash":.*//;p}' $log); ` +
			`sed -i -e "3c$l,\"hash\":\"$(printf %s "$l" | sha256sum | cut -c-64)\"}" $log`,
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			w.Bare("cordon true; cordon true; cordon true; cordon log verify").Works().Says("6 entries are intact")
			w.Bare("log=" + firstLog + "; " + script).Works()
			w.Cordon("log", "verify").Exits(1).Says("not as it was written")
			// verify must still find the damage after more runs have been logged.
			w.Cordon("true").Works()
			w.Cordon("log", "verify").Exits(1)
		})
	}
}

func TestAnEditedEntryIsNotShown(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare(`cordon false; sed -i 's/"exit_code":1/"exit_code":0/' ` + firstLog + "; cordon log").Says("no end").
		Says("were edited")
}

func TestALostHeadIsReportedAndMadeAgain(t *testing.T) {
	for _, script := range []string{"rm $head", "echo a b c d e > $head"} {
		w := world.Ordinary(t)
		w.Bare("cordon true; head=" + logFolder + "/head; " + script + "; cordon log verify").Exits(1).
			Says("head is missing or damaged")
		w.Bare("cordon true; cordon log verify").Works().Says("4 entries")
	}
}

func TestCrashesLoseNothing(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		ended  int
	}{
		"a torn line":              {`printf '{"version":1,"seq":5,"pr' >> $log`, 3},
		"two torn lines":           {`printf '{"ver\n{"version":1' >> $log`, 3},
		"the last entry torn":      {`truncate -s -30 $log`, 2},
		"only the newline missing": {`truncate -s -1 $log`, 3},
		"a head that is behind":    {`cp $head ~/head; cordon true; cp ~/head $head`, 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			w.Bare("cordon true; cordon true; log=" + firstLog + " head=" + logFolder + "/head; " + c.script).Works()
			before := w.Read(firstLog)
			w.Bare("cordon log verify && cordon true && cordon log verify").Works()
			ended := slices.DeleteFunc(logged(w), func(run loggedRun) bool { return !run.Ended })
			if len(ended) != c.ended || !strings.HasPrefix(w.Read(firstLog), before) {
				t.Errorf("%d runs ended, want %d, in\n%s", len(ended), c.ended, w.Read(firstLog))
			}
		})
	}
}

// This test also logs enough to fill more than one of the log's files.
func TestConcurrentRuns(t *testing.T) {
	t.Parallel()
	const runs = 200
	w := world.Ordinary(t)
	w.Mkdir("started")
	w.Bare(fmt.Sprintf(`padding=$(head -c 60000 /dev/zero | tr '\0' x)
		for i in $(seq %d); do
			cordon --label n=$i sh -c "touch started/$i; sleep $((i %% 4 == 0 ? 60 : 0))" "$padding" & pid=$!
			case $((i %% 8)) in
			0) (until [ -e started/$i ]; do sleep 0.05; done; kill -9 $pid) & ;;
			4) (sleep 0.0$((i / 20)); kill -9 $pid) & ;;
			esac
		done 2> /dev/null; wait`, runs)).Works()
	w.Cordon("log", "verify").Works()

	byNumber := map[string]loggedRun{}
	for _, run := range logged(w) {
		byNumber[run.Labels["n"]] = run
	}
	for i := 1; i <= runs; i++ {
		_, err := os.Stat(w.Path(fmt.Sprint("started/", i)))
		run, found := byNumber[fmt.Sprint(i)]
		if err == nil && !found || run.Ended != (i%4 != 0) || err != nil && i%8 != 4 {
			t.Errorf("run %d: started %v, in the log %v, ended %v", i, err == nil, found, run.Ended)
		}
	}
	if w.Read(logFolder+"/00000002.jsonl") == "" {
		t.Fatal("the log was not rotated")
	}
	w.Bare("rm " + firstLog + "; cordon log verify").Exits(1).Says("are missing")
}

func TestAnUnwritableLogStartsNothing(t *testing.T) {
	w := world.Ordinary(t)
	w.Cordon("true").Works()
	for _, c := range [][2]string{
		{"chmod 400 " + firstLog, "chmod 600 " + firstLog},
		{"chmod 0 ~/.local", "chmod 700 ~/.local"},
		{"sed -i s/^1/2/ " + logFolder + "/head", "sed -i s/^2/1/ " + logFolder + "/head"},
	} {
		w.Bare(c[0] + "; cordon touch ran").Exits(125).Says("cordon: error: ")
		w.Bare(c[1] + "; ! test -e ran").Works()
	}
	w.Bare("chmod 400 " + firstLog + "; cordon true").Exits(125).Says("cannot write the log").Says("log = false")

	w.Write(".cordon.toml", "[record]\nlog = false\n")
	w.Cordon("true").Exits(125).Says("ignored: record.log")
	w.Bare("cordon trust && chmod 600 " + firstLog).Works()
	before := w.Read(firstLog)
	w.Cordon("--read", "missing", "true").Exits(125)
	r := decode(w, w.Cordon("--json", "true").Exits(0))
	if !slices.Contains(r.NotEnforced, "log") || w.Read(firstLog) != before {
		t.Errorf("the log is not off: %+v", r)
	}
}

func TestTheFirstRunCannotReadTheLog(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		script := "cat " + firstLog + " # " + world.Secret
		w.Confined(script, "--read", "~").Fails().KeepsSecret()
		w.Bare(script).Says(world.Secret)
	})
}
