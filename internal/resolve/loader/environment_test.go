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
		"LANG": "C", "UNLISTED": "1", "PAGER": withLogin, "EDITOR": "vi",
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
