package proc

import (
	"encoding/binary"
	"errors"
)

// parsePCBList reads macOS's net.inet.tcp.pcblist_n. Between a heading and its copy come records,
// each with its length and its kind. A socket's addresses come first, and then its holder.
func parsePCBList(list []byte) (ports []Port, err error) {
	const (
		addresses, remoteAt, localAt = 0x10, 16, 18 // struct xinpcb_n
		socket, holderAt             = 0x01, 68     // struct xsocket_n
		heading, alignment           = 24, 8        // struct xinpgen
	)
	word := func(at int) int { return int(binary.LittleEndian.Uint32(list[at:])) }
	if len(list) < heading || word(0) != heading {
		return nil, errors.New("the list of sockets has an unknown form")
	}
	isListed := false
	for list = list[heading:]; len(list) > heading; {
		length := word(0)
		if length < heading || length > len(list) {
			return nil, errors.New("the list of sockets is cut short")
		}
		switch kind := word(4); {
		case kind == addresses:
			local := binary.BigEndian.Uint16(list[localAt:])
			if isListed = local != 0 && binary.BigEndian.Uint16(list[remoteAt:]) == 0; isListed {
				ports = append(ports, Port{Number: local})
			}
		case kind == socket && isListed && length >= holderAt+4:
			ports[len(ports)-1].PID = word(holderAt)
		}
		list = list[min((length+alignment-1)/alignment*alignment, len(list)):]
	}
	return ports, nil
}
