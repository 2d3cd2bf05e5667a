package loader

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// An API is a model's HTTP API, which an agent has to reach when it runs in the sandbox itself.
type API struct {
	// Keys are the variables that hold its keys. Each becomes a credential. If there are none, Hosts are only allowed.
	Keys, Hosts []string
	// Methods and Paths, if there are any, limit the requests that get a key.
	Methods, Paths []string
	// Base is a URL that takes the place of Hosts, or "".
	Base string
}

// addTo adds the settings that let the agent reach the API.
func (api API) addTo(doc *config.Document, origin policy.Origin) error {
	hosts, localPort, err := api.destinations()
	if err != nil {
		return err
	}
	isLocal := localPort != ""
	if isLocal {
		if err := doc.Add(config.KeyHostPorts, localPort, origin); err != nil {
			return err
		}
	}

	var rules []policy.HostRule
	for _, host := range hosts {
		rule, err := policy.ParseHostRule(host, origin)
		if err != nil {
			return err
		}
		rules = append(rules, rule)
		if len(api.Keys) > 0 || isLocal {
			continue // The credential or the port lets the requests through.
		}
		if err := doc.Add(config.KeyAllow, host, origin); err != nil {
			return err
		}
	}
	for _, key := range api.Keys {
		doc.Credentials = append(doc.Credentials, policy.Credential{
			Env:     key,
			From:    policy.SecretSource{Variable: key},
			Hosts:   rules,
			Methods: api.Methods,
			Paths:   api.Paths,
			Local:   isLocal,
			Origin:  origin,
		})
	}
	return nil
}

// destinations returns the API's hosts as a policy writes them. localPort is set if it is on the host's loopback.
func (api API) destinations() (hosts []string, localPort string, err error) {
	if api.Base == "" {
		return api.Hosts, "", nil
	}
	base, err := url.Parse(api.Base)
	if err != nil || base.Hostname() == "" || (base.Scheme != "https" && base.Scheme != "http") {
		cause := fmt.Sprintf("the agent's API is at %q, which is not an http or https URL",
			policy.WithoutLogin(api.Base))
		return nil, "", policy.Mistake(policy.Origin{}, cause, "correct the agent's base URL")
	}
	usualPort := policy.PortHTTPS
	if base.Scheme == "http" {
		usualPort = policy.PortHTTP
	}
	port := cmp.Or(base.Port(), strconv.Itoa(usualPort))

	addr, _ := netip.ParseAddr(base.Hostname()) // For a name, addr stays invalid.
	switch {
	case base.Hostname() == "localhost" || slices.Contains(policy.Loopbacks(), addr):
		return []string{"127.0.0.1:" + port, "[::1]:" + port}, port, nil
	case base.Scheme == "http" && len(api.Keys) > 0:
		cause := "the agent's API at " + base.Host + " is plain HTTP, over which no key leaves this machine"
		return nil, "", policy.Mistake(policy.Origin{}, cause, "use its https address")
	case addr.Is6():
		return []string{"[" + addr.String() + "]:" + port}, "", nil
	}
	return []string{base.Hostname() + ":" + port}, "", nil
}
