package netrules

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/draft"
	"cordon/internal/resolve/netfiles"
)

// The reasons for which the files are replaced, as cordon explain prints them.
const (
	resolverReason = "the run's resolver"
	hostsReason    = "the names on loopback"
)

// maxHostsFile is the size above which /etc/hosts is taken for a block list, which is too slow to copy at every start.
const maxHostsFile = 64 << 10

// ReplaceLookupFiles makes the command ask the gateway for every name but those of its own loopback interface, which
// it returns.
func ReplaceLookupFiles(d *draft.Draft) (loopbackNames []string) {
	if policy.ThisSystem == policy.MacOS {
		return nil // There only the proxy looks names up.
	}
	replaceResolvConf(d)
	if mayOpen(d) {
		replaceNSSwitch(d)
	}
	return replaceHosts(d)
}

func replaceResolvConf(d *draft.Draft) {
	at := d.Resolve("/etc/resolv.conf")
	if at.Is(unix.S_IFREG) {
		replaceFile(d, at, netfiles.ResolvConf(d.Spec.Network.Gateway), resolverReason)
	} else if d.Spec.Network.IsOpen() {
		d.Note("this machine has no /etc/resolv.conf, " +
			"so only programs that use the proxy variables can reach a host by name")
	}
}

func replaceNSSwitch(d *draft.Draft) {
	at := d.Resolve("/etc/nsswitch.conf")
	text, err := hostfs.Read(at.Path, config.MaxFileSize)
	if err != nil {
		return
	}
	// Other sources are out of the command's reach, and so only slow a lookup down. That is not worth a mount to a run
	// that will probably never have a network.
	if !d.Spec.Network.IsOpen() && netfiles.AsksDNS(text) {
		return
	}
	if adapted := netfiles.NSSwitch(text); adapted != text {
		replaceFile(d, at, adapted, resolverReason)
	}
}

func replaceHosts(d *draft.Draft) (loopbackNames []string) {
	network := &d.Spec.Network
	at := d.Resolve("/etc/hosts")
	text, err := hostfs.Read(at.Path, maxHostsFile)
	if errors.Is(err, hostfs.ErrTooLarge) && network.IsOpen() {
		text = netfiles.MinimalHosts
		replaceFile(d, at, text, hostsReason)
	} else if err != nil {
		return nil
	}
	hostname, err := os.Hostname()
	if err != nil || hostname == "" {
		return nil
	}

	hosts := netfiles.AdaptHosts(text, hostname, network)
	network.Listed = hosts.Remote
	if hosts.Text != text {
		replaceFile(d, at, hosts.Text, hostsReason)
	}
	return hosts.LoopbackNames
}

func replaceFile(d *draft.Draft, at hostfs.Location, text, reason string) {
	origin := policy.Origin{Source: reason}
	rule := policy.Rule{Access: policy.Replaced, Content: text, HostRewrites: true, Origin: origin}
	d.AddOptional(at, rule, candidate.IfUnspecifiedOrShown)
}
