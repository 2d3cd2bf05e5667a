package secret

import (
	"strings"
	"testing"
)

func checkAll(t *testing.T, isSecret func(string) bool, secrets, others []string) {
	t.Helper()
	for _, text := range secrets {
		if !isSecret(text) {
			t.Errorf("%q is not recognized", text)
		}
	}
	for _, text := range others {
		if isSecret(text) {
			t.Errorf("%q is taken for a secret", text)
		}
	}
}

func TestIsName(t *testing.T) {
	checkAll(t, IsName,
		[]string{"NPM_TOKEN", "db_password", "APP_KEY", "MYSQL_PWD", "SENTRY_DSN", "APP_APIKEY"},
		[]string{"APP_KEYBOARD", "GIT_AUTHOR_NAME", "APP_PATH", "signingkey"})
}

func TestIsValue(t *testing.T) {
	checkAll(t, IsValue,
		[]string{"direct,https://t0ken@example.com", "redis://:pw@db", "-Dproxy.Password=x", "x ghp_dummy"},
		[]string{"ssh://git@example.com/x", "https://example.com/@scope", "/opt/ghp_tools:/bin", "dev@example.com"})
}

func TestInSettings(t *testing.T) {
	checkAll(t, InSettings,
		[]string{"//registry.example/:_authToken=dummy", "<password>dummy</password>", "url = https://u:p@example.com"},
		[]string{"registry=https://registry.example/", "[init]\nauthor = Dev\n"})
}

func TestRedact(t *testing.T) {
	// In each text, <> marks the secret.
	for _, text := range []string{
		"curl -H 'Authorization: <Basic ZHVtbXk=>' example.com",
		"echo Bearer <dummy>",
		"redis://user:<dummy>@db/0",
		"git clone https://<dummy>@example.com/x",
		"API_KEY=<'two words'> make",
		`{"token": <"dummy">}`,
		"X-Api-Key:<dummy>",
		"login --password <dummy> --verbose",
		"login --password --verbose",
		"npm config set _authToken <dummy>",
		"curl -u user:<dummy> example.com",
		"echo <ghp_dummydummy>",
		"-----BEGIN RSA PRIVATE KEY-----<\ndummy\n-----END RSA PRIVATE KEY----->\nls",
		"git commit --author=Dev -m 'Fix the keyboard'",
	} {
		input := strings.NewReplacer("<", "", ">", "").Replace(text)
		want := text
		if before, rest, hasSecret := strings.Cut(text, "<"); hasSecret {
			_, after, _ := strings.Cut(rest, ">")
			want = before + Redacted + after
		}
		if got := Redact(input); got != want {
			t.Errorf("%q became %q, want %q", input, got, want)
		}
	}
}
