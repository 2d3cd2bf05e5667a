//go:build darwin || macsim

package seatbelt

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/darwin"
	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// reportDenial turns a line of the system's log into the event that the watch would have reported on Linux.
func reportDenial(sink event.Sink, view *policy.View, d darwin.Denial) {
	by := sink.Gone(d.Program)
	if !filepath.IsAbs(d.Target) {
		reportPort(sink, view, by, d)
		reportService(sink, by, d)
		return
	}
	at := by.Find(view.Respell(d.Target))
	// A protected path that does not exist cannot be made, and neither can a missing directory on the way to it.
	absent := slices.IndexFunc(view.Absent, func(rule policy.Rule) bool {
		return hostfs.Within(at.Path, rule.Path) || !at.Exists && hostfs.Within(rule.Path, at.Path)
	})
	protection, isProtected := view.Protection(at.Path)
	hasNoRule := isProtected && view.Decide(at.Path).Access == policy.Writable
	if absent >= 0 {
		protection, hasNoRule = view.Absent[absent], true
	}
	switch isWrite := strings.HasPrefix(d.Operation, "file-write"); {
	case isWrite && hasNoRule:
		rule := protection.Origin.String()
		sink.Guarded(by, event.Denial{
			Kind: event.KindWrite, Target: at.Path, Reason: event.ReasonProtected, Rule: rule,
		})
	case d.Operation == "file-write-unlink":
		sink.Blocked(by, event.Remove, at)
	case isWrite:
		sink.Blocked(by, event.Create, at)
	case d.Operation == "network-outbound" && filepath.Base(at.Path) == "mDNSResponder":
		sink.Guarded(by, bypassedProxy(view, "the resolver"))
	case d.Operation == "network-outbound":
		sink.DialledPath(by, at, true)
	case d.Operation == "file-read-data" || strings.HasPrefix(d.Operation, "process-exec"):
		sink.Read(by, at, true)
	}
}

// reportPort is for a refused connection. The log names its port but no address, so if something on this machine has
// bound that port, the command is taken to have meant that.
func reportPort(sink event.Sink, view *policy.View, by event.Process, d darwin.Denial) {
	number := d.Target[strings.LastIndexByte(d.Target, ':')+1:]
	port, err := strconv.ParseUint(number, 10, 16)
	if err != nil || d.Operation != "network-outbound" {
		return
	}
	if isTaken(uint16(port)) {
		sink.Dialled(by, "tcp", netip.AddrPortFrom(policy.Loopbacks()[0], uint16(port)), true)
		return
	}
	denial := bypassedProxy(view, "port "+strconv.FormatUint(port, 10))
	if port != policy.PortHTTP && port != policy.PortHTTPS {
		denial.Detail += "; --publish opens a port for a server of its own"
	}
	sink.Guarded(by, denial)
}

// reportService is for the system's services that a user would miss. Programs try many others, and do without.
func reportService(sink event.Sink, by event.Process, d darwin.Denial) {
	services := []struct{ mark, what string }{
		{"pasteboard", "the clipboard"},
		{"SecurityServer", "the keychain"},
		{"securityd", "the keychain"},
		{"appleevent", "other applications"},
		{"lsopen", "other applications"},
	}
	for _, service := range services {
		if strings.Contains(d.Operation+" "+d.Target, service.mark) {
			sink.Guarded(by, closedConnection(service.what, "it acts outside the sandbox"))
		}
	}
}

func bypassedProxy(view *policy.View, target string) event.Denial {
	if view.Network.IsOpen() {
		return closedConnection(target, "on macOS only the proxy leads out, and this program does not use it")
	}
	return closedConnection(target, "the network is closed; --net opens a host")
}

func closedConnection(target, detail string) event.Denial {
	return event.Denial{
		Kind: event.KindConnect, Target: target, Reason: event.ReasonClosed, Rule: "default", Detail: detail,
	}
}
