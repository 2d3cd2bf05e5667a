//go:build linux

package network

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

const dialling = `
import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
def proxy():
    host, port = os.environ["HTTPS_PROXY"][7:].split(":"); return socket.create_connection((host, int(port)))
def direct(name, port=443):
    s = socket.create_connection((name, port)); s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1); return s
context = ssl.create_default_context()
def brokered(): return context.wrap_socket(direct("api.example.com"), server_hostname="api.example.com")
def ends(s):
    try:
        while s.recv(65536): pass
    except TimeoutError: return False
    except OSError: pass
    return True
`

func TestOversizedAndEndlessRequests(t *testing.T) {
	l := brokerLab(t)
	flags := append(l.policy(credential), allow("other.example.com")...)
	for _, c := range []struct{ open, start, more, note string }{
		{"proxy()", "GET /", "a", "its request's head is too large"},
		{"proxy()", `CONNECT other.example.com:443 HTTP/1.1\r\n`, `A: b\r\n`, "its request's head is too large"},
		{"brokered()", `GET / HTTP/1.1\r\nHost: api.example.com\r\nA: `, "b", "its request's head is too large"},
		{"brokered()", `GET / HTTP/1.1\r\nAuthorization : x\r\n\r\n`, "b", "its request's head is malformed"},
		{
			"direct('other.example.com')", `\x16\x03\x01\x00\x04\x01\xff\xff\xff`, `\x16\x03\x01\x00\x01a`,
			"its TLS hello is too large",
		},
	} {
		l.Confined(python(dialling+fmt.Sprintf(`s = %s
try: s.sendall(b"%s" + b"%s" * 200_000)
except OSError: pass
assert ends(s)`, c.open, c.start, c.more)), flags...).Exits(0).Says(c.note)
	}
	l.wantNoRequest()
}

func TestSlowRequestsEndAndSlowStreamsDoNot(t *testing.T) {
	l := brokerLab(t)
	const longerThanAGreeting = 11 * time.Second
	l.serve(":2222", func(conn *net.TCPConn) { time.Sleep(longerThanAGreeting); greet(conn) })
	l.mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(longerThanAGreeting)
		_, _ = io.WriteString(w, "late\n")
	})
	l.Confined(
		`curl -sS https://api.example.com/slow https://api.example.com > a &
		curl -sS -x $CORDON_SOCKS https://other.example.com/slow > b &
		cat < /dev/tcp/other.example.com/2222 > c & `+python(dialling+`
slow = [(proxy(), b""), (proxy(), b"\x05"), (proxy(), b"CONNECT "),
    (brokered(), b"GET / HT"), (direct("other.example.com"), b"\x16\x03")]
for s, start in slow: s.sendall(start)
for _ in range(8): time.sleep(1); slow[2][0].sendall(b"a")
print(all(ends(s) for s, _ in slow))`)+"wait; cat a b c",
		append(l.policy(credential), allow("other.example.com", "other.example.com:2222")...)...).
		Exits(0).Says("True\nlate\n" + hello + "late\ngreetings\n").Says("took more than 10s")
}

func (l *lab) descriptors(p *world.Paused) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Cmd.Process.Pid))
	l.Check(err)
	return len(entries)
}

func TestAThousandConnections(t *testing.T) {
	const flood = `
    s.setblocking(False)
    try: s.send(bytes(100_000))
    except OSError: pass`
	for name, open := range map[string]string{
		"relayed": `s = direct("other.example.com", 2222); s.sendall(b"x"); assert s.recv(1) == b"x"` + flood,
		"by CONNECT": `s = proxy(); s.sendall(b"CONNECT other.example.com:2222 HTTP/1.1\r\n\r\nx")
    f = s.makefile("rb"); f.readline(); f.readline()
    assert f.read(1) == b"x"; f.close()`,
		"brokered": `s = brokered(); ` +
			`s.sendall(b"GET /stream HTTP/1.1\r\nHost: api.example.com\r\nAccept-Encoding: gzip\r\n\r\n"); ` +
			`assert b" 200 " in s.recv(100)`,
		"unfinished": `s = proxy(); ` +
			`s.sendall(b"GET / HTTP/1.1\r\n" + b"".join(b"H%d: %s\r\n" % (i, b"v" * 120) for i in range(240)))`,
	} {
		t.Run(name, func(t *testing.T) {
			l := brokerLab(t)
			l.serve(":2222", echo)
			l.mux.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
				_, _ = w.Write(make([]byte, 100_000))
				<-r.Context().Done()
			})
			running := l.Pause(python(dialling+`
def one():
    `+open+`
    return s
one().close(); pause()
held = [one() for _ in range(1000)]; pause()
for s in held: s.close()
pause()`), append(l.policy(credential), allow("other.example.com:2222")...)...)
			before := l.descriptors(running)
			running.Step()
			l.Eventually("all are open", func() bool { return l.descriptors(running) > 1000 })
			running.Step()
			// The gateway keeps up to this many descriptors of pipes open, for splicing.
			const pooled = 32
			l.Eventually("all are closed", func() bool { return l.descriptors(running) <= before+pooled })

			_, peak, _ := strings.Cut(l.Read(fmt.Sprintf("/proc/%d/status", running.Cmd.Process.Pid)), "VmHWM:")
			var kilobytes int
			if _, err := fmt.Sscan(peak, &kilobytes); err != nil || kilobytes*1024 > 100e6 {
				t.Errorf("the supervisor took %d kB (%v)", kilobytes, err)
			}
			t.Logf("%d kB", kilobytes)
		})
	}
}

func TestTooManyConnections(t *testing.T) {
	l := newLab(t)
	l.serve(":2222", echo)
	l.Confined(python(dialling+`
def works():
    try:
        held.append(direct("other.example.com", 2222)); held[-1].sendall(b"x"); return held[-1].recv(1) == b"x"
    except OSError: return False
held = []
print(sum(works() for _ in range(2100)))
for s in held: s.close()
print(any(works() or time.sleep(0.1) for _ in range(100)))`), allow("other.example.com:2222")...).Exits(0).
		Says("2048\nTrue\n").Says("more than 2048 connections")
}

func TestTheOpenFilesLimitIsTheCallers(t *testing.T) {
	newLab(t).Bare("ulimit -Sn 500; cordon --net api.example.com -c 'curl -s api.example.com; ulimit -Sn; " +
		"ls /proc/self/fd | xargs'").Prints(hello + "500\n0 1 2 3\n")
}
