package policy

import (
	"strings"

	"cordon/internal/gitfile"
)

// A token is a credential in one of a repository's settings.
type token struct {
	file    string
	setting gitfile.Entry
}

func holdsToken(e gitfile.Entry) bool {
	return hasLogin(strings.ToLower(e.Value)) && !hasPlainUser(e.Value) || e.Name == "extraheader" && secretValue(e.Value)
}

// hasPlainUser recognises a URL whose login is a short name, as some hosts hand out.
func hasPlainUser(url string) bool {
	const shortestToken = 20
	_, rest, _ := strings.Cut(url, "://")
	login, _, _ := strings.Cut(rest, "@")
	return !strings.Contains(login, ":") && len(login) < shortestToken && !secretValue(login)
}

// noteTokens warns of credentials that git needs in a file that the command needs.
func (r *resolver) noteTokens() {
	for _, t := range r.tokens {
		if key := t.setting.Key(); r.spec.Decide(t.file).Access.ShowsHost() {
			if t.setting.Section != "remote" || secretValue(key) {
				key = t.setting.Section + "." + t.setting.Name // the subsection may be the URL
			}
			r.note("the command can read the credential in %s (%s); move it to a credential helper", r.short(t.file), key)
			return
		}
	}
}
