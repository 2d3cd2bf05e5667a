package mask

import (
	"crypto/rand"
	"strings"
	"testing"
)

func TestRestore(t *testing.T) {
	const a, b, p = "x7Qp2vLm9Zr4", "k3Jd8sWq1Yt6", plainPlaceholder
	for _, c := range []struct {
		format              Format
		earlier, text, want string
		isWhole             bool
	}{
		{Dotenv, "A=" + a + "\nPORT=1", "PORT=2\nA=" + p, "PORT=2\nA=" + a, true},
		{Dotenv, "A='$" + a + "'", `A="` + p + `"`, "A='$" + a + "'", true},
		{Dotenv, "A=" + a + "\nB=" + b, "A=" + p + "\nB=new", "A=" + a + "\nB=new", true},
		{Dotenv, "A=" + a + "\nB=" + b, "A=" + p, "A=" + a, false},
		{Dotenv, "A=" + a, "B=" + p, "B=" + p, false},
		{Dotenv, "A=" + a, "A=x" + p, "A=x" + p, false},
		{Dotenv, "# " + b + "\nA=" + a, "# " + Marker + "\nA=" + p + "\n", "# " + Marker + "\nA=" + a + "\n", false},
		{Dotenv, "A=" + a, "A=" + TokenPrefix + rand.Text(), "A=" + a, true},
		{Netrc, "password " + a + " password " + b, "password " + p, "password " + p, false},
	} {
		if got, isWhole := Restore(c.format, c.earlier, c.text); got != c.want || isWhole != c.isWhole {
			t.Errorf("Restore(%q, %q) = %q, %v", c.earlier, c.text, got, isWhole)
		}
	}
	for format, text := range map[Format]string{
		Dotenv: "U=postgres://a:" + a + "@localhost/x\nJ=\"{\\\"a\\\":\\\"" + b + "\\\"}\"\n",
		JSON:   `{"a": "` + a + `", "pin": 1234}`,
		TFVars: "a = \"" + a + "\"\npin = 1234\n",
		YAML:   "a:\n  token: " + a + "\n",
	} {
		got, isWhole := Restore(format, text, "\n"+Copy(format, text, Options{}).Text)
		if strings.TrimPrefix(got, "\n") != text || !isWhole {
			t.Errorf("%s: got %q, %v", format, got, isWhole)
		}
	}
}
