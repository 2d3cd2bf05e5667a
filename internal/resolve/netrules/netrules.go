// Package netrules adds to a draft of a Spec what programs need in order to use the network through the gateway: its
// address, the files that send name lookups to it, the proxy variables, and the TLS certificates to trust.
//
// It does not decide which hosts are allowed. config.Merge has done that before.
package netrules

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/draft"
	"cordon/policies"
)

// SetGateway allows the ports of net.host_ports, and gives the gateway its address and its upstream proxy.
func SetGateway(d *draft.Draft) error {
	network := &d.Spec.Network
	for _, rule := range network.HostPorts {
		if slices.ContainsFunc(network.Publish, func(other policy.PortRule) bool { return other.Port == rule.Port }) {
			cause := fmt.Sprintf("port %d is both the host's and published, which would lead in a circle", rule.Port)
			return policy.Mistake(rule.Origin, cause, "keep one of the two")
		}
		for _, addr := range policy.Loopbacks() {
			network.Allow = append(network.Allow, rule.HostRule(addr))
		}
	}

	// Runs can share a network namespace, so each needs its own address. A pid is unique, and has at most 22 bits.
	pid := os.Getpid()
	network.Gateway = netip.AddrFrom4([4]byte{127, 64 | byte(pid>>16), byte(pid >> 8), byte(pid)})

	if mayOpen(d) {
		getenv := func(name string) string { return cmp.Or(d.Env[strings.ToLower(name)], d.Env[name]) }
		network.Upstream = policy.Upstream{
			HTTP:   cmp.Or(getenv("HTTP_PROXY"), getenv("ALL_PROXY")),
			HTTPS:  cmp.Or(getenv("HTTPS_PROXY"), getenv("ALL_PROXY")),
			Except: getenv("NO_PROXY"),
		}
	}
	return nil
}

// mayOpen reports whether the command can reach a host, or may be granted one while it runs.
func mayOpen(d *draft.Draft) bool { return d.Spec.Network.IsOpen() || d.Spec.TakesGrants }

// SetVariables sets the variables by which programs find the proxy and the certificates, or else learn that they are
// offline. loopbackNames is the result of [ReplaceLookupFiles]. The command's environment must have been built before.
func SetVariables(d *draft.Draft, loopbackNames []string) error {
	if err := checkBrokersAuthorities(d); err != nil {
		return err
	}
	if !d.Spec.Network.IsOpen() {
		for _, e := range d.Builtin.Offline.Set {
			name, value, _ := strings.Cut(e.Value, "=")
			d.SetDefaultVariable(policy.Variable{Name: name, Value: value, Origin: policy.BuiltinOrigin(e)})
		}
	}
	// A command's variables cannot be changed once it runs, so it gets now what a later grant would need.
	if mayOpen(d) {
		passCallersAuthorities(d)
	}
	if d.Spec.NeedsProxy() {
		pointAtProxy(d, loopbackNames)
	}
	if len(d.Spec.Network.Credentials) > 0 {
		replaceBundles(d)
	}
	return nil
}

func pointAtProxy(d *draft.Draft, loopbackNames []string) {
	gateway := netip.AddrPortFrom(d.Spec.Network.Gateway, policy.PortProxy).String()
	direct := []string{"localhost", ".localhost", "127.0.0.1", "127.0.0.0/8", "0.0.0.0", "::1"}
	direct = append(direct, loopbackNames...)
	setProxyVariables(d, policies.Network.Proxy.HTTP, "http://"+gateway)
	setProxyVariables(d, policies.Network.Proxy.SOCKS, "socks5h://"+gateway)
	setProxyVariables(d, policies.Network.Proxy.Except, strings.Join(direct, ","))
}

// setProxyVariables leaves a value that the policy sets. It replaces one that is merely passed on from the caller,
// because the command cannot reach the caller's proxy.
func setProxyVariables(d *draft.Draft, names policies.List, value string) {
	for _, e := range names {
		current, isSet := d.Spec.Getenv(e.Value)
		isCallers := current != "" && current == d.Env[e.Value]
		if !isSet || isCallers {
			d.Spec.SetVariable(policy.Variable{Name: e.Value, Value: value, Origin: policy.BuiltinOrigin(e)})
		}
	}
}
