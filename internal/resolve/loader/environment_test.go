package loader_test

import (
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/test/fakehome"
)

func TestWhichVariablesArePassed(t *testing.T) {
	const withLogin = "https://user:dummy-password@example.com"
	h := fakehome.New(t)
	for name, value := range map[string]string{
		"LANG": "C", "UNLISTED": "x7Qp2vLm9", "PAGER": withLogin, "EDITOR": "vi",
		"APP_MODE": "fast", "APP_TOKEN": "dummy", "APP_URL": withLogin, "NAMED_TOKEN": "dummy",
	} {
		h.Setenv(name, value)
	}
	h.UserPolicy("[env]\npass = ['APP_*', 'NAMED_TOKEN']\nset = { EDITOR = 'ed', LEVEL = 'user' }")
	h.Request.Env = []string{"LEVEL=flag"}
	spec := h.Load()

	for name, want := range map[string]string{
		"LANG": "C", "APP_MODE": "fast", "NAMED_TOKEN": "dummy", "EDITOR": "ed", "LEVEL": "flag",
		"UNLISTED": "", "PAGER": "", "APP_TOKEN": "", "APP_URL": "",
	} {
		if got, _ := spec.Getenv(name); got != want {
			t.Errorf("$%s is %q, and should be %q", name, got, want)
		}
	}
	if !slices.ContainsFunc(spec.Dropped, func(v policy.Variable) bool { return v.Name == "APP_TOKEN" }) {
		t.Error("a withheld variable is not kept for redacting the log")
	}
}

func TestACredentialsValueIsNowhereInTheEnvironment(t *testing.T) {
	h := fakehome.New(t)
	h.Setenv("SOURCE", "dummy-value")
	h.Setenv("HEADER", "Bearer dummy-value")
	h.UserPolicy(`[env]
pass = ["SOURCE", "HEADER"]
[[credential]]
env = "API_TOKEN"
from = { env = "SOURCE" }
hosts = ["api.example.com"]`)
	spec := h.Load()
	token := spec.Network.Credentials[0].Placeholder
	for name, want := range map[string]string{"API_TOKEN": token, "SOURCE": token, "HEADER": "Bearer " + token} {
		if got, _ := spec.Getenv(name); got != want || !strings.Contains(got, "cordon_") {
			t.Errorf("$%s is %q, and should be %q", name, got, want)
		}
	}
}

func TestNoFlagShowsACredentialsFile(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/token", "dummy")
	h.UserPolicy("[[credential]]\nenv = 'API_TOKEN'\nfrom = { file = '~/token' }\nhosts = ['api.example.com']")
	h.Flag(config.KeyRead, "~/token")
	h.Expect(policy.Hidden, "~/token")
}

func TestAHarmlessValuePassesUnasked(t *testing.T) {
	h := fakehome.New(t)
	harmless := map[string]string{"RAILS_ENV": "test", "PORT": "3000", "DEBUG": "1"}
	withheld := map[string]string{
		"ACME_DB": "hunter2hunter2", "CARD_PIN": "1234", "HTTP_PROXY": "http://localhost:3128", "GIT_CONFIG_COUNT": "1",
	}
	for _, variables := range []map[string]string{harmless, withheld} {
		for name, value := range variables {
			h.Setenv(name, value)
		}
	}
	spec := h.Load()
	for name, want := range harmless {
		if got, _ := spec.Getenv(name); got != want {
			t.Errorf("$%s is %q", name, got)
		}
	}
	for name := range withheld {
		if got, isPassed := spec.Getenv(name); isPassed {
			t.Errorf("$%s is %q", name, got)
		}
	}

	h.Request.Policy = "strict"
	if _, isPassed := h.Load().Getenv("PORT"); isPassed {
		t.Error("a stranger's script gets $PORT")
	}
	h.Request.Policy, h.Request.Approved = "", []string{"deploy"}
	if _, isPassed := h.Load().Getenv("DEBUG"); isPassed {
		t.Error("the caller can steer an approved command by $DEBUG")
	}
}
