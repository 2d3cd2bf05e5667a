package secret

import "testing"

func TestSecrets(t *testing.T) {
	for name, want := range map[string]bool{
		"NPM_TOKEN": true, "db_password": true, "APP_KEY": true, "MYSQL_PWD": true, "SENTRY_DSN": true, "APP_APIKEY": true,
		"APP_KEYBOARD": false, "GIT_AUTHOR_NAME": false, "APP_PATH": false, "signingkey": false,
	} {
		if IsName(name) != want {
			t.Errorf("name %s: want %v", name, want)
		}
	}
	for value, want := range map[string]bool{
		"direct,https://t0ken@example.com": true, "redis://:pw@db": true, "-Dproxy.Password=x": true, "x ghp_dummy": true,
		"ssh://git@example.com/x": false, "https://example.com/@scope": false, "/home/dev/ghp_tools/bin:/bin": false, "dev@example.com": false,
	} {
		if IsValue(value) != want {
			t.Errorf("value %s: want %v", value, want)
		}
	}
}
