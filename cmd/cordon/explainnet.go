package main

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/config"
)

// explainWord explains a path or a host. A word that could be either is a path, with a remark.
func explainWord(out *table, spec *policy.View, word string) {
	to, err := policy.ParseDestination(word, 0)
	if at, urlErr := url.Parse(word); urlErr == nil && strings.Contains(word, "://") {
		to, err = policy.ParseDestination(at.Host, map[string]uint16{"http": policy.PortHTTP, "https": policy.PortHTTPS, "ssh": 22}[at.Scheme])
	}
	_, missing := os.Lstat(word)
	couldBeHost := err == nil && missing != nil && strings.ContainsAny(word, ".:")
	verdict := spec.Network.Decide(to)
	isNamed := verdict.Exact || verdict.Objection == policy.Denied || verdict.Allowed() && strings.Count(word, ".") > 1
	if err == nil && missing != nil && isNamed || couldBeHost && (strings.Contains(word, ":") || recorder.LoadHints(spec).SurelyHost(to.Host)) {
		explainHost(out, spec, to)
		return
	}
	if explainPath(out, spec, word); couldBeHost {
		out.row("", "note", "there is no such file; for a host of this name, write "+word+":443")
	}
}

// explainHost looks nothing up.
func explainHost(out *table, spec *policy.View, to policy.Destination) {
	n := &spec.Network
	if to.Name() == "localhost" {
		to.Host = policy.HostAt(policy.Loopbacks()[0])
	}
	ports := n.Ports(to.Host)
	asked := to
	if to.Port == 0 {
		asked.Port = slices.Concat(ports, []uint16{policy.PortHTTPS})[0]
	}
	verdict := n.Decide(asked)
	switch {
	case !verdict.Allowed():
		out.row(to.String() + ": refused")
	case to.Port == 0:
		out.row(to.String() + ": allowed on port " + strings.ReplaceAll(strings.Trim(fmt.Sprint(ports), "[]"), " ", ", "))
	default:
		out.row(to.String() + ": allowed")
	}
	out.row("", "rule", verdict.Origin.String())
	switch {
	case verdict.Objection == policy.LinkLocalAddress:
		out.row("", "note", "a link-local or special address is reached only if it is listed itself")
	case verdict.Objection == policy.Denied:
	case !verdict.Allowed():
		out.row("", "note", "allow it with "+config.FlagFor(policy.GrantFor(asked), spec))
	case to.Name() != "" && verdict.Exact:
		out.row("", "note", "unless it leads to an address that is denied, or to an unlisted one on loopback or link-local")
	case to.Name() != "":
		out.row("", "note", "unless it leads to an address that is denied, or to an unlisted one that is not public")
	}
	for _, c := range n.Credentials {
		if verdict.Allowed() && c.IsFor(to) {
			out.row("", "credential", c.String()+" ("+c.Origin.String()+")")
		}
	}
}

func explainNetwork(out *table, n *policy.Network) {
	if !n.HasConnections() {
		out.row("network: the session's own loopback only")
	} else {
		out.row("network, of which deny wins:")
	}
	for _, rule := range n.Deny {
		out.row("", "deny", rule.String(), rule.Origin.String())
	}
	for _, rule := range n.Allow {
		out.row("", "allow", rule.String(), rule.Origin.String())
	}
	for _, rule := range n.Publish {
		out.row("", "publish", fmt.Sprint(rule.Port), rule.Origin.String())
	}
	for _, c := range n.Credentials {
		out.row("", "credential", c.String(), c.Origin.String())
	}
}
