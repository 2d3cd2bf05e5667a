package watch

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/proc"
)

func (p *process) connect() {
	const portAt, ipv4At, ipv6At, pathAt = 2, 4, 8, 2 // in the kinds of struct sockaddr
	address := bytes.Clone(p.read(p.Args[1], int(min(uint32(p.Args[2]), unix.SizeofSockaddrAny))))
	if len(address) <= pathAt {
		return
	}
	dial := func(ip netip.Addr) { p.dial(netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(address[portAt:]))) }
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && len(address) >= ipv4At+4:
		dial(netip.AddrFrom4([4]byte(address[ipv4At:])))
	case family == unix.AF_INET6 && len(address) >= ipv6At+16:
		dial(netip.AddrFrom16([16]byte(address[ipv6At:])))
	case family == unix.AF_UNIX && address[pathAt] == 0:
		// The kernel's tables write each NUL so.
		if name := strings.ReplaceAll(string(address[pathAt:]), "\x00", "@"); p.Waiting() {
			p.ledger.DialledAbstract(p, name, p.hostOnly("unix", name))
		}
	case family == unix.AF_UNIX:
		if path, ok := p.absolute(unix.AT_FDCWD, unix.ByteSliceToString(address[pathAt:])); ok {
			at := p.Find(path)
			p.ledger.DialledPath(p, at, at.Exists && p.keepsHostSockets && p.hostOnly("unix", at.Path))
		}
	}
}

func (p *process) dial(to netip.AddrPort) {
	protocol := "tcp"
	n, err := unix.Getxattr(p.proc("fd/"+strconv.Itoa(int(int32(p.Args[0])))), "system.sockprotoname", p.buffer)
	if err == nil && bytes.HasPrefix(p.buffer[:n], []byte("UDP")) {
		protocol = "udp"
	}
	if !p.Waiting() {
		return
	}
	taken, refused := p.gateway.Dialling(p.Argv, protocol, to, p.steer)
	if refused {
		p.Skip(unix.ECONNREFUSED)
	}
	if !taken {
		local := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
		p.ledger.Dialled(p, protocol, to, local && p.hostOnly(protocol, proc.PortName(to.Port())))
	}
}
