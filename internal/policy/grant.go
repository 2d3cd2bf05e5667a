package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Grant is one value for one key, which would let a command do more.
type Grant struct {
	Key GrantKey
	// Value is a real, absolute path if the key takes one.
	Value string
}

// A GrantKey is a key of a policy that gives something.
type GrantKey string

// The keys that cordon proposes.
const (
	GrantRead     GrantKey = keyRead
	GrantWrite    GrantKey = keyWrite
	GrantSocket   GrantKey = keySockets
	GrantDevice   GrantKey = keyDevices
	GrantEnv      GrantKey = keyPass
	GrantTimeout  GrantKey = keyTimeout
	GrantNet      GrantKey = keyAllow
	GrantHostPort GrantKey = keyHostPorts
	// GrantHide takes back a part of what another gives.
	GrantHide GrantKey = keyHide
)

var grantFlags = map[GrantKey]string{
	GrantRead: "--read", GrantWrite: "--write", GrantSocket: "--socket", GrantEnv: "--env", GrantTimeout: "--timeout",
	GrantHide: "--hide", GrantNet: flagNet, GrantHostPort: flagHostPort,
}

// GrantFor returns what would allow a destination.
func GrantFor(to Destination) Grant {
	if slices.Contains(Loopbacks(), to.addr) {
		return Grant{GrantHostPort, strconv.Itoa(int(to.Port))}
	}
	return GrantHost(to)
}

// GrantHost returns the entry of net.allow for a destination.
func GrantHost(to Destination) Grant {
	if to.Port == PortHTTP || to.Port == PortHTTPS {
		to.Port = 0
	}
	return Grant{GrantNet, to.String()}
}

// GrantAmount returns the setting of a limit.
func GrantAmount(resource Resource, amount int64) Grant {
	return Grant{GrantKey(resource.Key()), resource.Format(amount)}
}

// TakesOne reports whether the key has one value, and not a list.
func (k GrantKey) TakesOne() bool { return strings.HasPrefix(string(k), limitsTable) }

func (k GrantKey) takesPath() bool { return strings.HasPrefix(string(k), "fs.") }

// Flag returns the grant as words for a shell in spec's working directory, or "" if it has no flag.
func (g Grant) Flag(spec *Spec) string {
	flag := grantFlags[g.Key]
	if resource, isLimit := resourceOf(string(g.Key)); isLimit {
		flag = "--" + resource.Flag()
	}
	if flag == "" || strings.Contains(g.Value, "*") { // as a wildcard it would grant more
		return ""
	}
	value := g.Value
	if g.Key.takesPath() {
		value = spell(value, spec.Moved.Origin(spec.Dir), spec.Home)
	}
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return flag + " ~/" + ShellWord(rest)
	}
	return flag + " " + ShellWord(value)
}

// TOML returns the value as it stands in a policy file of spec's project, and
// whether that stands for this value alone.
func (g Grant) TOML(spec *Spec) (text string, exact bool) {
	value := g.Value
	if g.Key == GrantHostPort {
		return value, true
	}
	if g.Key.takesPath() {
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
	if !Within(path, base) || Within(home, base) {
		return Shorten(path, home)
	}
	relative, _ := filepath.Rel(base, path) // both are absolute
	if strings.ContainsAny(relative[:1], "~$- ") {
		return "./" + relative
	}
	return relative
}

// ShellWord quotes text as one word for bash, with nothing in it that could steer a terminal.
func ShellWord(text string) string {
	if text != "" && strings.TrimFunc(text, func(r rune) bool { return isNameRune(r) || strings.ContainsRune("-./:@%+,=", r) }) == "" {
		return text
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	quoted := strconv.Quote(text)
	return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}
