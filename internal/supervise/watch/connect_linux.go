package watch

import (
	"bytes"
	"net/netip"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/base/sockaddr"
	"cordon/internal/supervise/notify"
)

// connect reports a connection of a command that has a network namespace, and shows it to the gateway.
// It returns an error only if it cannot tell where the connection leads.
func (w *watcher) connect(call *notify.Call) error {
	address, err := call.SocketAddress()
	if err != nil {
		return err
	}
	switch {
	case address.IP.IsValid():
		w.connectIP(call, address.IP)
	case address.Abstract != "":
		w.connectAbstract(call, sockaddr.ShowAbstract(address.Abstract))
	case address.Path != "":
		return w.connectPath(call, address.Path)
	}
	return nil
}

func (w *watcher) connectAbstract(call *notify.Call, name string) {
	if call.Waiting() {
		w.Sink.DialledAbstract(call, name, w.isHostOnly(call, "unix", name))
	}
}

func (w *watcher) connectPath(call *notify.Call, path string) error {
	at, err := call.Resolve(notify.Lookup{Dir: unix.AT_FDCWD, Path: path, Follow: true})
	if err != nil {
		return err
	}
	// An older kernel lets the command connect to a socket of the host's in any directory that it can see.
	isRefused := at.Exists && w.KernelClosesUnixSockets && w.isHostOnly(call, "unix", at.Path)
	w.Sink.DialledPath(call, at, isRefused)
	return nil
}

func (w *watcher) connectIP(call *notify.Call, to netip.AddrPort) {
	protocol := protocolOf(call)
	if !call.Waiting() {
		return
	}
	steerThisCall := func(gateway netip.AddrPort) uint16 { return steer(call, gateway) }
	w.Sink.Dialling(call)
	isGateways, isRefused := w.Gateway.Dialling(call.Argv, protocol, to, steerThisCall)
	if isRefused {
		call.Skip(unix.ECONNREFUSED)
	}
	if isGateways {
		return // The gateway records the connection itself.
	}
	isLocal := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
	if !isLocal && protocol == "tcp" && w.Gateway.Hold(call.Argv, to, steerThisCall) {
		return
	}
	w.Sink.Dialled(call, protocol, to, isLocal && w.isHostOnly(call, protocol, proc.PortName(to.Port())))
}

// protocolOf returns "udp" or "tcp" for the socket of a call. It needs no copy of the socket, which may not be had.
func protocolOf(call *notify.Call) string {
	var name [64]byte
	n, err := unix.Getxattr(call.DescriptorLink(call.Descriptor()), "system.sockprotoname", name[:])
	if err == nil && bytes.HasPrefix(name[:n], []byte("UDP")) {
		return "udp"
	}
	return "tcp"
}

func (w *watcher) isHostOnly(call *notify.Call, protocol, name string) bool {
	return w.hostListeners.isHostOnly(proc.NetworkOf(call.Thread), protocol, name)
}
