package question

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
)

// A place is a made-up home with a project, and a conversation in that.
type place struct {
	Store
	t       *testing.T
	home    string
	request loader.Request
}

func newPlace(t *testing.T, usersPolicy string) place {
	p := place{t: t, home: hostfs.RealPath(t.TempDir())}
	p.write("project/.git/HEAD", "ref: refs/heads/main\n")
	p.write(".config/cordon/policy.toml", usersPolicy)
	for _, file := range []string{
		"data/file", "data/id_rsa", "other/.git/hooks/x", "other/.claude/settings.json", ".ssh/config", ".bashrc",
		".claude/projects/log", "bin/tool", "hidden/file", "project/.env", "run/docker.sock", "run/.s.PGSQL.5432",
		".cache/tool/file", "a*b",
	} {
		p.write(file, "TOKEN=dummy-s3cret\n")
	}
	p.request = loader.Request{
		Dir:          p.home + "/project",
		Environ:      []string{"HOME=" + p.home, "PATH=/usr/bin:" + p.home + "/bin"},
		Conversation: "claude:one",
	}
	return p.loaded()
}

func (p place) loaded() place {
	spec, err := loader.Load(p.request)
	p.check(err)
	p.Store = Of(spec)
	return p
}

func (p place) in(conversation string) place {
	p.request.Conversation = conversation
	return p.loaded()
}

func (p place) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p place) write(name, text string) {
	path := filepath.Join(p.home, name)
	p.check(os.MkdirAll(filepath.Dir(path), 0o700))
	p.check(os.WriteFile(path, []byte(text), 0o600))
}

func (p place) denial(key policy.GrantKey, value string) event.Denial {
	if rest, inHome := strings.CutPrefix(value, "~"); inHome {
		value = p.home + rest
	}
	return event.Denial{Program: "curl", Reason: event.ReasonHidden, Grant: policy.Grant{Key: key, Value: value}}
}

// refuse stores a refusal, and returns its question.
func (p place) refuse(key policy.GrantKey, value string) Question {
	p.t.Helper()
	d := p.denial(key, value)
	p.check(Of(p.spec).Put(d, "run"))
	q, isOffered := About(p.spec, d)
	if !isOffered {
		p.t.Fatalf("%s is not offered", value)
	}
	return q
}

func (p place) answer(q Question, a Answer) {
	p.t.Helper()
	_, err := p.Answer(p.request, q, a)
	p.check(err)
}

func (p place) wantOpen(want ...string) {
	p.t.Helper()
	open, err := p.OpenIn(p.spec.Conversation)
	p.check(err)
	var got []string
	for _, q := range open {
		got = append(got, q.shownValue())
	}
	if strings.Join(got, " ") != strings.Join(want, " ") {
		p.t.Errorf("open are %q, want %q", got, want)
	}
}

func TestWhatIsOffered(t *testing.T) {
	p := newPlace(t, "[fs]\nhide = [\"~/hidden\"]\n[net]\ndeny = [\"denied.example\"]\n")
	p.check(os.Symlink(p.home+"/data", p.home+"/link"))
	p.write("dotfiles/zshrc", "")
	p.check(os.Symlink("dotfiles/zshrc", p.home+"/.zshrc"))
	for key, c := range map[policy.GrantKey]struct{ offered, never []string }{
		policy.GrantRead: {
			[]string{"~/data", "~/data/file", "~/data/token"},
			[]string{
				"~", "/", "~/.config", "~/.ssh", "~/.ssh/config", "~/data/id_rsa", "~/project/.env", "~/hidden/file",
				"~/.claude/projects/log", "~/other/.claude", "~/.config/cordon/policy.toml", "~/link/file", "~/a*b",
				"data", "~/data/" + strings.Repeat("x/", maxShown),
				"~/other/.git/config", "~/other/.mcp.json", "~/other/opencode.json", "~/.config/tool/token",
				"~/.bashrc", "~/.zshrc.local", "~/backup/.profile", "~/dotfiles", "~/dotfiles/zshrc",
			},
		},
		policy.GrantWrite: {
			[]string{"~/data", "~/.cache/tool", "~/Library/Caches/tool"},
			[]string{
				"~/.bashrc", "~/bin", "~/bin/tool", "~/other/.git/hooks", "~/project/.git/hooks", "/usr/lib",
				"~/other/opencode.json", "~/Library/LaunchAgents", "~/Library/Application Support/Code/User",
			},
		},
		policy.GrantSocket:   {[]string{"~/run/.s.PGSQL.5432"}, []string{"~/run/docker.sock"}},
		policy.GrantEnv:      {[]string{"BUILD_MODE"}, []string{"GITHUB_TOKEN", "DB_PASSWORD"}},
		policy.GrantHostPort: {[]string{"5432"}, []string{"2375", "9222", "6000"}},
		policy.GrantNet: {
			[]string{"example.com", "example.com:8080", "10.1.2.3"},
			[]string{"denied.example", "169.254.7.7", "127.0.0.1:2375", "*", ""},
		},
		policy.GrantDevice:  {nil, []string{"/dev/null"}},
		policy.GrantTimeout: {nil, []string{"1m"}},
		"":                  {nil, []string{""}},
	} {
		for _, value := range c.offered {
			if _, isOffered := About(p.spec, p.denial(key, value)); !isOffered {
				t.Errorf("%s = %s is not offered", key, value)
			}
		}
		for _, value := range c.never {
			if _, isOffered := About(p.spec, p.denial(key, value)); isOffered {
				t.Errorf("%s = %s is offered", key, value)
			}
		}
	}

	d := p.denial(policy.GrantRead, "~/data/file")
	for _, d.Reason = range []event.Reason{event.ReasonSecret, event.ReasonMasked, event.ReasonProtected} {
		if _, isOffered := About(p.spec, d); isOffered {
			t.Errorf("the reason %s is offered", d.Reason)
		}
	}
	p.request.Policy = "strict"
	if _, isOffered := About(p.loaded().spec, p.denial(policy.GrantNet, "example.com")); isOffered {
		t.Error("a host is offered under strict")
	}
}

func TestHostileNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"plain":          "plain",
		"two words?":     "'two words?'",
		"a\x1b[2J\nb":    `$'a\x1b[2J\nb'`,
		"gpj.\u202eexe":  `$'gpj.\u202eexe'`,
		"bad\xff":        `$'bad\xff'`,
		"a     cordon:":  `"a \x20 \x20 cordon:"`,
		"a\u3164\u2800b": `"a\u3164\u2800b"`,
		"資料":             "'資料'",
	} {
		q := Question{Program: name, Grant: policy.Grant{Key: policy.GrantRead, Value: "/home/me/" + name}, home: "/home/me"}
		if got := q.Text(); got != want+" wants to read ~/"+want+". Allow it?" {
			t.Errorf("%q gives %s", name, got)
		}
	}
}

func TestLikeRefusalsAreOneQuestionWithAnyBytes(t *testing.T) {
	p := newPlace(t, "")
	p.write("data/caf\xe9\n", "")
	var refusing sync.WaitGroup
	for range 10 {
		refusing.Go(func() { _ = p.Put(p.denial(policy.GrantRead, "~/data/caf\xe9\n"), "run") })
	}
	refusing.Wait()
	p.wantOpen(`~/$'data/caf\xe9\n'`)
}

func TestAYesHoldsWhereItWasMeantTo(t *testing.T) {
	p := newPlace(t, "")
	other := p.in("claude:two")
	began := time.Now()
	for host, answer := range map[string]Answer{"here.example": ForConversation, "always.example": Always} {
		other.refuse(policy.GrantNet, host)
		p.answer(p.refuse(policy.GrantNet, host), answer)
	}
	p.wantOpen()
	other.wantOpen("here.example")
	if got := len(p.loaded().spec.Grants); got != 2 {
		t.Errorf("the conversation has %d grants", got)
	}
	if got := p.AnswersSince("claude:one", began); len(got) != 2 || len(p.AnswersSince("claude:one", got[1].At)) != 0 {
		t.Errorf("the answers are %v", got)
	}
}

func TestANoHoldsForWhatIsAlike(t *testing.T) {
	p := newPlace(t, "")
	p.answer(p.refuse(policy.GrantNet, "no.example"), No)
	p.answer(p.refuse(policy.GrantRead, "~/data"), No)
	p.refuse(policy.GrantNet, "no.example")
	p.refuse(policy.GrantNet, "no.example:8443")
	p.refuse(policy.GrantWrite, "~/data/file")
	p.refuse(policy.GrantNet, "new.example")
	p.wantOpen("new.example")

	other := p.in("claude:two")
	other.refuse(policy.GrantNet, "no.example")
	other.wantOpen("no.example")
}

func TestTheQuestionsOfAnEndedConversationStayWithTheProject(t *testing.T) {
	p := newPlace(t, "")
	p.answer(p.refuse(policy.GrantNet, "no.example"), No)
	p.refuse(policy.GrantNet, "open.example")
	p.check(p.End("claude:one"))
	p.wantOpen()
	p.in("").wantOpen("open.example")
}

func TestAWholeAgentsFileIsAskedForTheProject(t *testing.T) {
	p := newPlace(t, "")
	p.spec.IsWholeAgent = true
	p.refuse(policy.GrantRead, "~/data")
	p.refuse(policy.GrantNet, "api.example")
	p.wantOpen("api.example")
	p.in("").wantOpen("~/data")
}

