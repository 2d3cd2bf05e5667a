package loader

import (
	"cmp"
	"encoding/pem"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// setGateway gives the run an address that no other has: pids are unique, and take 22 bits at most.
func (r *resolver) setGateway() {
	n, pid := &r.spec.Network, os.Getpid()
	n.Gateway = netip.AddrFrom4([4]byte{127, 64 | byte(pid>>16), byte(pid >> 8), byte(pid)})
	if !n.IsOpen() {
		return
	}
	either := func(name string) string { return cmp.Or(r.Env[strings.ToLower(name)], r.Env[name]) }
	n.Upstream = policy.Upstream{
		HTTP: cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")), HTTPS: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")), Except: either("NO_PROXY"),
	}
}

// tellOfGateway sets the variables by which programs find the proxy, and know whom to trust.
// ownNames lead to the command's own loopback.
func (r *resolver) tellOfGateway(ownNames []string) {
	n := &r.spec.Network
	if !n.IsOpen() {
		for _, e := range r.builtin.Offline.Set {
			name, value, _ := strings.Cut(e.Value, "=")
			if _, isGiven := r.spec.Getenv(name); !isGiven {
				r.spec.SetVariable(policy.Variable{Name: name, Value: value, Origin: policy.BuiltinOrigin(e)})
			}
		}
		return
	}
	tell := func(variables policies.List, value string) {
		for _, e := range variables {
			// What the user has set stands. What is merely passed would lead nowhere.
			if given, isGiven := r.spec.Getenv(e.Value); !isGiven || given != "" && given == r.Env[e.Value] {
				r.spec.SetVariable(policy.Variable{Name: e.Value, Value: value, Origin: policy.BuiltinOrigin(e)})
			}
		}
	}
	gateway := netip.AddrPortFrom(n.Gateway, policy.PortProxy).String()
	tell(policies.Network.Proxy.HTTP, "http://"+gateway)
	tell(policies.Network.Proxy.SOCKS, "socks5h://"+gateway)
	tell(policies.Network.Proxy.Except, strings.Join(slices.Concat([]string{"localhost", ".localhost", "127.0.0.1", "127.0.0.0/8", "0.0.0.0", "::1"}, ownNames), ","))

	for _, e := range policies.Network.Trust.Variables {
		if path := r.Env[e.Value]; filepath.IsAbs(path) {
			at := r.Resolve(path)
			r.offer(at, policy.BuiltinOrigin(e))
			r.narrow(at, claim{effect: protects, rank: rankOwn}, policy.BuiltinOrigin(e)) // the broker believes it too
			if _, isGiven := r.spec.Getenv(e.Value); !isGiven {
				r.spec.SetVariable(policy.Variable{Name: e.Value, Value: path, Origin: policy.BuiltinOrigin(e)})
			}
		}
	}
	if len(n.Credentials) > 0 {
		r.claimBundles()
	}
}

// checkBrokersTrust refuses authorities that a command could add to, as the broker would hand credentials to their servers.
func (r *resolver) checkBrokersTrust() error {
	if len(r.spec.Network.Credentials) == 0 {
		return nil
	}
	for name, paths := range map[string][]string{"SSL_CERT_FILE": {r.Env["SSL_CERT_FILE"]}, "SSL_CERT_DIR": filepath.SplitList(r.Env["SSL_CERT_DIR"])} {
		for _, path := range paths {
			if path != "" && r.commandsCanChange(hostfs.Absolute(r.Dir, path)) {
				return policy.Mistake(r.spec.Network.Credentials[0].Origin, "$"+name+" names "+r.Short(path)+", which confined commands can change",
					"keep the certificates that vouch for a credential's hosts outside your projects")
			}
		}
	}
	return nil
}

// claimBundles shows what the host trusts in files to which [Spec.Trust] adds the run's authority.
func (r *resolver) claimBundles() {
	origin := policy.Origin{Source: "the run's certificate authority"}
	show := func(at hostfs.Location, text string, how effect) {
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: text, Bundle: true, HostRewrites: true}, effect: how, optional: true}, origin)
	}
	var all strings.Builder
	var seen []string
	read := func(at hostfs.Location) string {
		text, _ := hostfs.Read(at.Path, policy.MaxBundleSize) // what cannot be read vouches for nobody
		if text = certificatesIn(text); !slices.Contains(seen, at.Path) {
			seen = append(seen, at.Path)
			all.WriteString(text)
		}
		return text
	}
	for _, e := range policies.Network.Trust.Bundles {
		if at := r.Resolve(e.Value); at.Is(unix.S_IFREG) && !slices.Contains(seen, at.Path) {
			show(at, read(at), replaces)
		}
	}
	for _, e := range policies.Network.Trust.Variables {
		if e.Value == "SSL_CERT_DIR" {
			continue
		}
		// A command may have planted a symlink, to learn what is elsewhere.
		if path, _ := r.spec.Getenv(e.Value); filepath.IsAbs(path) && (len(r.Resolve(path).Links) == 0 || !r.commandsCanChange(path)) {
			read(r.Resolve(path))
		}
		r.spec.SetVariable(policy.Variable{Name: e.Value, Value: policy.BundlePath, Origin: origin})
	}
	show(hostfs.Location{Node: hostfs.Node{Mode: unix.S_IFREG}, Path: policy.BundlePath}, all.String(), decides)
}

// certificatesIn leaves out all else, such as a private key.
func certificatesIn(text string) string {
	var kept strings.Builder
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "CERTIFICATE") {
			kept.Write(pem.EncodeToMemory(block))
		}
	}
	return kept.String()
}
