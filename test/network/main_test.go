//go:build linux

// Package network tests the gateway and the credential broker. The tests run in their own network namespace, with their
// own /etc/hosts, resolver and servers.
package network

import (
	"os"
	"testing"

	"cordon/test/world"
)

// All of these addresses are on that namespace's loopback.
const (
	public    = "203.0.113.10"
	public6   = "2001:db8::10"
	private   = "10.9.8.7"
	linkLocal = "169.254.7.7"
)

const hostsFile = `127.0.0.1 localhost loop.example.org
::1 localhost
` + public +
	` api.example.com other.example.com git.example.com files.example.org upload.example.org xn--bcher-kva.example
` + public6 + ` six.example.com
` + private + ` mirror.example.org
` + linkLocal + ` near.example.org
`

func TestMain(m *testing.M) {
	os.Exit(world.Network{Addresses: []string{public, public6, private, linkLocal}, Hosts: hostsFile}.Main(m))
}
