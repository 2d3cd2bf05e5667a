package run

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/darwin"
	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
)

// followLog returns what ends that, after a wait, and gives the denials. Notes are a courtesy, so nothing fails.
func followLog(spec *policy.View, tag string) func(wait time.Duration) []darwin.Denial {
	if spec.Watch != policy.WatchOff {
		if log, err := darwin.FollowLog(tag); err == nil {
			return log.Close
		}
	}
	return func(time.Duration) []darwin.Denial { return nil }
}

// services are those that a user would miss. Programs try many others, and do without.
var services = []struct{ mark, what string }{
	{"pasteboard", "the clipboard"}, {"SecurityServer", "the keychain"}, {"securityd", "the keychain"},
	{"appleevent", "other applications"}, {"lsopen", "other applications"},
}

func unproxied(spec *policy.View, target string) event.Denial {
	d := event.Denial{Kind: event.KindConnect, Target: target, Reason: event.ReasonClosed, Rule: "default", Detail: "the network is closed; --net opens a host"}
	if spec.Network.IsOpen() {
		d.Detail = "on macOS only the proxy leads out, and this program does not use it"
	}
	return d
}

func enterDenial(account *recorder.Recorder, spec *policy.View, d darwin.Denial) {
	by := account.Gone(d.Program)
	if !filepath.IsAbs(d.Target) {
		// The log names a port, but no address.
		if port, err := strconv.ParseUint(d.Target[strings.LastIndexByte(d.Target, ':')+1:], 10, 16); err == nil && d.Operation == "network-outbound" {
			if isTaken(uint16(port)) {
				account.Dialled(by, "tcp", netip.AddrPortFrom(policy.Loopbacks()[0], uint16(port)), true)
			} else {
				refused := unproxied(spec, "port "+strconv.Itoa(int(port)))
				if port != policy.PortHTTP && port != policy.PortHTTPS {
					refused.Detail += "; --publish opens a port for a server of its own"
				}
				account.Guarded(by, refused)
			}
		}
		for _, service := range services {
			if strings.Contains(d.Operation+" "+d.Target, service.mark) {
				account.Guarded(by, event.Denial{Kind: event.KindConnect, Target: service.what, Reason: event.ReasonClosed, Rule: "default", Detail: "it acts outside the sandbox"})
			}
		}
		return
	}
	at := by.Find(spec.Respell(d.Target))
	vacant := slices.IndexFunc(spec.Vacant, func(r policy.Rule) bool {
		return hostfs.Within(at.Path, r.Path) || !at.Exists && hostfs.Within(r.Path, at.Path)
	})
	switch isWrite := strings.HasPrefix(d.Operation, "file-write"); {
	case isWrite && vacant >= 0:
		account.Guarded(by, event.Denial{Kind: event.KindWrite, Target: at.Path, Reason: event.ReasonProtected, Rule: spec.Vacant[vacant].Origin.String()})
	case d.Operation == "file-write-unlink":
		account.Blocked(by, event.Remove, at)
	case isWrite:
		account.Blocked(by, event.Create, at)
	case d.Operation == "network-outbound" && filepath.Base(at.Path) == "mDNSResponder":
		account.Guarded(by, unproxied(spec, "the resolver"))
	case d.Operation == "network-outbound":
		account.DialledPath(by, at, true)
	case d.Operation == "file-read-data" || strings.HasPrefix(d.Operation, "process-exec"):
		account.Read(by, at, true)
	}
}
