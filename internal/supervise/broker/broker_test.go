package broker

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

const (
	placeholder = "placeholder-token-of-the-test-0123"
	realValue   = "dummy-real-value"
	foreignKey  = "key_of_someone_else_0123456789"
)

// credentialFor returns a credential for a host, whose real value comes from an environment variable.
func credentialFor(tb testing.TB, host, token string) policy.Credential {
	tb.Helper()
	rule, err := policy.ParseHostRule(host, policy.Origin{})
	if err != nil {
		tb.Fatal(err)
	}
	return policy.Credential{
		Env:         "TOKEN",
		Placeholder: token,
		From:        policy.SecretSource{Variable: "TOKEN", Value: realValue},
		Hosts:       []policy.HostRule{rule},
	}
}

func newBroker(tb testing.TB, credentials ...policy.Credential) *Broker {
	tb.Helper()
	b, err := New(&policy.Network{Credentials: credentials})
	if err != nil {
		tb.Fatal(err)
	}
	return b
}

// prepare hands the broker a request, given as "METHOD URL" and lines of headers, and returns it as it would be sent.
func prepare(t *testing.T, b *Broker, request string, headers ...string) (*http.Request, error) {
	t.Helper()
	method, rawURL, _ := strings.Cut(request, " ")
	target, err := url.Parse(rawURL)
	if err != nil {
		t.Fatal(err)
	}
	to, err := policy.ParseDestination(target.Host, policy.PortHTTPS)
	if err != nil {
		t.Fatal(err)
	}
	req := &http.Request{Method: method, URL: target, Header: http.Header{}}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Add(name, value)
	}
	return req, b.Prepare(t.Context(), req, to, target.Scheme == "https")
}

func wantRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if refusal, ok := errors.AsType[*Refusal](err); !ok || !strings.Contains(refusal.Cause, cause) {
		t.Errorf("got %v, want a refusal that says %q", err, cause)
	}
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func TestThePlaceholderIsReplaced(t *testing.T) {
	b := newBroker(t, credentialFor(t, "a.example", placeholder))
	const email = "somebody.with.a.long.name@b.example"
	for sent, want := range map[string]string{
		placeholder:                      realValue,
		"Bearer " + placeholder:          "Bearer " + realValue,
		basic("git:" + placeholder):      basic("git:" + realValue),
		basic(placeholder + ":"):         basic(realValue + ":"),
		basic(email + ":" + placeholder): basic(email + ":" + realValue),
	} {
		req, err := prepare(t, b, "GET https://a.example/", "Authorization: "+sent)
		if got := req.Header.Get("Authorization"); err != nil || got != want {
			t.Errorf("%q became %q (%v), want %q", sent, got, err, want)
		}
	}
	if !b.Revealed().OccursIn(realValue) {
		t.Error("the real value would not be scrubbed from a reply")
	}
}

func TestRequestsThatMisuseACredentialAreRefused(t *testing.T) {
	const otherPlaceholder = "placeholder-for-another-host-4567"
	b := newBroker(t, credentialFor(t, "a.example", placeholder), credentialFor(t, "b.example", otherPlaceholder))
	for _, c := range []struct{ request, header, cause string }{
		{"GET https://a.example/", "Authorization: Bearer " + foreignKey, "Authorization header carries a credential"},
		{"GET https://a.example/", "X_api.Key: " + foreignKey, "header carries a credential"},
		{"GET https://a.example/", "X-Own: " + placeholder + foreignKey, "X-Own header carries a credential"},
		{"GET https://a.example/?a=b;access%5Ftoken=x", "Accept: */*", "access_token parameter carries a credential"},
		{"GET https://a.example/?q=" + placeholder, "Accept: */*", "serves only in a header"},
		{"GET https://a.example/", "Authorization: " + otherPlaceholder, "for another host"},
		{"GET http://a.example:80/", "Authorization: " + placeholder, "never sent over plain HTTP"},
	} {
		_, err := prepare(t, b, c.request, c.header)
		wantRefusal(t, err, c.cause)
	}
}

