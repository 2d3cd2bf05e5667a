// Package broker holds the credentials that a command may use but never see. The command has a random placeholder
// token for each. The gateway hands the broker every HTTP request to a credential's host, and the broker checks it and
// replaces the placeholder by the real value.
//
// Start reading at [Broker.Prepare].
package broker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"cordon/internal/base/policy"
	"cordon/internal/base/scrub"
)

// A Broker holds the credentials of one run. It is safe for concurrent use.
type Broker struct {
	authority *authority
	network   *policy.Network
	// secrets has the credentials of the policy's later layers first, so that those prevail.
	secrets []*secret

	mu sync.Mutex
	// revealed holds every real value that a server may have been sent.
	revealed scrub.Set
	// placeholderHeaders names the headers in which the command has sent a placeholder. That shows that a server takes
	// credentials there, so no other value may be sent in them afterwards.
	placeholderHeaders []string
}

// A Refusal is the error for a request that may not be sent to a credential's host.
type Refusal struct {
	// Cause says, in words for people, what is wrong with the request.
	Cause string
	// Origin is that of the credential for the request's host.
	Origin policy.Origin
}

func (r *Refusal) Error() string { return r.Cause }

// refuse returns a Refusal whose cause quotes one part of the request. It cuts that short, as the command chooses it.
func refuse(format string, part string) error {
	return &Refusal{Cause: fmt.Sprintf(format, part[:min(len(part), 200)])}
}

// New returns a broker with a certificate authority of its own. It fetches no credential yet.
func New(network *policy.Network) (*Broker, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, fmt.Errorf("cannot make the run's certificate authority: %w", err)
	}
	b := &Broker{authority: authority, network: network}
	for _, credential := range slices.Backward(network.Credentials) {
		b.secrets = append(b.secrets, &secret{Credential: credential})
		b.addRevealed(credential.From.Value) // Only a value from an environment variable is known already.
	}
	return b, nil
}

// Revealed returns the values that must be scrubbed from a reply.
func (b *Broker) Revealed() scrub.Set {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.revealed
}

func (b *Broker) addRevealed(value string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.revealed = b.revealed.With(value)
}

// Prepare checks a request and puts the real credentials into it. to must be a destination for which
// [policy.Network.Brokers] is true, and isTLS says whether the request will be sent over TLS.
// The error is a [*Refusal] if the request may not be sent.
func (b *Broker) Prepare(ctx context.Context, req *http.Request, to policy.Destination, isTLS bool) error {
	forHost := filter(b.secrets, func(s *secret) bool { return s.IsFor(to) })
	uses, chosen, err := b.check(req, to, isTLS, forHost)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Origin = forHost[0].Origin
	}
	if err != nil {
		return err
	}

	// Values are fetched only now, so that a refused request cannot make the user's password manager prompt.
	var replacements []string
	for placeholder, secret := range chosen {
		value, err := secret.get(ctx, b.addRevealed)
		if err != nil {
			return err
		}
		replacements = append(replacements, placeholder, value)
	}
	for _, use := range uses {
		req.Header[use.header][use.index] = use.replace(replacements...)
	}
	return nil
}

// check decides whether a request may be sent to the host of the credentials forHost. It returns where the request
// has placeholders, and for each placeholder the credential whose value replaces it.
func (b *Broker) check(
	req *http.Request, to policy.Destination, isTLS bool, forHost []*secret,
) (uses []placeholderUse, chosen map[string]*secret, err error) {
	permitted, err := permittedFor(req, forHost)
	if err != nil {
		return nil, nil, err
	}
	if len(permitted) == 0 && !b.network.AllowsAnyRequest(to) {
		return nil, nil, outOfScope(req)
	}
	if err := b.checkQuery(req.URL.RawQuery); err != nil {
		return nil, nil, err
	}
	uses, err = b.checkHeaders(req.Header)
	if err != nil {
		return nil, nil, err
	}

	chosen = map[string]*secret{}
	for _, use := range uses {
		for _, placeholder := range use.placeholders {
			match := withPlaceholder(permitted, placeholder)
			mayGoInClear := match != nil && match.Local
			switch {
			case withPlaceholder(forHost, placeholder) == nil:
				return nil, nil, refuse("the credential in its %s header is for another host", use.header)
			case !isTLS && !mayGoInClear:
				return nil, nil, refuse("the credential in its %s header is never sent over plain HTTP", use.header)
			case match == nil:
				return nil, nil, outOfScope(req)
			}
			chosen[placeholder] = match
		}
	}
	return uses, chosen, nil
}

func outOfScope(req *http.Request) error {
	return refuse("%s is outside the credential's methods and paths", req.Method+" "+req.URL.EscapedPath())
}

// withPlaceholder returns the first of the secrets that has a placeholder, or nil.
func withPlaceholder(secrets []*secret, placeholder string) *secret {
	for _, s := range secrets {
		if s.Placeholder == placeholder {
			return s
		}
	}
	return nil
}

func filter(secrets []*secret, keep func(*secret) bool) []*secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s *secret) bool { return !keep(s) })
}
