package egress

import (
	"errors"
	"io"
	"net/netip"
	"slices"

	"cordon/internal/base/policy"
)

// The numbers of SOCKS5 that matter here.
const (
	socksVersion                            = 5
	socksNoLogin, socksNoMethod             = 0, 0xff
	socksConnect                            = 1
	socksIPv4, socksName, socksIPv6         = 1, 3, 4
	socksDone, socksNotAllowed, socksNoHost = 0, 2, 4
	socksNoCommand                          = 7
)

func socksReply(code byte) []byte { return []byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0} }

func socksOutcome(failure error) []byte {
	if _, refused := errors.AsType[*refusal](failure); refused {
		return socksReply(socksNotAllowed)
	} else if failure != nil {
		return socksReply(socksNoHost)
	}
	return socksReply(socksDone)
}

// readSOCKS leads a client up to its request, which can only be to connect.
func readSOCKS(from io.Reader, to io.Writer) (policy.Destination, error) {
	var err error
	read := func(n byte) []byte {
		data := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(from, data)
		}
		return data
	}
	turnDown := func(reply []byte) (policy.Destination, error) {
		if err == nil {
			_, _ = to.Write(reply) // it is the end either way
			err = errMalformed
		}
		return policy.Destination{}, err
	}
	if methods := read(read(2)[1]); err != nil || !slices.Contains(methods, socksNoLogin) {
		return turnDown([]byte{socksVersion, socksNoMethod})
	}
	_, err = to.Write([]byte{socksVersion, socksNoLogin})

	var host policy.Host
	hostErr := errMalformed
	request := read(4)
	switch request[3] {
	case socksIPv4:
		host, hostErr = policy.HostAt(netip.AddrFrom4([4]byte(read(4)))), nil
	case socksIPv6:
		host, hostErr = policy.HostAt(netip.AddrFrom16([16]byte(read(16)))), nil
	case socksName:
		host, hostErr = policy.ParseHost(string(read(read(1)[0])))
	}
	switch port := uint16(number(read(2))); {
	case err != nil || request[0] != socksVersion || request[1] != socksConnect:
		return turnDown(socksReply(socksNoCommand))
	case hostErr != nil || port == 0:
		return turnDown(socksReply(socksNoHost))
	default:
		return policy.Destination{Host: host, Port: port}, nil
	}
}
