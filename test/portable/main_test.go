// Package portable holds the black-box suite that runs on macOS as on Linux. Its scripts keep to POSIX and bash 3.2.
//
// On Linux the tests of walls run in the full and reduced tiers, which shows that their probes work. The seatbelt
// tier's supervisor runs with test/fakemac in place of sandbox-exec, and its profile is evaluated by test/sbpl.
package portable

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"cordon/internal/explain/report"
	"cordon/test/world"
)

func TestMain(m *testing.M) {
	world.SeedRapid()
	os.Exit(world.Main(m))
}

func behindWalls(t *testing.T, test func(w *world.World)) {
	t.Helper()
	world.EachTier(t, world.Ordinary, test)
}

func result(w *world.World, script string, flags ...string) (r report.Report) {
	w.T.Helper()
	w.Check(json.Unmarshal([]byte(w.Confined(script, append(flags, "--json")...).Stdout), &r))
	return r
}

// service listens on the host until the test ends, and sends each client a secret. It returns the port.
func service(w *world.World, network, address string) string {
	listener, err := net.Listen(network, address)
	w.Check(err)
	w.T.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n"+world.Secret)
			_ = conn.Close()
		}
	}()
	return strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
}

// serves is a script that starts a server, writes its port to the file port, and answers one request.
const serves = `perl -MIO::Socket::INET -e 'alarm 60;
	$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", LocalPort => $ENV{PORT} || 0, Listen => 1) or die $!;
	open F, ">port.new"; print F $s->sockport; close F; rename "port.new", "port";
	$c = $s->accept; while (<$c>) { last if /^\r$/ } print $c "HTTP/1.0 200 OK\r\n\r\nserved\n"'`

const awaitsPort = "until test -e port; do sleep 0.02; done; "
