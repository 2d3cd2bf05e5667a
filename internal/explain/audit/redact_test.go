package audit

import (
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

const dummySecret = "dummy-value-1234"

func specWithSecrets(t *testing.T) *policy.Spec {
	return &policy.Spec{
		StateDir: t.TempDir(),
		Dir:      "/home/dev/shop",
		Env:      []policy.Variable{{Name: "PWD", Value: "/home/dev/elsewhere"}, {Name: "EDITOR", Value: "nano"}},
		Dropped: []policy.Variable{
			{Name: "API_TOKEN", Value: dummySecret},
			{Name: "LONG_TOKEN", Value: dummySecret + "-and-more"},
			{Name: "PATHLIKE_TOKEN", Value: "left//right"},
			{Name: "DB_PASSWORD", Value: "shop"},
			{Name: "DATABASE_URL", Value: "postgres://dev:dummy-word@db/x"},
			{Name: "USE_AUTH", Value: "True"},
			{Name: "SHORT_KEY", Value: "abc"},
			{Name: "KEY_DIR", Value: "/usr"},
		},
	}
}

func TestRedactingText(t *testing.T) {
	secrets := newRedactor(specWithSecrets(t))
	for text, want := range map[string]string{
		"a " + dummySecret + " b":     "a [redacted] b",
		dummySecret + "-and-more":     "[redacted]",
		"/tmp/left/right":             "/tmp/[redacted]",
		"psql dummy-word":             "psql [redacted]",
		"PASSWORD=never-seen make":    "PASSWORD=[redacted] make",
		"/home/dev/shop/shop.sql":     "/home/dev/shop/[redacted].sql",
		"True abc nano /usr/bin":      "True abc nano /usr/bin",
		"cd /home/dev/elsewhere/deep": "cd /home/dev/elsewhere/deep",
	} {
		if got := secrets.text(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnArgumentAnnouncesASecret(t *testing.T) {
	secrets := newRedactor(&policy.Spec{})
	for command, want := range map[string]string{
		"login --password word next":    "login --password [redacted] next",
		"login --password --verbose":    "login --password --verbose",
		"login --api-key=word next":     "login --api-key=[redacted] next",
		"curl -u dev:word":              "curl -u dev:[redacted]",
		"npm config set _authToken abc": "npm config set _authToken [redacted]",
		"grep token file":               "grep token file",
	} {
		if got := strings.Join(secrets.argv(strings.Fields(command)), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoFieldKeepsASecret(t *testing.T) {
	spec := specWithSecrets(t)
	log := testLog{t, spec, Folder(spec)}
	const s = dummySecret
	run := log.begin(Start{
		Dir: s, Workspace: s, Session: s, Argv: []string{s}, Labels: map[string]string{s: s, "token": "dummy-label"},
	})
	must(t, run.Finish(End{Error: s, Summary: event.Summary{
		Programs:    []string{s},
		Written:     []string{s},
		Removed:     []string{s},
		Renamed:     []event.Rename{{From: s, To: s}},
		Connections: []event.Connection{{Target: s, Host: s, Error: s}},
		Denials:     []event.Denial{{Target: s, Program: s, Fix: s, Detail: s, Grant: policy.Grant{Value: s}}},
	}}))
	text := strings.Join(log.lines(), "")
	if strings.Contains(text, "dummy") || strings.Count(text, "[redacted]") != 20 {
		t.Errorf("got %s", text)
	}
}

func TestALongCommandLineIsRedactedBeforeItIsCut(t *testing.T) {
	padding := strings.Repeat("x", maxArgv-len("sh ")-len("dummy"))
	start := Start{Argv: []string{"sh", padding + dummySecret, "more"}}.forLog(newRedactor(specWithSecrets(t)))
	if !slices.Equal(start.Argv, []string{"sh", padding + "[reda"}) || start.ArgvLeftOut != len("cted]more") {
		t.Errorf("got %d arguments, and %d bytes left out", len(start.Argv), start.ArgvLeftOut)
	}
}
