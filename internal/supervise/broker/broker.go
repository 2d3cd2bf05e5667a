// Package broker holds the credentials that a command may use but never see. It
// judges each request to their hosts, and puts the real value in the stand-in's place.
package broker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"cordon/internal/base/policy"
	"cordon/internal/base/scrub"
)

// A Broker serves one run. It is safe for concurrent use.
type Broker struct {
	*Authority
	network *policy.Network
	// secrets has those of the later layers first.
	secrets []*secret

	mu sync.Mutex
	// revealed are the values that a server may know.
	revealed scrub.Set
	// carriers are the headers that have held a stand-in.
	carriers []string
}

// A Refusal says what is wrong with a request.
type Refusal struct {
	Cause  string
	Origin policy.Origin
}

func (r *Refusal) Error() string { return r.Cause }

// New returns a broker with a certificate authority of its own. It fetches no value yet.
func New(network *policy.Network) (*Broker, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, fmt.Errorf("cannot make the run's certificate authority: %w", err)
	}
	b := &Broker{Authority: authority, network: network}
	for _, c := range slices.Backward(network.Credentials) {
		b.secrets = append(b.secrets, &secret{Credential: c})
		b.reveal(c.From.Value)
	}
	return b, nil
}

func (b *Broker) reveal(value string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.revealed = b.revealed.With(value)
}

// Revealed returns what must be blanked out of a reply.
func (b *Broker) Revealed() scrub.Set {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.revealed
}

// Prepare makes a request ready for a destination that [policy.Network.Brokers],
// or returns a [*Refusal]. secure says whether it will go over TLS.
func (b *Broker) Prepare(ctx context.Context, req *http.Request, to policy.Destination, secure bool) error {
	forHost := slices.DeleteFunc(slices.Clone(b.secrets), func(s *secret) bool { return !s.IsFor(to) })
	err := b.prepare(ctx, req, to, secure, forHost)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Origin = forHost[0].Origin
	}
	return err
}

// refuse puts a part of the request, cut short, in the place of the %s.
func refuse(cause, part string) error {
	const longest = 200
	return &Refusal{Cause: strings.Replace(cause, "%s", part[:min(len(part), longest)], 1)}
}

func (b *Broker) prepare(ctx context.Context, req *http.Request, to policy.Destination, secure bool, forHost []*secret) error {
	permitted, err := b.scope(req, forHost)
	if err != nil {
		return err
	}
	outOfScope := refuse("%s is outside the credential's methods and paths", req.Method+" "+req.URL.EscapedPath())
	if len(permitted) == 0 && !b.network.AllowsAnyRequest(to) {
		return outOfScope
	}
	uses, err := b.pin(req)
	if err != nil {
		return err
	}
	// Nothing is fetched for a request that is refused.
	chosen := map[string]*secret{}
	for _, use := range uses {
		for _, standIn := range use.standIns {
			standsIn := func(s *secret) bool { return s.StandIn == standIn }
			at := slices.IndexFunc(permitted, standsIn)
			switch {
			case !slices.ContainsFunc(forHost, standsIn):
				return refuse("the credential in its %s header is for another host", use.header)
			case !secure && (at < 0 || !permitted[at].Local):
				return refuse("the credential in its %s header is never sent over plain HTTP", use.header)
			case at < 0:
				return outOfScope
			}
			chosen[standIn] = permitted[at]
		}
	}
	var swaps []string
	for standIn, secret := range chosen {
		value, err := secret.get(ctx, b.reveal)
		if err != nil {
			return err
		}
		swaps = append(swaps, standIn, value)
	}
	for _, use := range uses {
		req.Header[use.header][use.index] = use.with(swaps...)
	}
	return nil
}

// scope returns the credentials whose methods and paths fit. The server gets the path that was matched.
func (b *Broker) scope(req *http.Request, forHost []*secret) ([]*secret, error) {
	if !slices.ContainsFunc(forHost, func(s *secret) bool { return len(s.Methods)+len(s.Paths) > 0 }) {
		return forHost, nil
	}
	for name := range req.Header {
		if b.network.IsOverride(name) {
			return nil, refuse("its %s header could change the method or the path", name)
		}
	}
	for name := range parameters(req.URL.RawQuery) {
		if b.network.IsOverrideParameter(name) {
			return nil, refuse("its %s parameter could change the method", name)
		}
	}
	path := req.URL.EscapedPath()
	if slices.ContainsFunc(forHost, func(s *secret) bool { return len(s.Paths) > 0 }) {
		normal, ok := policy.NormalPath(path)
		if !ok || !setPath(req.URL, normal) {
			return nil, refuse("servers differ on where the path %s leads", path)
		}
		path = normal
	}
	return slices.DeleteFunc(slices.Clone(forHost), func(s *secret) bool { return !s.Permits(req.Method, path) }), nil
}