func TestAFloodIsCutShort(t *testing.T) {
	p := newPlace(t, "")
	var last Question
	for i := range 2 * maxWaiting {
		last = p.refuse(policy.GrantNet, fmt.Sprintf("h%d.example", i))
	}
	if recent, _ := p.Recent(); len(recent) != maxWaiting {
		t.Errorf("%d questions are kept", len(recent))
	}
	for i := range maxNoes {
		if !p.IsOpen(last) {
			t.Fatalf("nothing is asked after %d noes", i)
		}
		p.answer(p.refuse(policy.GrantNet, fmt.Sprintf("no%d.example", i)), No)
	}
	p.wantOpen()

	for i := range maxPerHour - maxNoes {
		p.check(p.record(p.refuse(policy.GrantNet, fmt.Sprintf("yes%d.example", i)), Always))
		last = p.refuse(policy.GrantNet, "next.example")
		if isLast := i == maxPerHour-maxNoes-1; p.IsOpen(last) == isLast {
			t.Errorf("after %d yeses, the next is open: %v", i+1, isLast)
		}
	}
}

func TestABurstOfFilesLeavesRoomForAHost(t *testing.T) {
	p := newPlace(t, "")
	for i := range 1000 {
		p.check(p.Put(p.denial(policy.GrantRead, fmt.Sprint("~/data/", i)), "run"))
	}
	p.check(p.Put(p.denial(policy.GrantNet, "last.example"), "run"))
	recent, _ := p.Recent()
	for _, want := range []string{"~/data/0", "last.example"} {
		if !slices.ContainsFunc(recent, func(q Question) bool { return q.shownValue() == want }) {
			t.Errorf("%s is not among %v", want, recent)
		}
	}
}

func TestOneQuestionIsShownAtATime(t *testing.T) {
	p := newPlace(t, "")
	first, second := p.refuse(policy.GrantNet, "a.example"), p.refuse(policy.GrantNet, "b.example")
	release, ok := p.Claim(first)
	if _, isSecondClaimed := p.Claim(second); !ok || isSecondClaimed {
		t.Fatalf("the claims give %v and %v", ok, isSecondClaimed)
	}
	p.answer(first, No)
	release()
	if _, ok := p.Claim(first); ok {
		t.Error("an answered question was claimed")
	}
	if _, ok := p.Claim(second); !ok {
		t.Error("the next question cannot be claimed")
	}
}

func TestASymlinkSwappedInGrantsNothing(t *testing.T) {
	p := newPlace(t, "")
	q := p.refuse(policy.GrantRead, "~/data/file")
	p.check(os.Rename(p.home+"/data", p.home+"/was-data"))
	p.check(os.Symlink("hidden", p.home+"/data"))
	if _, err := p.Answer(p.request, q, Always); err == nil || len(p.grantsOf("claude:one")) != 0 {
		t.Errorf("got %v, and the grants %v", err, p.grantsOf("claude:one"))
	}
}

func refusalOf(t *testing.T, destination string, argv ...string) event.Refusal {
	to, err := policy.ParseDestination(destination, 0)
	if err != nil {
		t.Fatal(err)
	}
	return event.Objected(argv, to, policy.Verdict{Objection: policy.Unlisted})
}

func TestAConnectionWaitsUntilItsQuestionIsSettled(t *testing.T) {
	for name, settle := range map[string]func(p place, q Question, leave func()){
		"yes":       func(p place, q Question, _ func()) { p.answer(q, Always) },
		"no":        func(p place, q Question, _ func()) { p.answer(q, No) },
		"dismissed": func(p place, q Question, _ func()) { p.check(p.Dismiss(q)) },
		"left":      func(_ place, _ Question, leave func()) { leave() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t, "")
			leave, err := p.Attend("")
			p.check(err)
			defer leave()
			ctx, cancel := context.WithTimeout(t.Context(), LongestWait-5*time.Second)
			defer cancel()
			var waiting sync.WaitGroup
			asker := NewAsker(p.spec, "run")
			for range 3 {
				waiting.Go(func() { asker.Wait(ctx, refusalOf(t, "bücher.example:443", "npm", "install")) })
			}
			var open []Question
			for ; len(open) == 0 && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				open, _ = p.Open()
			}
			const want = "npm wants to connect to xn--bcher-kva.example. Allow it?\nThe connection waits "
			if len(open) != 1 || !strings.HasPrefix(open[0].Text(), want) {
				t.Fatalf("open are %v", open)
			}
			settle(p, open[0], leave)
			waiting.Wait()
			if ctx.Err() != nil {
				t.Error("the connections have waited on")
			}
		})
	}
}

func TestNothingWaitsWithoutAPerson(t *testing.T) {
	p := newPlace(t, "")
	leave, err := p.Attend("claude:two")
	p.check(err)
	defer leave()
	for conversation, want := range map[string]bool{"claude:one": false, "claude:two": true, "": false} {
		if got := NewAsker(p.in(conversation).spec, "run").CanWait(policy.Host{}); got != want {
			t.Errorf("%q can wait: %v", conversation, got)
		}
	}

	// npm carries on when it cannot ask for a newer npm.
	attended := p.in("claude:two")
	NewAsker(attended.spec, "run").Wait(t.Context(), refusalOf(t, "registry.example:443", "npm", "test"))
	attended.wantOpen()
}
