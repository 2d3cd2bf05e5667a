package netrules

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/draft"
	"cordon/internal/resolve/netfiles"
	"cordon/policies"
)

// checkBrokersAuthorities refuses certificate authorities to which a command could add its own. The broker trusts them,
// and would hand credentials to any server that they vouch for.
func checkBrokersAuthorities(d *draft.Draft) error {
	credentials := d.Spec.Network.Credentials
	if len(credentials) == 0 {
		return nil
	}
	check := func(variable string, paths ...string) error {
		for _, path := range paths {
			if path != "" && d.CommandsCanChange(hostfs.Absolute(d.Dir, path)) {
				return policy.Mistake(credentials[0].Origin,
					"$"+variable+" names "+d.Short(path)+", which confined commands can change",
					"keep the certificates that vouch for a credential's hosts outside your projects")
			}
		}
		return nil
	}
	if err := check("SSL_CERT_FILE", d.Env["SSL_CERT_FILE"]); err != nil {
		return err
	}
	return check("SSL_CERT_DIR", filepath.SplitList(d.Env["SSL_CERT_DIR"])...)
}

// passCallersAuthorities passes on the caller's variables such as SSL_CERT_FILE, and shows the files that they name.
func passCallersAuthorities(d *draft.Draft) {
	for _, e := range policies.Network.Trust.Variables {
		path := d.Env[e.Value]
		if !filepath.IsAbs(path) {
			continue
		}
		at, origin := d.Resolve(path), policy.BuiltinOrigin(e)
		d.Offer(at, origin)
		d.Protect(at, candidate.RankReserved, origin) // The broker trusts these certificates too.
		d.SetDefaultVariable(policy.Variable{Name: e.Value, Value: path, Origin: origin})
	}
}

// replaceBundles gives the command copies of the host's files of trusted certificates, and one file that joins them
// all. The run adds the broker's own certificate to each.
func replaceBundles(d *draft.Draft) {
	origin := policy.Origin{Source: "the run's certificate authority"}
	bundle := func(text string) policy.Rule {
		return policy.Rule{Access: policy.Replaced, Content: text, Bundle: true, HostRewrites: true, Origin: origin}
	}
	var joined strings.Builder
	isJoined := map[string]bool{}
	join := func(path string) string {
		text, _ := hostfs.Read(path, policy.MaxBundleSize) // A file that cannot be read vouches for nobody.
		certificates := netfiles.Certificates(text)
		joined.WriteString(certificates)
		isJoined[path] = true
		return certificates
	}

	for _, e := range policies.Network.Trust.Bundles {
		if at := d.Resolve(e.Value); at.Is(unix.S_IFREG) && !isJoined[at.Path] {
			certificates := join(at.Path)
			d.AddOptional(at, bundle(certificates), candidate.IfUnspecifiedOrShown)
		}
	}
	for _, e := range policies.Network.Trust.Variables {
		if e.Value == "SSL_CERT_DIR" {
			continue
		}
		if path, _ := d.Spec.Getenv(e.Value); filepath.IsAbs(path) {
			at := d.Resolve(path)
			// A command may have planted a symlink, in order to be shown a file from elsewhere.
			mayBePlanted := len(at.Links) > 0 && d.CommandsCanChange(path)
			if !mayBePlanted && !isJoined[at.Path] {
				join(at.Path)
			}
		}
		d.Spec.SetVariable(policy.Variable{Name: e.Value, Value: policy.BundlePath, Origin: origin})
	}
	at := hostfs.Location{Node: hostfs.Node{Mode: unix.S_IFREG}, Path: policy.BundlePath}
	d.AddOptional(at, bundle(joined.String()), candidate.Always)
}
