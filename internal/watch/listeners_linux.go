package watch

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"
)

// A connection on loopback is nobody's fault if nothing listens. It is the
// sandbox's doing only if something does on the host.

// stale is when the host's tables are read again, which takes milliseconds.
const stale = time.Second

// listeners remembers, by protocol, who listens where.
type listeners map[string]*listening

type listening struct {
	onHost map[string]bool
	read   time.Time
}

// hostOnly reports whether the host listens at a port or a Unix socket's name, and the sandbox does not.
func (p *process) hostOnly(protocol, name string) bool {
	known := p.listeners[protocol]
	if known == nil || time.Since(known.read) > stale {
		known = &listening{readListeners("/proc/self/net/", protocol), time.Now()}
		p.listeners[protocol] = known
	}
	if known.onHost[name] && readListeners(p.proc("net/"), protocol)[name] {
		delete(known.onHost, name)
	}
	return known.onHost[name]
}

func portName(port uint16) string { return fmt.Sprintf("%04X", port) }

// readListeners reads the kernel's tables in dir. One that cannot be read lists nobody.
func readListeners(dir, protocol string) map[string]bool {
	const tcpListen, udpUnconnected, unixColumns = "0A", "07", 7
	found := map[string]bool{}
	if protocol == "unix" {
		eachLine(dir+protocol, func(line string) bool {
			for range unixColumns {
				_, line, _ = strings.Cut(strings.TrimLeft(line, " "), " ")
			}
			found[line] = true
			return true
		})
		return found
	}
	for _, table := range []string{protocol, protocol + "6"} {
		eachLine(dir+table, func(line string) bool {
			fields := strings.Fields(line)
			if len(fields) > 3 && (fields[3] == tcpListen || protocol == "udp" && fields[3] == udpUnconnected) {
				_, port, _ := strings.Cut(fields[1], ":")
				found[port] = true
				return true
			}
			return protocol == "udp" // TCP's listeners come first
		})
	}
	return found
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
