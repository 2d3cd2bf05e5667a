package gitrules

import (
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/secret"
)

// A token is a credential in a repository's config. git needs that file, so cordon cannot hide it and only warns.
type token struct {
	file    string
	setting gitrepo.Entry
}

// findToken records the first credential in a file, if there is one.
func (r *Rules) findToken(file configFile) {
	if i := slices.IndexFunc(file.entries, holdsToken); i >= 0 {
		r.tokens = append(r.tokens, token{file.Path, file.entries[i]})
	}
}

func holdsToken(e gitrepo.Entry) bool {
	if e.Name == "extraheader" && secret.IsValue(e.Value) {
		return true
	}
	return secret.HasLogin(strings.ToLower(e.Value)) && !hasPlainUser(e.Value)
}

// hasPlainUser reports whether a URL's login is only a short user name, as in the clone URLs of some hosts.
func hasPlainUser(address string) bool {
	const shortestToken = 20
	_, rest, _ := strings.Cut(address, "://")
	login, _, _ := strings.Cut(rest, "@")
	return !strings.Contains(login, ":") && len(login) < shortestToken && !secret.IsValue(login)
}

// noteReadableToken warns of the first token that the command can read.
func (r *Rules) noteReadableToken() {
	for _, t := range r.tokens {
		if !r.Spec.Decide(t.file).Access.ShowsHost() {
			continue
		}
		key := t.setting.Key()
		if t.setting.Section != "remote" || secret.IsValue(key) {
			key = t.setting.Section + "." + t.setting.Name // The subsection may be the URL with the token in it.
		}
		r.Note("the command can read the credential in %s (%s); move it to a credential helper", r.Short(t.file), key)
		return
	}
}
