package audit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
)

// minSecretLength is the length of the shortest value that is redacted. A shorter one is likely a switch such as
// "1" or "yes", and would match all over the log.
const minSecretLength = 4

// A redactor takes secrets out of text: the values of the variables that hold one, and whatever has the shape of one.
type redactor struct {
	// values are the known secrets, longest first, so that none is left in part because it contains another.
	values []string
	// dir is the working directory.
	dir string
}

// newRedactor knows the secrets in the caller's variables, in those that the policy sets, in its credentials, and
// in what it shows of secret files.
func newRedactor(spec *policy.Spec) *redactor {
	r := &redactor{dir: spec.Dir}
	for _, variable := range slices.Concat(spec.Env, spec.Dropped, shownSettings(spec)) {
		if !holdsSecret(variable) {
			continue
		}
		r.add(variable.Value)
		// If the command uses the value as a path, the log has it in its cleaned form.
		if asPath := filepath.Clean(variable.Value); asPath != variable.Value {
			r.add(asPath)
		}
		// The password in a URL may also appear by itself.
		if login, _, found := strings.Cut(variable.Value, "@"); found && secret.HasLogin(variable.Value) {
			r.add(login[strings.LastIndexAny(login, ":/")+1:])
		}
	}
	for _, credential := range spec.Network.Credentials {
		r.add(credential.From.Value)
	}
	slices.SortFunc(r.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return r
}

func (r *redactor) add(value string) {
	if len(value) >= minSecretLength {
		r.values = append(r.values, value)
	}
}

func holdsSecret(variable policy.Variable) bool {
	if len(variable.Value) < minSecretLength || !variable.IsSecret() {
		return false
	}
	switch strings.ToLower(variable.Value) {
	case "true", "false", "none":
		return false
	}
	// The path of a file that holds a secret is not itself one. Nor is that in PWD, whose name suggests a password.
	if filepath.IsAbs(variable.Value) {
		return !hostfs.Exists(variable.Value) && !strings.HasSuffix(variable.Name, "PWD")
	}
	return true
}

// text returns text without its secrets.
//
// The part of a path that it shares with the working directory is left alone. A weak password may happen to be a
// project's name, and a gap in so well-known a path would give it away.
func (r *redactor) text(text string) string {
	shared := r.sharedDir(text)
	rest := text[len(shared):]
	for _, value := range r.values {
		rest = strings.ReplaceAll(rest, value, secret.Redacted)
	}
	return shared + secret.Redact(rest)
}

// sharedDir returns the deepest directory that holds both text and the working directory, or "" if only / does.
func (r *redactor) sharedDir(text string) string {
	for dir := r.dir; len(dir) > 1; dir = filepath.Dir(dir) {
		if hostfs.Within(text, dir) {
			return dir
		}
	}
	return ""
}

// namedValue is like text, but takes out the whole value if its name suggests a secret.
func (r *redactor) namedValue(name, value string) string {
	if secret.IsName(strings.ReplaceAll(name, "-", "_")) {
		return secret.Redacted
	}
	return r.text(value)
}

// argv returns a command line without its secrets.
func (r *redactor) argv(argv []string) []string {
	clean := make([]string, len(argv))
	for i := range argv {
		clean[i] = r.argument(argv, i)
	}
	return clean
}

// argument redacts one argument, which those before it may announce as a secret.
func (r *redactor) argument(argv []string, i int) string {
	arg := argv[i]
	if i == 0 || strings.HasPrefix(arg, "--") {
		return r.text(arg)
	}
	previous := argv[i-1]
	user, _, hasPassword := strings.Cut(arg, ":")
	if hasPassword && (previous == "-u" || previous == "--user") { // curl -u USER:PASSWORD
		return r.text(user) + ":" + secret.Redacted
	}
	isOptionValue := strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") // --password VALUE
	isSettingValue := i > 1 && argv[i-2] == "set"                                         // npm config set NAME VALUE
	if isOptionValue || isSettingValue {
		return r.namedValue(previous, arg)
	}
	return r.text(arg)
}
