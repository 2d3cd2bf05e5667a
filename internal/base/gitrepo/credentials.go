package gitrepo

import (
	"slices"
	"strings"

	"cordon/internal/base/secret"
	"cordon/internal/base/shell"
)

// Placeholder takes the place of a credential in a masked config.
const Placeholder = "hidden-by-cordon"

// hide returns the text of a piece with placeholders for its credentials. It depends on nothing but the piece's text,
// its section and its name, so a piece is hidden alike wherever in a file it stands.
func hide(p piece) string {
	text := p.text()
	switch {
	case p.kind == invalidPiece:
		return "!" + Placeholder // git refuses this line too.
	case p.kind == commentPiece:
		return hideText(text, text[:1]+" "+Placeholder)
	case p.kind == valuePiece:
		return hideValue(p.entry)
	case p.entry.Section == "branch":
		return text // The name of a branch is also that of a file.
	}
	return hideText(text, Placeholder)
}

func hideValue(e Entry) string {
	switch {
	case isBoolean(e.Value):
		return e.Value
	case e.Name == "extraheader":
		name, _, hasName := strings.Cut(e.Value, ":")
		if hasName && !strings.ContainsFunc(name, endsWord) && hideTokens(name) == name {
			return name + ": " + Placeholder
		}
		return Placeholder
	case e.Section == "credential" && e.Name == "helper":
		return hideText(e.Value, "!: "+Placeholder) // git runs this, and it does nothing.
	case e.Section != "alias" && isSecretName(e.Name):
		return Placeholder
	}
	return hideText(e.Value, Placeholder)
}

func isBoolean(value string) bool {
	return slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(value))
}

// isSecretName reports whether a setting, an option or a parameter by this name holds a secret. git's names join
// their words without a separator, so the last word is found by its spelling.
func isSecretName(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	endsIn := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(name, word) })
	}
	if !secret.IsName(name) && !endsIn("pass", "pwd", "key", "extraheader") {
		return false
	}
	// These say where a secret is or how it is used, as http.cookieFile and credential.credentialStore do.
	return !endsIn("file", "path", "dir", "command", "cmd", "helper", "store", "type", "mode", "modes", "url", "endpoint",
		"askpass", "bypass", "signingkey", "sslkey", "pubkey", "publickey")
}

// hideText replaces the credentials in the URLs of text, and well-known tokens. If another credential seems to be
// left, nothing says where that ends, and the result is whole.
func hideText(text, whole string) string {
	// The time to search a hostile text grows with the square of its length.
	const longestText = 4096
	if len(text) > longestText {
		return whole
	}
	// Most values are names of refs and remotes, and for them a quicker search is enough.
	if !strings.ContainsAny(text, ":= \t\n") && !secret.IsValue(text) {
		return hideTokens(text)
	}
	// A proxy may be given without a scheme.
	const scheme = "proxy://"
	if !strings.ContainsAny(text, " \t\n") && isLoginWithoutScheme(text) {
		return strings.TrimPrefix(hideText(scheme+text, whole), scheme)
	}
	var hidden, outsideURLs strings.Builder
	for {
		before, after, found := strings.Cut(text, "://")
		hidden.WriteString(before)
		outsideURLs.WriteString(before + " ")
		if !found {
			break
		}
		var url string
		url, text = hideURL(before, after)
		hidden.WriteString("://" + url)
	}
	if mayHoldCredential(outsideURLs.String()) {
		return whole
	}
	return hideTokens(hidden.String())
}

// hideURL hides the credentials of the URL that has before and after around its "://". It returns the URL's part of
// after, and the rest.
func hideURL(before, after string) (url, rest string) {
	login, address, hasLogin := cutLogin(after)
	end := strings.IndexAny(address, " \t\n")
	if end < 0 {
		end = len(address)
	}
	// Another URL can be a part of this one, as in the address of a mirror.
	if inner := strings.Index(address[:end], "://"); inner >= 0 && !strings.Contains(address[:inner], "?") {
		end = strings.LastIndexFunc(address[:inner], endsWord) + 1
	}
	url, rest = hideParameters(address[:end]), address[end:]
	if !hasLogin {
		return url, rest
	}

	user, password, hasPassword := strings.Cut(login, ":")
	isWeb := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(before), "s"), "http")
	// Some services take a token for the user's name, with any password or a fixed one.
	const longName = 20
	mayBeToken := len(password) <= 1 || strings.HasPrefix(password, "x-oauth") || len(user) >= longName
	if isWeb && mayBeToken && !isAccountName(user, url) {
		user = Placeholder
	}
	if password != "" {
		password = Placeholder
	}
	if hasPassword {
		user += ":" + password
	}
	return user + "@" + url, rest
}

// cutLogin splits what follows a "://" at the @ that ends the user's name and password.
func cutLogin(text string) (login, address string, found bool) {
	authority := text
	if end := strings.IndexAny(text, "/ \t\n"); end >= 0 {
		authority = text[:end]
	}
	at := strings.LastIndexByte(authority, '@')
	// What follows a colon and is no port is a password, even if it has a slash or a space that is not encoded.
	_, port, hasColon := strings.Cut(authority, ":")
	if at < 0 && hasColon && authority[0] != '[' && (port == "" || strings.Trim(port, "0123456789") != "") {
		at = strings.LastIndexByte(text, '@')
	}
	if at < 0 {
		return "", text, false
	}
	return text[:at], text[at+1:], true
}

