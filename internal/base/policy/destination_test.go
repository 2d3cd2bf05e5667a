package policy

import (
	"net/netip"
	"net/url"
	"path"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
)

func FuzzParseHost(f *testing.F) {
	for _, seed := range []string{
		"API.example.com.", "bücher.example", "0x7f.1", "2130706433", "[::ffff:1.2.3.4]", "a_b-.x",
		"１.２.３.４", "fe80::1%lo", "a..b", "0x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, err := ParseHost(text)
		if err != nil {
			return
		}
		if again, err := ParseHost(host.String()); err != nil || again != host {
			t.Errorf("%q became %v, and then %v (%v)", text, host, again, err)
		}
		// A name must not look like an address, nor hold a character to which a proxy gives a meaning.
		_, err = netip.ParseAddr(host.Name())
		if err == nil || strings.Trim(host.Name(), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
			t.Errorf("%q became the name %q", text, host.Name())
		}
		to := Destination{host, 8080}
		if again, err := ParseDestination(to.String(), 0); err != nil || again != to {
			t.Errorf("%v became %v (%v)", to, again, err)
		}
	})
}

func FuzzParseHostRule(f *testing.F) {
	for _, seed := range []string{
		"*", "*:22", "*.Example.org.", "10.1.2.3/8:5432", "[2001:db8::]/32:1", "[::1]:80",
		"2001:db8::1", "https://a@b/c", "*.*", "1.2.3",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseHostRule(text, Origin{})
		if err != nil {
			return
		}
		// Network.Key hashes the spelling, so two different rules must never have the same one.
		if again, err := ParseHostRule(rule.String(), Origin{}); err != nil || again != rule {
			t.Errorf("%q became %v, and then %v (%v)", text, rule, again, err)
		}
	})
}

func FuzzNormalPath(f *testing.F) {
	for _, seed := range []string{
		"/a/./b/../c//", "/a/%2e%2E/b", "/a/..%2fb", "/a/%252e%252e/b", `/a/..\b`, "/a/..;/b", "/%4",
		"/é%2f*", "/a/%25%32%65./b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		normal, ok := NormalPath(text)
		if !ok {
			return
		}
		if again, ok := NormalPath(normal); !ok || again != normal {
			t.Errorf("%q became %q, and then %q", text, normal, again)
		}
		// However often a server unescapes the path, it must not find a way up.
		for reading := normal; ; {
			served := path.Clean("root" + strings.ReplaceAll(reading, `\`, "/"))
			if !hostfs.Within(served, "root") || strings.Contains(reading+"/", "/../") {
				t.Fatalf("%q can be read as %q", normal, reading)
			}
			unescaped, err := url.PathUnescape(reading)
			if err != nil || unescaped == reading {
				return
			}
			reading = unescaped
		}
	})
}
