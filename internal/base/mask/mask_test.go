package mask

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// expand spells out the short forms with which the tables write placeholders.
var expand = strings.NewReplacer("<P>", plainPlaceholder, "<M>", Marker, "<H>", hostPlaceholder).Replace

const pemKey = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nQWE=\n-----END PRIVATE KEY-----"

var maskedCopies = []struct {
	format     Format
	text, want string
}{
	{Dotenv, "PORT=3000\n\nexport  A = 'x y' \r\nB=\"z\"\rC=w", "PORT=3000\n\nexport  A = '<P>' \r\nB=\"<P>\"\rC=<P>"},
	{Dotenv, "PIN=1234\nA: swordfish\nbob: swordfish", "PIN=<P>\nA: <P>\n# <M>"},
	{Dotenv, "A=postgres://u:p@localhost:5432/shop?x=1", "A=postgres://<M>:<M>@localhost:5432/shop"},
	{Dotenv, "A=mongodb+srv://u:p/q@db.example.com/x", "A=mongodb+srv://<M>:<M>@<H>/<M>"},
	{Dotenv, "A=http://localhost:80/?k=v\nB=https://example.com", "A=http://localhost:80/<P>\nB=https://<H>"},
	{Dotenv, "A=bob@example.org", "A=<M>@placeholder.invalid"},
	{Dotenv, `A='{"k":"v"}'` + "\n" + `B=["x1"]`, `A='{"<P>":true}'` + "\n" + `B=["<P>"]`},
	{Dotenv, "A=x1 # for the tests\nB=x1 #swordfish\nC=3#x", "A=<P> # for the tests\nB=<P> #<M>\nC=<P>"},
	{Dotenv, "PASS= # swordfish\nPASS=#swordfish", "PASS= # <M>\nPASS=<P>"},
	{Dotenv, "# A=x1\n#PORT=80\n## old key: abc123", "# A=<P>\n#PORT=80\n## <M>"},
	{Dotenv, "# The password\n# Blue Swordfish", "# The password\n# <M>"},
	{Dotenv, "A=\"x\nB=1\n# and so on\n\"\nC=1", "A=\"<P>\"\nC=1"},
	{Dotenv, "A='x\\'\nB=1'\nC=1", "A='<P>'\nC=1"},
	{Dotenv, "A=x'y\nB=1\nz'\nC=1", "A=<P>\nC=1"},
	{Dotenv, "A=it's\nC=1", "A=<P>\nC=1"},
	{Dotenv, "A=\"open\nQWE=\nC=1", "A=<P>\n# <M>\nC=1"},
	{Dotenv, "A=x\\\r\nB=1\r\nC=1", "A=<P>\r\nC=1"},
	{Dotenv, "A=" + pemKey + "\nC=1", "A=<P>\nC=1"},
	{Dotenv, pemKey + "\nC=1", "# <M>\nC=1"},
	{Dotenv, "# A=" + strings.ReplaceAll(pemKey, "\n", "\n# "), "# A=<P>\n# <M>\n# <M>\n# <M>"},
	{Dotenv, "A={\n\"k\": 1,\nB=1\n}\nC=1", "A={\"<P>\":true}\nC=1"},
	{Dotenv, "A=$(cat <<EOF\nB=1\nEOF\n)\nC=1", "A=<P>\nC=1"},
	{Dotenv, "A=\"\"\"\nB=1\n\"\"\"\nC=1", "A=\"<P>\"\nC=1"},
	{Dotenv, "swordfish\nAB==\nxK9mP2vLq8Zr=1\nexport A\nuse flake", "# <M>\n# <M>\n# <M>\nexport A\nuse flake"},
	{Dotenv, expand("A=<P>x1\n# <M> x1\nB=https://<H>/x1"), "A=<P>\n# <M>\nB=https://<H>/<M>"},
	{Dotenv, "\ufeffA=caf\xe9\n# caf\xe9", "A=<P>\n# <M>"},
	{Npmrc, "//r.example.com/:_authToken=x1\n; _auth=x1", "//r.example.com/:_authToken=<P>\n; _auth=<P>"},
	{Npmrc, "registry=https://u:p@r.example.com/\nother=x1", "registry=https://<M>:<M>@<H>/<M>\nother=<P>"},
	{Npmrc, "//r.example.com/xK9mP2vLq8Zr/:always-auth=true", "# <M>"},
	{
		INI,
		"[pypi]\nusername = __token__\npassword: x1\n  more=1\n[b]",
		"[pypi]\nusername = __token__\npassword: <P>\n[b]",
	},
	{
		YAML,
		"npmScopes:\n  acme:\n    npmAuthToken: x1\npins:\n  bob: 1234\nk: |\n  a: 1\nn: 1",
		"npmScopes:\n  acme:\n    npmAuthToken: <P>\npins:\n  bob: <P>\nk: <P>\nn: 1",
	},
	{
		Netrc,
		"machine example.com login bob password \"a b\"\n# password x1\ndefault password\n test",
		"machine example.com login <P> password \"<P>\"\n# <M>\ndefault password\n <P>",
	},
	{URLs, "https://bob:x1@example.com\n", "https://<M>:<M>@<H>\n"},
	{
		TFVars,
		"region = \"eu-west-1\" // x1y2z3\npin = 1234\nm = { a = [\"x1\", 2] }\nk = <<-EOT\n a = 1\n EOT\n/* x1y2z3 */",
		"region = \"eu-west-1\" // <M>\npin = \"<P>\"\nm = { a = [\"<P>\", 2] }\nk = \"<P>\"\n/* <M> */",
	},
	{JSON, `{"pins":{"bob":12},"n":3,"xK9mP2vLq8Zr":"a\"b"}`, `{"pins":{"bob":"<P>"},"n":3,"<M>":"<P>"}`},
}

