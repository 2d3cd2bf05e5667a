package proc

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

// OwnNetwork is the folder with the tables of this process's network.
const OwnNetwork = "/proc/self/net/"

// PortName spells a port as [Listeners] does.
func PortName(port uint16) string { return fmt.Sprintf("%04X", port) }

// Listeners visits the sockets that wait for tcp, udp or unix in the tables of dir, each with
// its port or its name. It may miss some: a table can change, be too long or be unreadable.
func Listeners(dir, protocol string, visit func(name, inode string)) {
	const tcpListen, udpUnconnected, unixColumns, inodeColumn = "0A", "07", 7, 9
	if protocol == "unix" {
		eachLine(dir+protocol, func(line string) bool {
			var inode string
			for range unixColumns {
				inode, line, _ = strings.Cut(strings.TrimLeft(line, " "), " ")
			}
			visit(line, inode)
			return true
		})
		return
	}
	for _, table := range []string{protocol, protocol + "6"} {
		eachLine(dir+table, func(line string) bool {
			fields := strings.Fields(line)
			if len(fields) > inodeColumn && (fields[3] == tcpListen || protocol == "udp" && fields[3] == udpUnconnected) {
				_, port, _ := strings.Cut(fields[1], ":")
				visit(port, fields[inodeColumn])
				return true
			}
			return protocol == "udp" // TCP's listeners come first
		})
	}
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
