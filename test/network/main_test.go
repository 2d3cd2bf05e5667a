//go:build linux

// Package network holds the black-box suites on egress and the broker. They run in a
// network namespace of their own, with its own hosts file, resolver and servers.
package network

import (
	"os"
	"testing"

	"cordon/test/world"
)

// The addresses in that namespace, all on its loopback.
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
