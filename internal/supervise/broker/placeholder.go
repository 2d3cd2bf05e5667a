package broker

import (
	"encoding/base64"
	"iter"
	"net/http"
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// This file finds the placeholders in a request, and refuses any other credential there. An allowed API would be a way
// out for the user's files if the command could log in to it as somebody else.

const (
	// maxBesidePlaceholder is how many other bytes a header with a placeholder may have.
	// That is room for a scheme such as "Bearer " or for a user's name, and too little for a key.
	maxBesidePlaceholder = 19
	// maxPlaceholderHeaders bounds [Broker.placeholderHeaders], whose names the command chooses.
	maxPlaceholderHeaders = 64
)

// A placeholderUse is one value of a header that holds placeholders.
type placeholderUse struct {
	// The value is req.Header[header][index].
	header string
	index  int

	placeholders []string
	// text is the value or, if isBasic is set, the decoded USER:PASSWORD of Basic authentication.
	text    string
	isBasic bool
}

// replace returns the header's new value. Its arguments are pairs of a placeholder and the real value.
func (u placeholderUse) replace(replacements ...string) string {
	text := strings.NewReplacer(replacements...).Replace(u.text)
	if u.isBasic {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}

// hasRoomForKey reports whether the text beside the placeholders is long enough to be another credential.
func (u placeholderUse) hasRoomForKey() bool {
	text := u.text
	for _, other := range u.placeholders[1:] {
		text = strings.Replace(text, other, " ", 1)
	}
	before, after, _ := strings.Cut(text, u.placeholders[0])

	// The colon between a user's name and a password does not count.
	after = strings.TrimPrefix(after, ":")
	user, endsInColon := strings.CutSuffix(before, ":")
	if u.isBasic && endsInColon && !strings.Contains(user, ":") {
		before = user
		if isEmailAddress(user) {
			before = "" // Some services take an email address as the user's name, and that may be long.
		}
	}
	return len(before)+len(after) > maxBesidePlaceholder
}

func isEmailAddress(text string) bool {
	_, domain, _ := strings.Cut(text, "@")
	host, err := policy.ParseHost(domain)
	return err == nil && strings.Contains(host.Name(), ".")
}

// checkQuery refuses any credential in a URL's query.
func (b *Broker) checkQuery(query string) error {
	for name, value := range queryParameters(query) {
		if _, found := b.findPlaceholders(value); found {
			return refuse("its %s parameter holds a stand-in, which serves only in a header", name)
		}
		if value != "" && isCredentialParameter(name) {
			return refuse("its %s parameter carries a credential that is not cordon's stand-in", name)
		}
	}
	return nil
}

// checkHeaders returns the uses of placeholders in a request's headers. It refuses a request that has anything else in
// a header for credentials.
func (b *Broker) checkHeaders(header http.Header) ([]placeholderUse, error) {
	var uses []placeholderUse
	var withOtherText []string
	for name, values := range header {
		for i, value := range values {
			use, found := b.findPlaceholders(value)
			hasOtherText := strings.TrimSpace(value) != ""
			if found {
				use.header = name
				use.index = i
				uses = append(uses, use)
				hasOtherText = use.hasRoomForKey()
			}
			if hasOtherText {
				withOtherText = append(withOtherText, name)
			}
		}
	}
	slices.Sort(withOtherText) // The same request then always gets the same refusal.

	b.mu.Lock()
	defer b.mu.Unlock()
	placeholderHeaders := slices.Clone(b.placeholderHeaders)
	for _, use := range uses {
		if !slices.Contains(placeholderHeaders, use.header) {
			placeholderHeaders = append(placeholderHeaders, use.header)
		}
	}
	for _, name := range withOtherText {
		if slices.Contains(placeholderHeaders, name) || isCredentialHeader(name) {
			return nil, refuse("its %s header carries a credential that is not cordon's stand-in", name)
		}
	}
	b.placeholderHeaders = placeholderHeaders[:min(len(placeholderHeaders), maxPlaceholderHeaders)]
	return uses, nil
}

// findPlaceholders looks for placeholders in a value, and then in its Basic login if it is one.
func (b *Broker) findPlaceholders(value string) (use placeholderUse, found bool) {
	if placeholders := b.placeholdersIn(value); placeholders != nil {
		return placeholderUse{placeholders: placeholders, text: value}, true
	}
	login := decodeBasic(value)
	if placeholders := b.placeholdersIn(login); placeholders != nil {
		return placeholderUse{placeholders: placeholders, text: login, isBasic: true}, true
	}
	return placeholderUse{}, false
}

// placeholdersIn lists the placeholders that occur in a text. Several credentials may share one, which is listed once.
func (b *Broker) placeholdersIn(text string) []string {
	var found []string
	for _, s := range b.secrets {
		if strings.Contains(text, s.Placeholder) && !slices.Contains(found, s.Placeholder) {
			found = append(found, s.Placeholder)
		}
	}
	return found
}

// decodeBasic returns the USER:PASSWORD in a value for Basic authentication, and "" for any other value.
func decodeBasic(value string) string {
	scheme, encoded, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return ""
	}
	login, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	if err != nil {
		return ""
	}
	return string(login)
}

// queryParameters yields the unescaped name and the raw value of each parameter, as the most lenient server would
// find them. url.ParseQuery drops what is separated by a semicolon or badly escaped.
func queryParameters(query string) iter.Seq2[string, string] {
	isSeparator := func(r rune) bool { return r == '&' || r == ';' }
	return func(yield func(name, value string) bool) {
		for pair := range strings.FieldsFuncSeq(query, isSeparator) {
			name, value, _ := strings.Cut(pair, "=")
			if !yield(policy.Unescape(name), value) {
				return
			}
		}
	}
}