func TestMaskedCopies(t *testing.T) {
	for _, c := range maskedCopies {
		got := Copy(c.format, c.text, Options{})
		if want := expand(c.want); got.Text != want || !got.IsChanged || !HasPlaceholder(got.Text) {
			t.Errorf("%q:\n got %q\nwant %q", c.text, got.Text, want)
		}
		checkInvariants(t, c.format, c.text)
	}
}

// checkInvariants checks that a masked copy is an ordinary file, and that so is a file whose Settings are all known.
func checkInvariants(t *testing.T, f Format, text string) {
	t.Helper()
	masked := Copy(f, text, Options{})
	if again := Copy(f, masked.Text, Options{}); again.IsChanged {
		t.Errorf("%s %q became %q, and then %q", f, text, masked.Text, again.Text)
	}
	if got := Copy(f, text, knowing(f, text)); got.IsChanged || got.Text != text {
		t.Errorf("%s %q is known, and became %q", f, text, got.Text)
	}
}

func knowing(f Format, text string) Options {
	var o Options
	for _, s := range Settings(f, text) {
		o.Known = append(o.Known, Fingerprint(s))
	}
	return o
}

const pemCertificate = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"

func TestOrdinaryFiles(t *testing.T) {
	for format, texts := range map[Format][]string{
		Dotenv: {"", "\ufeff# Server settings\r\nPORT=3000\r\nAPI_KEY=\r\nNAME=\"${APP_NAME}\" # the default\r\n"},
		Npmrc: {`registry=https://registry.example.com/
@acme:registry=https://git.example.com/api/v4/projects/1234567/packages/npm/
//git.example.com/api/v4/projects/1234567/packages/npm/:_authToken=${NPM_TOKEN}
; Install peer dependencies
always-auth=true
node-linker=hoisted
save-prefix=~
save-exact
public-hoist-pattern[]=*eslint*
public-hoist-pattern[]=@types/*
node-options=--max-old-space-size=4096
use-node-version=20.11.1
electron_mirror=https://example.com/mirrors/electron/
`},
		INI: {"[distutils]\nindex-servers =\n    pypi\n    testpypi\n\n[pypi]\nrepository = https://example.com/legacy/\n"},
		YAML: {"nodeLinker: node-modules\nyarnPath: .yarn/releases/yarn-4.1.0.cjs\nplugins:\n" +
			"  - path: .yarn/plugins/@yarnpkg/plugin-tools.cjs\n    spec: \"@yarnpkg/plugin-tools\"\n"},
		TFVars:  {"count = 3\nzones = [\"us-east-1\"]\n"},
		Key:     {"", "Issuer: someone\n" + pemCertificate, zipStart + "\x00", "ssh-ed25519 AAAA"},
		Account: {`{"type": "user", "client_id": "x1", "client_secret": ""}`},
		Closed:  {"\n"},
	} {
		for _, text := range texts {
			if got := Copy(format, text, Options{}); got.IsChanged || got.Text != text {
				t.Errorf("%s %q became %+v", format, text, got)
			}
		}
	}
}