// isAccountName reports whether the user's name in a URL is plainly no token. Bitbucket and Azure DevOps put the
// account's name into the URLs that they offer for cloning.
func isAccountName(user, address string) bool {
	const shortName = 12
	isWord := len(user) <= shortName && strings.Trim(user, "abcdefghijklmnopqrstuvwxyz._-") == ""
	return isWord || strings.Contains(address, "/"+user+"/")
}

// hideParameters hides the values of the secret parameters in a URL's query and fragment.
func hideParameters(url string) string {
	const separators = "?&#;"
	var hidden strings.Builder
	for {
		separator := strings.IndexAny(url, separators)
		if separator < 0 {
			return hidden.String() + url
		}
		hidden.WriteString(url[:separator+1])
		url = url[separator+1:]
		parameter, _, _ := strings.Cut(url, "&")
		name, value, _ := strings.Cut(parameter, "=")
		if strings.ContainsAny(name, separators) {
			continue
		}
		isSigned := slices.Contains([]string{"sig", "code"}, name) || strings.HasSuffix(strings.ToLower(name), "signature")
		if value != "" && (isSigned || isSecretName(name) || secret.HasLogin(value)) {
			hidden.WriteString(name + "=" + Placeholder)
			url = url[len(parameter):]
		}
	}
}

func endsWord(r rune) bool { return !shell.IsNameRune(r) && r != '-' }

// cutWord splits text around its first word.
func cutWord(text string) (before, word, after string) {
	fromWord := strings.TrimLeftFunc(text, endsWord)
	after = strings.TrimLeftFunc(fromWord, func(r rune) bool { return !endsWord(r) })
	return text[:len(text)-len(fromWord)], fromWord[:len(fromWord)-len(after)], after
}

// hideTokens replaces the words that have the shape of a well-known token.
func hideTokens(text string) string {
	const shortestSecret = 8
	var hidden strings.Builder
	for text != "" {
		before, word, after := cutWord(text)
		isToken := slices.ContainsFunc(secret.TokenPrefixes, func(prefix string) bool {
			return len(word) >= len(prefix)+shortestSecret && strings.HasPrefix(word, prefix)
		})
		if isToken {
			word = Placeholder
			// Some tokens have several parts, with dots between them.
			after = strings.TrimLeftFunc(after, func(r rune) bool { return r == '.' || !endsWord(r) })
		}
		hidden.WriteString(before)
		hidden.WriteString(word)
		text = after
	}
	return hidden.String()
}

// isLoginWithoutScheme reports whether word has the form user:password@host.
func isLoginWithoutScheme(word string) bool {
	login, _, hasLogin := strings.Cut(word, "@")
	return hasLogin && strings.Contains(login, ":") && !strings.Contains(login, "/") && !strings.Contains(login, "mailto:")
}

// mayHoldCredential reports whether a command line, a comment or other free text seems to have a credential.
func mayHoldCredential(text string) bool {
	if slices.ContainsFunc(strings.Fields(text), isLoginWithoutScheme) {
		return true
	}
	// unexplained is the text without the names whose values are known to be harmless.
	var unexplained strings.Builder
	followsSecretName := false
	for rest := text; rest != ""; {
		before, word, after := cutWord(rest)
		rest = after
		unexplained.WriteString(before)
		const shortestSecret = 8
		if followsSecretName && len(word) >= shortestSecret && strings.ContainsAny(word, "0123456789") {
			return true
		}
		if word == "-u" || word == "--user" {
			login, _, _ := strings.Cut(strings.TrimLeft(after, " ="), " ")
			if strings.Contains(login, ":") {
				return true
			}
		}
		if isSecretName(word) && !strings.HasSuffix(before, "/") {
			value, isSet := cutAssigned(word, after)
			if isSet && isHarmlessValue(value, text) {
				continue
			}
			if isSet {
				return true
			}
			followsSecretName = true
		}
		unexplained.WriteString(word)
	}
	return secret.IsValue(unexplained.String())
}

// cutAssigned returns the text from a value on, if after gives one to the setting or option name.
func cutAssigned(name, after string) (value string, isSet bool) {
	value = strings.TrimLeft(after, " \t\"'")
	isOption := strings.HasPrefix(name, "-") && strings.HasPrefix(after, " ")
	isSet = isOption || strings.HasPrefix(value, "=") || strings.HasPrefix(value, ": ")
	return strings.TrimLeft(value, "=: \t\"'"), isSet
}

// isHarmlessValue reports whether value starts with a boolean, or with a variable that the script takes from its
// environment, as a credential helper's "echo password=$TOKEN" does.
func isHarmlessValue(value, script string) bool {
	before, word, after := cutWord(value)
	if before == "${" {
		after = strings.TrimPrefix(after, "}")
	}
	if after != "" && strings.IndexByte(" \t\n\"';", after[0]) < 0 {
		return false
	}
	if before == "$" || before == "${" {
		isEnvironment := word != "" && word[0] >= 'A' && word == strings.ToUpper(word)
		return isEnvironment && !strings.Contains(script, word+"=")
	}
	return before == "" && isBoolean(word)
}