func TestAHeaderThatHasHeldAPlaceholderTakesNothingElse(t *testing.T) {
	b := newBroker(t, credentialFor(t, "a.example", placeholder))
	for _, value := range []string{foreignKey, placeholder} {
		if _, err := prepare(t, b, "GET https://a.example/", "X-Own: "+value); err != nil {
			t.Fatal(err)
		}
	}
	_, err := prepare(t, b, "GET https://a.example/", "X-Own: "+foreignKey)
	wantRefusal(t, err, "X-Own header carries a credential")
}

func TestMethodsAndPathsLimitACredential(t *testing.T) {
	limited := credentialFor(t, "a.example", placeholder)
	limited.Methods = []string{"GET"}
	limited.Paths = []string{"/v1/*"}
	b := newBroker(t, limited)
	const login = "Authorization: " + placeholder

	req, err := prepare(t, b, "GET https://a.example/v2/../v1/a?method=list", login)
	if err != nil || req.URL.EscapedPath() != "/v1/a" {
		t.Errorf("the server would get %v (%v), want the path /v1/a", req.URL, err)
	}
	for request, cause := range map[string]string{
		"PUT https://a.example/v1/a":             "PUT /v1/a is outside",
		"GET https://a.example/v1/../v2":         "GET /v2 is outside",
		"GET https://a.example/v1/..%2fv2":       "servers differ",
		"GET https://a.example/v1/a?_method=PUT": "could change the method",
	} {
		_, err := prepare(t, b, request, login)
		wantRefusal(t, err, cause)
	}
	_, err = prepare(t, b, "GET https://a.example/v1/a", login, "X-HTTP-Method-Override: PUT")
	wantRefusal(t, err, "could change the method or the path")
}

func TestCertificatesAreValidForTheirHostOnly(t *testing.T) {
	b := newBroker(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(b.PEM()))
	for _, name := range []string{"a.example", "192.0.2.1"} {
		host, _ := policy.ParseHost(name)
		issued, err := b.CertificateFor(host)
		if err != nil {
			t.Fatal(err)
		}
		leaf, err := x509.ParseCertificate(issued.Certificate[0])
		if err != nil {
			t.Fatal(err)
		}
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name}); err != nil {
			t.Error(err)
		}
		if leaf.VerifyHostname("b.example") == nil {
			t.Errorf("the certificate for %s is valid for another host", name)
		}
	}
}

// FuzzForeignKey sends an Authorization header in which each "$" of pattern is the placeholder, and each "!" is
// somebody else's key. That key must never pass. One placeholder with a little text beside it must pass, replaced.
func FuzzForeignKey(f *testing.F) {
	b := newBroker(f, credentialFor(f, "a.example", placeholder))
	for _, seed := range []string{
		"$", "Bearer $", "Bearer !", "! $", "$:!", "!:$",
		"a@b.example:$", "!@b.example:$", "a@!.example:$", "a:!:a@b.example:$",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, pattern string, isBasic bool) {
		headerWith := func(token string) string {
			text := strings.NewReplacer("$", token, "!", foreignKey).Replace(pattern)
			if isBasic {
				return basic(text)
			}
			return text
		}
		req, err := prepare(t, b, "GET https://a.example/", "Authorization: "+headerWith(placeholder))
		got := req.Header.Get("Authorization")

		isShort := len(pattern) <= len("$")+maxBesidePlaceholder
		mustPass := isShort && strings.Count(pattern, "$") == 1 && !strings.Contains(pattern, "!")
		if mustPass && (err != nil || got != headerWith(realValue)) {
			t.Fatalf("%q became %q (%v)", pattern, got, err)
		}
		if err != nil {
			return
		}
		user, password, hasLogin := req.BasicAuth()
		if !hasLogin {
			password = got
		}
		isEmail := strings.Contains(user, "@") // As part of an email address it is no key.
		if strings.Contains(password, foreignKey) || (strings.Contains(user, foreignKey) && !isEmail) {
			t.Errorf("%q passes as %q", pattern, got)
		}
	})
}
