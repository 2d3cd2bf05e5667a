package broker

import (
	"encoding/base64"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// longestBeside is how much may stand beside a stand-in in a credential's header.
// That is room for a scheme or a user's name, and too little for a key.
const longestBeside = 19

// A use is one value of a header that holds stand-ins.
type use struct {
	header   string
	index    int
	standIns []string
	// text is the value or, for Basic authentication, the login in it.
	text  string
	basic bool
}

// with takes stand-ins, each followed by its value.
func (u use) with(swaps ...string) string {
	text := strings.NewReplacer(swaps...).Replace(u.text)
	if u.basic {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}

// isAlone reports whether there is no room for another credential beside the stand-ins.
func (u use) isAlone() bool {
	text := u.text
	for _, other := range u.standIns[1:] {
		text = strings.Replace(text, other, " ", 1)
	}
	before, after, _ := strings.Cut(text, u.standIns[0])
	if user, ok := strings.CutSuffix(before, ":"); ok && u.basic && !strings.Contains(user, ":") {
		// Some services take an email address for the name.
		_, domain, _ := strings.Cut(user, "@")
		host, err := policy.ParseHost(domain)
		if before = user; err == nil && strings.Contains(host.Name(), ".") {
			before = ""
		}
	}
	return len(before)+len(strings.TrimPrefix(after, ":")) <= longestBeside
}

// pin finds the stand-ins in a request, and refuses any other credential.
func (b *Broker) pin(req *http.Request) (uses []use, err error) {
	for name, value := range parameters(req.URL.RawQuery) {
		if _, ours := b.find(value); ours {
			return nil, refuse("its %s parameter holds a stand-in, which serves only in a header", name)
		}
		if value != "" && b.network.IsCredentialParameter(name) {
			return nil, refuse("its %s parameter carries a credential that is not cordon's stand-in", name)
		}
	}
	var others []string
	for name, values := range req.Header {
		for i, value := range values {
			u, ours := b.find(value)
			if u.header, u.index = name, i; ours {
				uses = append(uses, u)
			}
			if ours && !u.isAlone() || !ours && strings.TrimSpace(value) != "" {
				others = append(others, name)
			}
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	const mostCarriers = 64
	carriers := slices.Clone(b.carriers)
	for _, u := range uses {
		if !slices.Contains(carriers, u.header) {
			carriers = append(carriers, u.header)
		}
	}
	slices.Sort(others)
	for _, name := range others {
		if slices.Contains(carriers, name) || b.network.IsCredentialHeader(name) {
			return nil, refuse("its %s header carries a credential that is not cordon's stand-in", name)
		}
	}
	b.carriers = carriers[:min(len(carriers), mostCarriers)]
	return uses, nil
}

// find looks for stand-ins in a value.
func (b *Broker) find(value string) (use, bool) {
	candidates := []use{{text: value}}
	if scheme, encoded, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Basic") {
		if login, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " =")); err == nil {
			candidates = append(candidates, use{text: string(login), basic: true})
		}
	}
	for _, u := range candidates {
		for _, s := range b.secrets {
			if strings.Contains(u.text, s.StandIn) && !slices.Contains(u.standIns, s.StandIn) {
				u.standIns = append(u.standIns, s.StandIn)
			}
		}
		if u.standIns != nil {
			return u, true
		}
	}
	return use{}, false
}

// parameters reads a query as the most lenient server would.
func parameters(query string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
			name, value, _ := strings.Cut(pair, "=")
			if !yield(policy.Unescape(name), value) {
				return
			}
		}
	}
}

func setPath(u *url.URL, escaped string) bool {
	path, err := url.PathUnescape(escaped)
	u.Path, u.RawPath = path, escaped
	return err == nil && u.EscapedPath() == escaped
}
