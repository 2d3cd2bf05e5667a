package loader

import (
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/secret"
)

// A token is a credential in one of a repository's settings.
type token struct {
	file    string
	setting gitrepo.Entry
}

func holdsToken(e gitrepo.Entry) bool {
	return secret.HasLogin(strings.ToLower(e.Value)) && !hasPlainUser(e.Value) || e.Name == "extraheader" && secret.IsValue(e.Value)
}

// hasPlainUser recognises a URL whose login is a short name, as some hosts hand out.
func hasPlainUser(url string) bool {
	const shortestToken = 20
	_, rest, _ := strings.Cut(url, "://")
	login, _, _ := strings.Cut(rest, "@")
	return !strings.Contains(login, ":") && len(login) < shortestToken && !secret.IsValue(login)
}

// noteTokens warns of credentials that git needs in a file that the command needs.
func (r *resolver) noteTokens() {
	for _, t := range r.tokens {
		if key := t.setting.Key(); r.spec.Decide(t.file).Access.ShowsHost() {
			if t.setting.Section != "remote" || secret.IsValue(key) {
				key = t.setting.Section + "." + t.setting.Name // the subsection may be the URL
			}
			r.note("the command can read the credential in %s (%s); move it to a credential helper", r.Short(t.file), key)
			return
		}
	}
}
