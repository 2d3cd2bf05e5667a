package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
)

// An API is a model's, which an agent may reach when it runs inside.
type API struct {
	// Keys are the variables to broker. With none, Hosts are merely allowed.
	Keys, Hosts    []string
	Methods, Paths []string
	// Base is a URL that takes the place of Hosts.
	Base string
}

func (api API) addTo(doc *document, origin Origin) error {
	hosts, isLocal := api.Hosts, false
	if api.Base != "" {
		base, err := url.Parse(api.Base)
		if err != nil || base.Hostname() == "" || base.Scheme != "https" && base.Scheme != "http" {
			return mistake(Origin{}, fmt.Sprintf("the agent's API is at %q, which is not an http or https URL", withoutLogin(api.Base)), "correct the agent's base URL")
		}
		port := cmp.Or(base.Port(), strconv.Itoa(map[string]int{"http": PortHTTP, "https": PortHTTPS}[base.Scheme]))
		addr, _ := netip.ParseAddr(base.Hostname()) // a name is none
		switch isLocal = base.Hostname() == "localhost" || addr == Loopbacks()[0] || addr == Loopbacks()[1]; {
		case isLocal:
			if err := doc.add(keyHostPorts, port, origin); err != nil {
				return err
			}
			hosts = []string{"127.0.0.1:" + port, "[::1]:" + port}
		case base.Scheme == "http" && len(api.Keys) > 0:
			return mistake(Origin{}, "the agent's API at "+base.Host+" is plain HTTP, over which no key leaves this machine", "use its https address")
		case addr.Is6():
			hosts = []string{"[" + addr.String() + "]:" + port}
		default:
			hosts = []string{base.Hostname() + ":" + port}
		}
	}
	var rules []HostRule
	for _, host := range hosts {
		rule, err := parseHostRule(entry{host, origin})
		if err != nil {
			return err
		}
		if rules = append(rules, rule); len(api.Keys) == 0 && !isLocal {
			doc.entries[keyAllow] = append(doc.entries[keyAllow], entry{host, origin})
		}
	}
	for _, key := range api.Keys {
		doc.credentials = append(doc.credentials, Credential{
			Env: key, From: SecretSource{Variable: key}, Hosts: rules, Methods: api.Methods, Paths: api.Paths, Local: isLocal, Origin: origin,
		})
	}
	return nil
}
