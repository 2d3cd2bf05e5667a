package notify

import (
	"bytes"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/base/sockaddr"
)

func (p *process) connect() error {
	address, err := p.read(p.Args[1], int(min(uint32(p.Args[2]), unix.SizeofSockaddrAny)))
	if err != nil {
		return err
	}
	switch a := sockaddr.Parse(address); {
	case a.IP.IsValid():
		p.dial(a.IP)
	case a.Abstract != "":
		// The kernel's tables write each NUL so.
		if name := strings.ReplaceAll(a.Abstract, "\x00", "@"); p.Waiting() {
			p.ledger.DialledAbstract(p, name, p.hostOnly("unix", name))
		}
	case a.Path != "":
		at, err := p.resolve(lookup{dir: unix.AT_FDCWD, path: a.Path, follow: true})
		if err != nil {
			return err
		}
		p.ledger.DialledPath(p, at, at.Exists && p.keepsHostSockets && p.hostOnly("unix", at.Path))
	}
	return nil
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
