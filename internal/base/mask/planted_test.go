package mask

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
)

var scannedFormats = []Format{Dotenv, Npmrc, INI, YAML, Netrc, URLs, TFVars, JSON}

// hidingPlaces are ways to write a secret, which takes the place of %. At |, the secret is cut in two.
var hidingPlaces = []string{
	"A=%", "export A='%'", `A="%" # note`, "A: %", "%", "%=1", "# %", "; %", "# A=%", "# the old one is %", "A=1 # %",
	"A=1 B=%", "A=http://localhost/%", "A=http://localhost/?k=%", "A=redis://:%@localhost", "A=https://%@example.com",
	"A=%@example.com", "A=${B:-%}", "A=${%}", "A=test,%", "A=%://localhost", "A=" + plainPlaceholder + "%", "[%]",
	"export %", "A=\"|\n|\"", "A=|\\\n|", "A=" + pemStart + "KEY\n|\n|\n" + pemEnd, "A={\n\"k\": \"%\"\n}", "A=<<E\n%\nE",
	"registry=https://example.com/%/", "//example.com/%/:_authToken=1", "//example.com/:_authToken=%", "tag=%",
	"machine example.com password %", "machine %", `a = "%"`, `a = { "%" = 1 }`, `{"a": ["%"]}`, "/* % */",
	"# see https://example.com/%", "A=http://%.localhost",
}

var neighbours = []string{
	"", "PORT=3000", "# Some settings", `B="`, "B='", "B=it's", `B=\`, "B={", "}", "B=", "[pypi]", "  b: 1", "b = 1",
}

func randomSecret(r *rand.Rand) string {
	raw := make([]byte, 18+r.IntN(30))
	for i := range raw {
		raw[i] = byte(r.Uint32())
	}
	encodings := []func([]byte) string{
		hex.EncodeToString, base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString,
		base32.StdEncoding.EncodeToString,
	}
	return pick(r, encodings)(raw)
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

func plant(place, planted string) string {
	place = strings.Replace(place, "|", planted[:len(planted)/2], 1)
	place = strings.Replace(place, "|", planted[len(planted)/2:], 1)
	return strings.ReplaceAll(place, "%", planted)
}

func checkHidden(t *testing.T, f Format, text, planted string) {
	t.Helper()
	const shortestLeak = 8
	got := Copy(f, text, Options{})
	shown := got.Text + strings.Join(got.Hidden, " ")
	for i := 0; i+shortestLeak <= len(planted); i++ {
		if strings.Contains(shown, planted[i:i+shortestLeak]) {
			t.Errorf("%s %q shows its secret: %q", f, text, shown)
			return
		}
	}
}

func TestPlantedSecretsNeverShow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		planted := randomSecret(r)
		lines := []string{pick(r, neighbours), plant(pick(r, hidingPlaces), planted), pick(r, neighbours)}
		text := strings.ReplaceAll(strings.Join(lines, "\n"), "\n", pick(r, []string{"\n", "\r\n", "\r"}))
		text = pick(r, []string{text, text, "\ufeff" + text, toUTF16(t, text), text + "\n# \xe9"})
		f := pick(r, scannedFormats)
		checkHidden(t, f, text, planted)
		checkInvariants(t, f, text)
	}
}

func TestJumbledSyntaxKeepsTheInvariants(t *testing.T) {
	pieces := strings.Split("A=|PIN=|b = |c: |\n|\n|\n|\r|\r\n| |  |#| # |;|\"|'|`|\\|{|}|[|]|$(|)|<<E|E|x1|1|,|=|:|@|/|"+
		"://|http://localhost|//|/*|*/|export |machine |password |- |the key|é|"+pemStart+"|"+pemEnd, "|")
	r := rand.New(rand.NewPCG(3, 4))
	for range 10000 {
		var text strings.Builder
		for range r.IntN(12) {
			text.WriteString(pick(r, pieces))
		}
		checkInvariants(t, pick(r, scannedFormats), text.String())
	}
}

func FuzzCopy(f *testing.F) {
	for _, c := range maskedCopies {
		f.Add(c.text[:len(c.text)/2], c.text[len(c.text)/2:])
	}
	const planted = "xK9mP2vLq8Zr4TbW7nYc3HdF"
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, planted[:2]) {
			t.Skip()
		}
		for _, format := range scannedFormats {
			checkHidden(t, format, before+planted+after, planted)
			checkInvariants(t, format, before+after)
		}
	})
}
