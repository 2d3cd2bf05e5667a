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

// OwnNetwork is the folder with the tables of this process's network.
const OwnNetwork = "/proc/self/net/"

// PortName spells a port as [Listeners] does.
func PortName(port uint16) string { return fmt.Sprintf("%04X", port) }

// A Listener is a socket that waits. Its name is a port, or that of a Unix socket, which has no Addr.
type Listener struct {
	Name, Inode string
	Addr        netip.Addr
}

// Listeners visits those for tcp, udp or unix in the tables of dir. It may
// miss some: a table can change, be too long or be unreadable.
func Listeners(dir, protocol string, visit func(Listener)) {
	const tcpListen, udpUnconnected, unixColumns, inodeColumn = "0A", "07", 7, 9
	if protocol == "unix" {
		eachLine(dir+protocol, func(line string) bool {
			var inode string
			for range unixColumns {
				inode, line, _ = strings.Cut(strings.TrimLeft(line, " "), " ")
			}
			visit(Listener{Name: line, Inode: inode})
			return true
		})
		return
	}
	for _, table := range []string{protocol, protocol + "6"} {
		eachLine(dir+table, func(line string) bool {
			fields := strings.Fields(line)
			if len(fields) > inodeColumn && (fields[3] == tcpListen || protocol == "udp" && fields[3] == udpUnconnected) {
				addr, port, _ := strings.Cut(fields[1], ":")
				visit(Listener{port, fields[inodeColumn], parseAddr(addr)})
				return true
			}
			return protocol == "udp" // TCP's listeners come first
		})
	}
}

// parseAddr reads words of 32 bits in hex, each with its last byte first.
func parseAddr(text string) netip.Addr {
	raw, _ := hex.DecodeString(text) // what is none gives no address
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	addr, _ := netip.AddrFromSlice(raw)
	return addr.Unmap()
}

// eachLine visits a table's lines after the heading, for as long as visit returns true.
func eachLine(path string, visit func(string) bool) {
	const maxLines = 20_000
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for count := 0; count < maxLines && lines.Scan() && (count == 0 || visit(lines.Text())); {
		count++
	}
}
