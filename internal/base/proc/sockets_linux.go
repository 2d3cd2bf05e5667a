package proc

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// OwnNetwork is the directory with the tables of sockets of this process's network namespace.
const OwnNetwork = "/proc/self/net/"

// NetworkOf is like [OwnNetwork], for the network namespace of another process or thread.
func NetworkOf(pid int) string { return Path(pid, "net/") }

// PortName spells a port as the name of a [Listener].
func PortName(port uint16) string { return fmt.Sprintf("%04X", port) }

// A Listener is a listening TCP socket, an unconnected UDP socket, or any Unix socket.
type Listener struct {
	// Name is a port as [PortName] spells it, or the path or the abstract name of a Unix socket.
	Name string
	// Inode is the socket's inode number, in decimal.
	Inode string
	// Addr is the address that an IP socket is bound to.
	Addr netip.Addr
}

// Listeners calls visit for each listener in the tables in dir. protocol is "tcp", "udp" or "unix". It may miss some,
// since a table can change meanwhile, be too long, or be unreadable.
func Listeners(dir, protocol string, visit func(Listener)) {
	if protocol == "unix" {
		visitUnixSockets(dir+protocol, visit)
		return
	}
	visitIPListeners(dir+protocol, protocol, visit)
	visitIPListeners(dir+protocol+"6", protocol, visit)
}

func visitUnixSockets(table string, visit func(Listener)) {
	// The inode number is the last column before the name, which may have spaces in it.
	const columnsBeforeName = 7
	eachRow(table, func(row string) bool {
		var inode string
		for range columnsBeforeName {
			inode, row, _ = strings.Cut(strings.TrimLeft(row, " "), " ")
		}
		visit(Listener{Name: row, Inode: inode})
		return true
	})
}

func visitIPListeners(table, protocol string, visit func(Listener)) {
	const (
		addressColumn, stateColumn, inodeColumn = 1, 3, 9

		stateListen = "0A" // TCP_LISTEN
		stateClose  = "07" // TCP_CLOSE, which is also the state of an unconnected UDP socket
	)
	isUDP := protocol == "udp"
	eachRow(table, func(row string) bool {
		columns := strings.Fields(row)
		if len(columns) <= inodeColumn {
			return isUDP
		}
		state := columns[stateColumn]
		isListener := state == stateListen || (isUDP && state == stateClose)
		if !isListener {
			return isUDP // The kernel lists TCP's listeners first, so no other one follows.
		}
		address, port, _ := strings.Cut(columns[addressColumn], ":")
		visit(Listener{Name: port, Inode: columns[inodeColumn], Addr: parseAddr(address)})
		return true
	})
}

// parseAddr reads an IP address that is written as little-endian words of 32 bits, in hex.
func parseAddr(text string) netip.Addr {
	raw, _ := hex.DecodeString(text) // Any other text gives the zero address.
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	addr, _ := netip.AddrFromSlice(raw)
	return addr.Unmap()
}

// eachRow visits a table's lines after the heading, for as long as visit returns true.
func eachRow(table string, visit func(row string) bool) {
	const maxLines = 20_000
	file, err := os.Open(table)
	if err != nil {
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan() // This skips the heading.
	for count := 1; count < maxLines && lines.Scan(); count++ {
		if !visit(lines.Text()) {
			return
		}
	}
}
