package loader

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// An API is a model's, which an agent may reach when it runs inside.
type API struct {
	// Keys are the variables to broker. With none, Hosts are merely allowed.
	Keys, Hosts    []string
	Methods, Paths []string
	// Base is a URL that takes the place of Hosts.
	Base string
}

func (api API) addTo(doc *config.Document, origin policy.Origin) error {
	hosts, isLocal := api.Hosts, false
	if api.Base != "" {
		base, err := url.Parse(api.Base)
		if err != nil || base.Hostname() == "" || base.Scheme != "https" && base.Scheme != "http" {
			return policy.Mistake(policy.Origin{}, fmt.Sprintf("the agent's API is at %q, which is not an http or https URL", policy.WithoutLogin(api.Base)), "correct the agent's base URL")
		}
		port := cmp.Or(base.Port(), strconv.Itoa(map[string]int{"http": policy.PortHTTP, "https": policy.PortHTTPS}[base.Scheme]))
		addr, _ := netip.ParseAddr(base.Hostname()) // a name is none
		switch isLocal = base.Hostname() == "localhost" || addr == policy.Loopbacks()[0] || addr == policy.Loopbacks()[1]; {
		case isLocal:
			if err := doc.Add(config.KeyHostPorts, port, origin); err != nil {
				return err
			}
			hosts = []string{"127.0.0.1:" + port, "[::1]:" + port}
		case base.Scheme == "http" && len(api.Keys) > 0:
			return policy.Mistake(policy.Origin{}, "the agent's API at "+base.Host+" is plain HTTP, over which no key leaves this machine", "use its https address")
		case addr.Is6():
			hosts = []string{"[" + addr.String() + "]:" + port}
		default:
			hosts = []string{base.Hostname() + ":" + port}
		}
	}
	var rules []policy.HostRule
	for _, host := range hosts {
		rule, err := policy.ParseHostRule(host, origin)
		if err != nil {
			return err
		}
		if rules = append(rules, rule); len(api.Keys) == 0 && !isLocal {
			if err := doc.Add(config.KeyAllow, host, origin); err != nil {
				return err
			}
		}
	}
	for _, key := range api.Keys {
		doc.Credentials = append(doc.Credentials, policy.Credential{
			Env: key, From: policy.SecretSource{Variable: key}, Hosts: rules, Methods: api.Methods, Paths: api.Paths, Local: isLocal, Origin: origin,
		})
	}
	return nil
}
