package proc

import (
	"encoding/binary"
	"unsafe"
)

// ListensOn returns the TCP ports on which a process listens. It leaves out those that it cannot find out.
func ListensOn(pid int) []uint16 {
	const kindSocket = 2                           // PROX_FDTYPE_SOCKET
	var descriptors [4096]struct{ fd, kind int32 } // struct proc_fdinfo
	// An entry that is not filled in is no socket.
	_ = queryDescriptors.ask(pid, unsafe.Pointer(&descriptors), unsafe.Sizeof(descriptors))

	var ports []uint16
	for _, descriptor := range descriptors {
		if descriptor.kind != kindSocket {
			continue
		}
		if port, isListening := listeningPort(pid, descriptor.fd); isListening {
			ports = append(ports, port)
		}
	}
	return ports
}

// listeningPort returns the port of one of a process's sockets, if that is a listening TCP socket.
func listeningPort(pid int, fd int32) (port uint16, isListening bool) {
	const (
		kindTCP     = 2 // SOCKINFO_TCP
		stateListen = 1 // TSI_S_LISTEN
	)
	var socket struct { // struct socket_fdinfo
		_     [256]byte
		kind  int32
		_     [8]byte
		port  [4]byte
		_     [72]byte
		state int32
		_     [444]byte
	}
	err := querySocket.askAboutDescriptor(pid, fd, unsafe.Pointer(&socket), unsafe.Sizeof(socket))
	if err != nil || socket.kind != kindTCP || socket.state != stateListen {
		return 0, false
	}
	return binary.BigEndian.Uint16(socket.port[:]), true
}
