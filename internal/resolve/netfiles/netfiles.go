// Package netfiles writes the text of the files that a command reads in place of the host's, so that it looks names up
// through the gateway: resolv.conf, nsswitch.conf and hosts. It also filters bundles of TLS certificates.
// It does not touch the disk. The loader reads the host's files, and adds the rules that replace them.
package netfiles

import (
	"encoding/pem"
	"net/netip"
	"slices"
	"strings"
)

// ResolvConf returns a resolv.conf that sends every query to the gateway, and appends no search domain.
func ResolvConf(gateway netip.Addr) string { return "nameserver " + gateway.String() + "\nsearch .\n" }

// NSSwitch adapts the host's nsswitch.conf to use only /etc/hosts and DNS for the names of hosts. Other sources, such
// as systemd-resolved, are out of the command's reach.
func NSSwitch(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		sources, isHosts := strings.CutPrefix(strings.TrimSpace(line), "hosts:")
		if isHosts && !slices.Equal(strings.Fields(sources), []string{"files", "dns"}) {
			line = "hosts: files dns\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// AsksDNS reports whether an nsswitch.conf has the names of hosts looked up by DNS, among whatever other sources.
func AsksDNS(text string) bool {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if sources, isHosts := strings.CutPrefix(strings.TrimSpace(line), "hosts:"); isHosts {
			return slices.Contains(strings.Fields(sources), "dns")
		}
	}
	return true // That is the C library's default.
}

// Certificates returns the certificates in a PEM file. It leaves out all else, such as a private key.
func Certificates(text string) string {
	var kept strings.Builder
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "CERTIFICATE") {
			kept.Write(pem.EncodeToMemory(block))
		}
	}
	return kept.String()
}
