package config

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

var grantFlags = map[policy.GrantKey]string{
	policy.GrantRead: "--read", policy.GrantWrite: "--write", policy.GrantSocket: "--socket", policy.GrantEnv: "--env", policy.GrantTimeout: "--timeout",
	policy.GrantHide: "--hide", policy.GrantNet: "--net", policy.GrantHostPort: "--host-port",
}

// FlagFor returns the grant as words for a shell in spec's working directory, or "" if it has no flag.
func FlagFor(g policy.Grant, spec *policy.View) string {
	flag := grantFlags[g.Key]
	if resource, isLimit := policy.ResourceOf(string(g.Key)); isLimit {
		flag = "--" + resource.Flag()
	}
	if flag == "" || strings.Contains(g.Value, "*") { // as a wildcard it would grant more
		return ""
	}
	value := g.Value
	if g.Key.TakesPath() {
		value = spell(value, spec.UsualPath(spec.Dir), spec.Home)
	}
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return flag + " ~/" + shell.Quote(rest)
	}
	return flag + " " + shell.Quote(value)
}

// TOMLFor returns the value as it stands in a policy file of spec's project, and
// whether that stands for this value alone.
func TOMLFor(g policy.Grant, spec *policy.View) (text string, exact bool) {
	value := g.Value
	if g.Key == policy.GrantHostPort {
		return value, true
	}
	if g.Key.TakesPath() {
		value = strings.ReplaceAll(spell(value, spec.Workspace, spec.Home), "$", "$$")
	}
	var out strings.Builder
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case strconv.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return `"` + out.String() + `"`, utf8.ValidString(value) && !strings.Contains(value, "*") && value == strings.TrimSpace(value)
}

// spell writes a path as briefly as a policy whose paths start at base can.
func spell(path, base, home string) string {
	if !hostfs.Within(path, base) || hostfs.Within(home, base) {
		return hostfs.Shorten(path, home)
	}
	relative, _ := filepath.Rel(base, path) // both are absolute
	if strings.ContainsAny(relative[:1], "~$- ") {
		return "./" + relative
	}
	return relative
}
