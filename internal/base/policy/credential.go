package policy

import (
	"slices"
	"strings"
	"time"

	"cordon/internal/base/glob"
	"cordon/internal/base/shell"
)

// A Credential is a secret that the command can use without ever seeing it. The command gets a placeholder token,
// and the broker puts the real value into its HTTP requests to the credential's hosts.
type Credential struct {
	// Env is the name of the environment variable that holds the placeholder token.
	Env string
	// Placeholder is that token.
	Placeholder string
	// From says where the real value is.
	From SecretSource
	// TTL is how long a value is used before it is fetched again. Zero means for the whole run.
	TTL time.Duration
	// Hosts are the destinations to which the real value may be sent.
	Hosts []HostRule
	// Methods lists the HTTP methods that may use the credential. If it is empty, all may.
	Methods []string
	// Paths lists patterns for the URL paths that may use the credential, each normalized by [NormalPath].
	// If it is empty, all may.
	Paths []string
	// Local is set if the hosts are on the host's loopback interface, so that the requests need no TLS.
	Local  bool
	Origin Origin
}

// String describes the credential for the user. It does not include the real value.
func (c *Credential) String() string {
	hosts := make([]string, len(c.Hosts))
	for i, rule := range c.Hosts {
		hosts[i] = rule.String()
	}
	text := c.Env + " from " + c.From.String() + " for " + strings.Join(hosts, " ")
	if limits := slices.Concat(c.Methods, c.Paths); len(limits) > 0 {
		text += ", only " + strings.Join(limits, " ")
	}
	return text
}

// IsFor reports whether the credential may be sent to a destination.
func (c *Credential) IsFor(to Destination) bool { return anyAllows(c.Hosts, to) }

// Permits reports whether a request with this method and path may use the credential.
// path must have been normalized by [NormalPath].
func (c *Credential) Permits(method, path string) bool {
	if len(c.Methods) > 0 && !slices.Contains(c.Methods, method) {
		return false
	}
	if len(c.Paths) == 0 {
		return true
	}
	return slices.ContainsFunc(c.Paths, func(pattern string) bool { return glob.Match(pattern, "*", path) })
}

// A SecretSource says where a credential's real value is. Exactly one of Variable, File and Command is set.
type SecretSource struct {
	// Variable is the name of one of the caller's environment variables, and Value is its value.
	Variable, Value string
	// File is the path of a file that holds the value.
	File string
	// Command prints the value.
	Command UnconfinedCommand
}

// String describes the source for the user. It does not include the real value.
func (s SecretSource) String() string {
	switch {
	case s.Variable != "":
		return "$" + s.Variable
	case s.File != "":
		return s.File
	}
	words := make([]string, len(s.Command.Argv))
	for i, arg := range s.Command.Argv {
		words[i] = shell.Quote(arg)
	}
	return "the output of " + strings.Join(words, " ")
}

// An UnconfinedCommand is a command that cordon runs outside the sandbox, through the package unconfined. The loader
// has checked that its program, its arguments and its environment lead to nothing that a confined command can write.
type UnconfinedCommand struct {
	Argv []string
	// Program is the absolute path of the file that Argv[0] names.
	Program string
	// Environ is the whole environment, as NAME=VALUE.
	Environ []string
}

// Brokers reports whether connections to a destination go through the broker, because a credential is for it.
func (n *Network) Brokers(to Destination) bool {
	return slices.ContainsFunc(n.Credentials, func(c Credential) bool { return c.IsFor(to) })
}

// AllowsAnyRequest reports whether net.allow itself has a destination. If it does not, only the requests that a
// credential permits may go there.
func (n *Network) AllowsAnyRequest(to Destination) bool { return anyAllows(n.Allow, to) }

// The broker ends the command's TLS connections with a certificate of its own, which the command must trust.
const (
	// BundlePath is where the command finds the trusted certificates. It lies in /dev because that is the one
	// directory which cordon always builds itself.
	BundlePath = "/dev/cordon/certificates.pem"
	// MaxBundleSize is the size of the largest file of certificates that cordon copies.
	MaxBundleSize = 4 << 20
)
