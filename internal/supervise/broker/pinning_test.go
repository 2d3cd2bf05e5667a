package broker

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
)

// FuzzPinning puts someone else's key in a credential's header, among any text and stand-ins.
func FuzzPinning(f *testing.F) {
	const realValue, otherKey = "dummy-real-value", "key_of_someone_else_0123456789"
	home := f.TempDir()
	if err := os.WriteFile(home+"/p.toml", []byte("[[credential]]\nenv = 'A'\nfrom.env = 'A'\nhosts = 'a.example'"), 0o600); err != nil {
		f.Fatal(err)
	}
	spec, err := loader.Load(loader.Request{Dir: home, Environ: []string{"HOME=" + home, "A=" + realValue}, Policy: "p.toml"})
	if err != nil {
		f.Fatal(err)
	}
	b, err := New(&spec.Network)
	if err != nil {
		f.Fatal(err)
	}
	to, _ := policy.ParseDestination("a.example", policy.PortHTTPS)
	for _, seed := range []string{"Bearer $", "Bearer !", "! $", "$:!", "!:$", "a@b.example:$", "!@b.example:$", "a@!.example:$", "a:!:a@b.example:$"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, pattern string, basic bool) {
		u := use{text: strings.ReplaceAll(pattern, "!", otherKey), basic: basic}
		req := &http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/"}, Header: http.Header{"Authorization": {u.with("$", spec.Network.Credentials[0].StandIn)}}}
		if b.Prepare(t.Context(), req, to, true) != nil {
			return
		}
		user, password, isBasic := req.BasicAuth()
		if !isBasic {
			password = req.Header.Get("Authorization")
		}
		// As part of an email address it is no key.
		if strings.Contains(password, otherKey) || strings.Contains(user, otherKey) && !strings.Contains(user, "@") {
			t.Errorf("%q passes as %q", pattern, req.Header)
		}
	})
}