func TestClosedFiles(t *testing.T) {
	longBundle := strings.Repeat(pemCertificate, MaxSize/len(pemCertificate)+1)[:MaxSize]
	for format, texts := range map[Format][]string{
		Dotenv:    {"A=1\x00", "A\x00=\x001\x00", strings.Repeat("\n", MaxSize+1)},
		Netrc:     {"machine a password two words", "macdef init\nx"},
		TFVars:    {"a = swordfish", "a = \"open\nb = 1", "/* open"},
		Key:       {pemKey, pemCertificate + pemKey, "0123456789abcdef", "\x30\x82\x00", longBundle},
		Account:   {`{"private_key": "x1"`, `{"installed":{"clientSecret" : "x1"}}`},
		Closed:    {"{}"},
		"unknown": {"A=1"},
	} {
		for _, text := range texts {
			if got := Copy(format, text, Options{}); !got.IsClosed || !got.IsChanged || got.Text != "" {
				t.Errorf("%s %.40q became %.40q", format, text, got.Text)
			}
			if got := Settings(format, text); !slices.Equal(got, []Setting{{Value: text}}) {
				t.Errorf("%s %.40q has %d settings", format, text, len(got))
			}
			checkInvariants(t, format, text)
		}
	}
}

func TestOptions(t *testing.T) {
	o := knowing(Dotenv, "A='x1'\nB=x1\nM=\"x\ny\"")
	o.Revealed = []string{"C", "D", "F", "K", CommentKey}
	o.Tokens = map[string]string{"D": "token", "E": "token"}
	text := "A=x1\nB=x2\nB=x3\nM=\"x\r\ny\"\nC=x1\n# C=x2\nD='x1'\nE= # none\nF=1 G=x1\nK=" + pemKey + "\n# x1y2z3"
	want := "A=x1\nB=<P>\nB=<P>\nM=\"x\r\ny\"\nC=x1\n# C=<P>\nD='token'\nE=token # none\nF=<P>\nK=" + pemKey + "\n# <M>"
	got := Copy(Dotenv, text, o)
	if got.Text != expand(want) || !slices.Equal(got.Hidden, []string{"B", "D", "E", "F"}) {
		t.Errorf("got %q, with %q hidden", got.Text, got.Hidden)
	}
}

func toUTF16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestUTF16IsMaskedLikeUTF8(t *testing.T) {
	if got := Copy(Dotenv, toUTF16(t, "PORT=1\nA=x1\n"), Options{}); got.Text != expand("PORT=1\nA=<P>\n") {
		t.Errorf("got %+v", got)
	}
}

func TestAFileThatNeedsEndlessSearchingIsClosed(t *testing.T) {
	if !Copy(Dotenv, strings.Repeat("A={x\n", MaxSize/5), Options{}).IsClosed {
		t.Error("it is not closed")
	}
}

func TestHostileFilesTakeLittleTime(t *testing.T) {
	for _, piece := range []string{"A={x\n", "A=\\\n", "A=<<X\n", "# a ", "a={", "/**/", "\"", pemStart + "\n", "a: \n "} {
		text := strings.Repeat(piece, MaxSize/32/len(piece))
		for _, f := range []Format{Dotenv, YAML, TFVars, Netrc} {
			start := time.Now()
			Copy(f, text, Options{})
			if took := time.Since(start); took > 3*time.Second {
				t.Errorf("%s: many of %q took %v", f, piece, took)
			}
		}
	}
}
