package secret

import (
	"strings"
	"testing"
)

func TestHarmlessValues(t *testing.T) {
	for _, setting := range []string{
		"A=", "PASSWORD=", "RAILS_ENV=test", "PORT=3000", "DEBUG=1", "AUTH_ENABLED=true", "REDIS_PASSWORD=null",
		"APP_NAME=Laravel", "RATE=0.25", "MAX=10485760", "MAX=86400000", "WAIT=30s", "SIZE=10MB", "NODE=18.20.4",
		"LANG=en_US.UTF-8", "TZ=America/New_York", "AWS_REGION=us-east-1", "HOST=127.0.0.1", "HOST=0.0.0.0", "HOST=::1",
		"HOST=[::1]:80", "CACHE=redis:6379", "URL=http://localhost:3000/api/v1", "URL=http://localhost:${PORT}",
		"DATABASE_URL=postgres://postgres@localhost/shop_development", "DATABASE_URL=file:./dev.db",
		"DATABASE_URL=sqlite:///db.sqlite3", "HOSTS=localhost,127.0.0.1", `ORIGINS=["http://localhost:5173"]`,
		"TOKEN=${NPM_TOKEN}", "CALLBACK=${APP_URL}/callback", "NAME=$APP_NAME", "PREFIX=/api/v1", "JWT_EXPIRES_IN=7d",
		"AUTH_URL=http://localhost:3000", "MAX_TOKENS=4096", "KEYBOARD=de", "SHIPPING=5",
		"FLASK_APP=app.py", "DB=myapp_test", "MODULE=shop.settings.dev", "DIR=./uploads", "HOSTS=localhost 127.0.0.1 [::1]",
	} {
		if name, value, _ := strings.Cut(setting, "="); !IsHarmless(name, value) {
			t.Errorf("%s is hidden", setting)
		}
	}
}

func TestValuesInDoubtAreNotHarmless(t *testing.T) {
	for _, setting := range []string{
		"ACME_DB=hunter2hunter2", "A=swordfish", "A=4111111111111111", "A=123456789012", "A=493817", "A=10.1.2.3",
		"A=4111,1111,1111,1111", "PIN=1234", "doorPin=1234", "userpin=1234", "otp=42", "CARD_CVV=123", "SEED=7",
		"PIN2=1234", "dbPassword=postgres", "DBPASS=root", "API_TOKENS=1234", "TOKEN_URL=swordfish", "A=admin:1234",
		"PASSWORD=$ECRET_WORD", "A=$wordfish", "A=${B:-swordfish}", "A=${B}swordfish", "A=${xK9mP2vLq8Zr}",
		"A=postgres://u:p@localhost/x", "A=http://admin@localhost", "A=redis://:p@localhost", "A=http://localhost?k=v",
		"A=http://localhost/#x", "A=http://localhost/hook/xK9mP2vLq8Zr", "A=http://localhost/9f8e7d6c5b4a",
		"A=http://localhost.example.com", "A=http://localhost:80@example.com", "A=https://example.com", "A=::1%swordfish",
		"A=/usr/lib/x.so", "A=test\nswordfish", "A=test swordfish",
	} {
		if name, value, _ := strings.Cut(setting, "="); IsHarmless(name, value) {
			t.Errorf("%q is shown", setting)
		}
	}
}

func TestIsPlain(t *testing.T) {
	for _, name := range strings.Fields(`S3_BUCKET OAUTH2_CLIENT_ID I18N K8S_NAMESPACE PGSSLROOTCERT apiKey myAPIKey
		ConnectionStrings__DefaultConnection spring.datasource.url npmAuthToken AzureAd__ClientId dbURL AWS_S3_V4
		RECAPTCHA_SITE_KEY ASPNETCORE_ENVIRONMENT AzureWebJobsStorage reCaptchaKey SmtpHost TF_VAR_db_name`) {
		if !IsPlain(name) {
			t.Errorf("%s is not plain", name)
		}
	}
	for _, token := range strings.Fields("xK9mP2vLq8Zr 9f8e7d6c JBSWY3DPEHPK3PXP QmFzZTYOIHRleHQ ghp_abc 4111111111111111") {
		if IsPlain(token) {
			t.Errorf("%s is plain", token)
		}
	}
}

func TestIsProse(t *testing.T) {
	for comment, want := range map[string]bool{
		"":                       true,
		"Database":               true,
		"=== Mail settings ===":  true,
		"── Stripe keys ──":      true,
		"Don't commit this file": true,
		"Milliseconds to wait before the next attempt.": true,
		"See https://example.com/docs/getting-started":  true,
		"Set DATABASE_URL to your own database":         true,
		"password is hunter2":                           false,
		"the password is swordfish":                     false,
		"the PIN is 1234":                               false,
		"old key: abc123def456":                         false,
		"password: postgres":                            false,
		"swordfish":                                     false,
		"bob / swordfish":                               false,
		"ask for xKmPvLqZr":                             false,
		"!@#$%^&*":                                      false,
		"abandon ability zebra glove":                   false,
		"post to https://example.com/hook/xK9mP2vLq8Zr": false,
	} {
		if got := IsProse(comment, false); got != want {
			t.Errorf("%q: got %v", comment, got)
		}
	}
	if IsProse("or else swordfish", true) {
		t.Error("a rare word is shown near a secret")
	}
}
