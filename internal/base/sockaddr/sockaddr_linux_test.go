package sockaddr

import (
	"encoding/binary"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestParse(t *testing.T) {
	const port, flow, ipv4 = "\x01\xbb", "\x00\x00\x00\x00", "\xc0\x00\x02\x01"
	const mapped = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff" + ipv4
	ip := netip.MustParseAddrPort("192.0.2.1:443")
	for name, c := range map[string]struct {
		family uint16
		rest   string
		want   Address
	}{
		"IPv4":           {unix.AF_INET, port + ipv4, Address{Family: unix.AF_INET, IP: ip}},
		"short IPv4":     {unix.AF_INET, port + ipv4[1:], Address{Family: unix.AF_INET}},
		"mapped":         {unix.AF_INET6, port + flow + mapped, Address{Family: unix.AF_INET6, IP: ip}},
		"short IPv6":     {unix.AF_INET6, port + flow + mapped[1:], Address{Family: unix.AF_INET6}},
		"path":           {unix.AF_UNIX, "/a\x00b", Address{Family: unix.AF_UNIX, Path: "/a"}},
		"abstract":       {unix.AF_UNIX, "\x00a\x00b", Address{Family: unix.AF_UNIX, Abstract: "\x00a\x00b"}},
		"only a family":  {unix.AF_UNIX, "", Address{}},
		"another family": {unix.AF_NETLINK, port + ipv4, Address{Family: unix.AF_NETLINK}},
	} {
		if got := Parse(append(binary.NativeEndian.AppendUint16(nil, c.family), c.rest...)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
