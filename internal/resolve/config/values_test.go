package config

import (
	"testing"
	"time"

	"cordon/internal/base/policy"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0.5": 500 * time.Millisecond, "2 min": 2 * time.Minute, " 1h 30M ": 90 * time.Minute,
		"1.5 hours": 90 * time.Minute, "250ms": 250 * time.Millisecond, "0": 0, "None": 0, "0.0000000001": 1,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "-1", "1,5 s", "1:30", "1h30", "1 000", "s", "1e3", "NaN", "1..2", "5 months", "9999999999999 days",
	} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"512m": 512 << 20, "512MB": 512 << 20, "512 Mi": 512 << 20, " 2 GiB ": 2 << 30, "2\u00a0gb": 2 << 30,
		"1.5G": 3 << 29, ".5t": 1 << 39, "64k": 64 << 10, "100 bytes": 100, "1073741824": 1 << 30,
	} {
		if got, err := parseSize(text, mebibyte); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
		if again, err := parseSize(policy.FormatSize(want), mebibyte); again != want || err != nil {
			t.Errorf("%d is written as %q", want, policy.FormatSize(want))
		}
	}
	for _, text := range []string{
		"", "512", "-1g", "1,5 GB", "1 000 MB", "GiB", "1e9", "1g 512m", "1..2g", "50%", "2 Gbit", "9999999999 TB",
	} {
		if got, err := parseSize(text, mebibyte); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestExpand(t *testing.T) {
	host := &Host{HomeName: "/h*", Env: map[string]string{"HOME": "/h*", "DATA": "/d"}}
	const refused = ""
	for _, c := range []struct {
		text   string
		syntax PathSyntax
		want   string
	}{
		{"~/*.pem", FileSyntax, "/h*/" + Wildcard + ".pem"},
		{"/a${DATA}x/$$DATA", FileSyntax, "/a/dx/$DATA"},
		{"$DATA/$DATA", FlagSyntax, "/d/$DATA"},
		{"$HOME/a", UntrustedSyntax, "/h*/a"},
		{"$DATA/a", UntrustedSyntax, refused},
		{"$UNSET/a", FileSyntax, refused},
		{"~root/a", FileSyntax, refused},
		{"a/**", FileSyntax, refused},
	} {
		if got, err := host.Expand(c.text, c.syntax); got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
