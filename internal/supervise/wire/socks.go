package wire

import (
	"encoding/binary"
	"io"
	"net/netip"
	"slices"

	"cordon/internal/base/policy"
)

// These numbers are from RFC 1928.
const (
	SOCKSVersion = 5

	socksMethodNoLogin = 0
	socksMethodNone    = 0xff // The server accepts none of the client's methods.

	socksCommandConnect = 1

	socksAddressIPv4 = 1
	socksAddressName = 3
	socksAddressIPv6 = 4

	SOCKSSucceeded           = 0
	SOCKSNotAllowed          = 2
	SOCKSHostUnreachable     = 4
	socksCommandNotSupported = 7
)

// SOCKSReply returns the reply to a request. The address in it, which clients ignore, is 0.0.0.0:0.
func SOCKSReply(code byte) []byte {
	return []byte{SOCKSVersion, code, 0, socksAddressIPv4, 0, 0, 0, 0, 0, 0}
}

// ReadSOCKS agrees with a SOCKS5 client on no login, and reads its request, which must be one to connect.
// It answers any other request itself, and then returns ErrMalformed.
func ReadSOCKS(from io.Reader, to io.Writer) (policy.Destination, error) {
	in := socksReader{from: from}
	reject := func(reply []byte) (policy.Destination, error) {
		_, _ = to.Write(reply) // The connection ends whether or not the client gets this.
		return policy.Destination{}, ErrMalformed
	}

	in.readByte() // The caller has checked the version.
	methods := in.read(in.readByte())
	if in.err != nil {
		return policy.Destination{}, in.err
	}
	if !slices.Contains(methods, socksMethodNoLogin) {
		return reject([]byte{SOCKSVersion, socksMethodNone})
	}
	if _, err := to.Write([]byte{SOCKSVersion, socksMethodNoLogin}); err != nil {
		return policy.Destination{}, err
	}

	version := in.readByte()
	command := in.readByte()
	in.readByte() // This byte is reserved.
	host, isValidHost := in.readHost()
	port := binary.BigEndian.Uint16(in.read(2))
	switch {
	case in.err != nil:
		return policy.Destination{}, in.err
	case version != SOCKSVersion || command != socksCommandConnect:
		return reject(SOCKSReply(socksCommandNotSupported))
	case !isValidHost || port == 0:
		return reject(SOCKSReply(SOCKSHostUnreachable))
	default:
		return policy.Destination{Host: host, Port: port}, nil
	}
}

// A socksReader reads the fields of a message. It keeps the first error, and returns zeros from then on.
type socksReader struct {
	from io.Reader
	err  error
}

func (r *socksReader) read(size byte) []byte {
	field := make([]byte, size)
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, field)
	}
	return field
}

func (r *socksReader) readByte() byte { return r.read(1)[0] }

// readHost reads the type of an address, and the address.
func (r *socksReader) readHost() (host policy.Host, isValid bool) {
	switch r.readByte() {
	case socksAddressIPv4:
		return policy.HostAt(netip.AddrFrom4([4]byte(r.read(4)))), true
	case socksAddressIPv6:
		return policy.HostAt(netip.AddrFrom16([16]byte(r.read(16)))), true
	case socksAddressName:
		name := r.read(r.readByte())
		host, err := policy.ParseHost(string(name))
		return host, err == nil
	default:
		return policy.Host{}, false
	}
}
