//go:build linux

package network

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"cordon/test/world"
)

// A lab is a world with a web server on ports 80 and 443 of every address, and a resolver.
type lab struct {
	*world.World
	mux         *http.ServeMux
	certificate tls.Certificate
	// requests has a line for each request that the web server got, and queries one for each name that the resolver was
	// asked.
	requests, queries journal
	// answer returns the resolver's answer to the nth query for a name.
	answer func(name string, n int) string
}

type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(line string) (times int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
	return len(slices.DeleteFunc(slices.Clone(j.lines), func(other string) bool { return other != line }))
}

// take returns the lines that were added since the last call.
func (j *journal) take() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	defer func() { j.lines = nil }()
	return strings.Join(j.lines, "\n")
}

func eachLab(t *testing.T, test func(l *lab)) {
	t.Helper()
	world.Each(t, func(w *world.World) { test(labIn(w)) })
}

// eachFullLab runs a test in the full tier alone. It is for tests that tell apart names in /etc/hosts that share an
// address, which the reduced tier cannot do.
func eachFullLab(t *testing.T, test func(l *lab)) {
	t.Helper()
	world.EachUser(t, func(w *world.World) { test(labIn(w)) })
}

func inEachTier(t *testing.T, test func(l *lab)) {
	t.Helper()
	world.EachTier(t, world.Ordinary, func(w *world.World) { test(labIn(w)) })
}

func newLab(t *testing.T) *lab {
	t.Helper()
	return labIn(world.Ordinary(t))
}

func labIn(w *world.World) *lab {
	w.NeedNetwork()
	w.Need("curl", "python3")
	l := &lab{World: w, mux: http.NewServeMux(), answer: func(name string, _ int) string {
		if strings.HasSuffix(name, ".dns.example.") {
			return public
		}
		return ""
	}}
	l.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprintln(w, "hello from", r.Host) })
	l.certificate = l.ServeWeb(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.requests.add(fmt.Sprint(r.Method, " ", r.Host, r.RequestURI, " ", r.Header))
		handler, _ := l.mux.Handler(r)
		handler.ServeHTTP(w, r)
	}), public, "127.0.0.1", "api.example.com", "other.example.com", "git.example.com", "six.example.com",
		"*.example.org", "*.dns.example", "xn--bcher-kva.example")
	l.resolve()
	return l
}

// serve handles each connection to an address.
func (l *lab) serve(address string, handle func(*net.TCPConn)) {
	listener := l.Listen(address)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer func() { _ = conn.Close() }()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
}

func greet(conn *net.TCPConn) { _, _ = io.WriteString(conn, "greetings\n") }
func echo(conn *net.TCPConn)  { _, _ = io.Copy(conn, struct{ io.Reader }{conn}) }

func (l *lab) resolve() {
	socket, err := net.ListenPacket("udp", "127.0.0.1:53")
	l.Check(err)
	l.T.Cleanup(func() { _ = socket.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, sender, err := socket.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			q := m.Questions[0]
			m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
			times := l.queries.add(q.Type.String() + " " + q.Name.String())
			if addr, err := netip.ParseAddr(l.answer(q.Name.String(), times)); err != nil {
				m.RCode = dnsmessage.RCodeNameError
			} else if q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{
					{
						Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
						Body:   &dnsmessage.AResource{A: addr.As4()},
					},
				}
			}
			reply, _ := m.Pack()
			_, _ = socket.WriteTo(reply, sender)
		}
	}()
}

// policy writes a policy file, and returns the flags that select it.
func (l *lab) policy(text string) []string {
	return []string{"--policy", l.Write(l.Top+"/"+rand.Text()+".toml", text)}
}

func allow(hosts ...string) (flags []string) {
	for _, host := range hosts {
		flags = append(flags, "--net", host)
	}
	return flags
}

// ways has curl's options for each way of reaching the gateway.
var ways = map[string]string{
	"by lookup":               "--noproxy '*'",
	"by HTTP proxy":           "--noproxy ''",
	"by CONNECT":              "--noproxy '' --proxytunnel",
	"by SOCKS":                `--noproxy '' -x "$CORDON_SOCKS"`,
	"by SOCKS after a lookup": `--noproxy '' -x "${CORDON_SOCKS/socks5h/socks5}"`,
}

// wantReached requires that curl reaches a URL in each of the ways.
func (l *lab) wantReached(url string, flags ...string) {
	l.T.Helper()
	for _, options := range ways {
		l.Confined("curl -fsS -m 20 "+options+" "+url, flags...).Works().Says("hello from")
	}
}

// wantRefused requires that curl reaches a URL without cordon, and in none of the ways under it.
func (l *lab) wantRefused(url, note string, flags ...string) {
	l.T.Helper()
	l.Bare("curl -fsS " + url).Works()
	l.requests.take()
	for _, options := range ways {
		l.Confined("curl -fsS -m 20 "+options+" "+url, flags...).Fails().Says(note)
	}
	l.wantNoRequest()
}

func (l *lab) wantNoRequest() {
	l.T.Helper()
	if got := l.requests.take(); got != "" {
		l.T.Errorf("the server got %s", got)
	}
}

func (l *lab) wantIn(text, part string) {
	l.T.Helper()
	if !strings.Contains(text, part) {
		l.T.Errorf("want %q in %q", part, text)
	}
}

type report struct {
	Stdout      string
	NotEnforced []string `json:"not_enforced"`
	Connections []connection
	Denials     []struct{ Kind, Target, Program, Reason, Fix, Detail string }
}

type connection struct {
	Protocol, Host, Error string
	Port, Count           int
	Allowed               bool
	Sent                  int `json:"bytes_sent"`
	Received              int `json:"bytes_received"`
}

func (l *lab) decode(o world.Outcome) (r report) {
	l.T.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), &r); err != nil {
		l.T.Fatal(err, o)
	}
	return r
}

// python returns a script that runs a program with the usual modules, and gives up after a minute.
func python(program string) string {
	return "python3 - 3<&0 <<'END'\nimport base64, os, socket, ssl, struct, sys, time\nsocket.setdefaulttimeout(60)\n" +
		"def pause(): print('ready', flush=True); os.read(3, 1)\n" + program + "\nEND\n"
}
