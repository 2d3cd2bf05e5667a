//go:build linux

package network

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

func TestThatHostAndNothingElse(t *testing.T) {
	eachFullLab(t, func(l *lab) {
		flags := allow("api.example.com")
		l.wantReached("https://api.example.com", flags...)
		l.wantReached("http://api.example.com", flags...)
		// These have the same address as the allowed name.
		l.wantRefused("https://other.example.com", "allow it with: cordon allow --net other.example.com", flags...)
		l.wantRefused("http://"+public, "allow it with: cordon allow --net "+public, flags...)

		l.serve(":2222", greet)
		l.Bare("cat < /dev/tcp/api.example.com/2222").Prints("greetings\n")
		l.Confined("cat < /dev/tcp/api.example.com/2222", flags...).Fails().
			Says("allow it with: cordon allow --net api.example.com:2222")
		l.Confined("cat < /dev/tcp/api.example.com/2222", allow("api.example.com:2222")...).Prints("greetings\n")
		l.wantRefused("https://api.example.com", "api.example.com:443: no rule allows it",
			allow("api.example.com:2222")...)
		l.Confined("probe send udp api.example.com:443", flags...).Fails().Says("only TCP leaves the sandbox")
		l.Confined("probe interfaces", flags...).Prints("lo\n")
	})
}

func TestWildcardsAndDeny(t *testing.T) {
	l := newLab(t)
	flags := l.policy("[net]\nallow = ['*.example.org', '*.dns.example']\n" +
		"deny = ['upload.example.org', 'files.example.org:80']")
	l.wantReached("https://files.example.org", flags...)
	l.wantReached("http://a.b.dns.example", flags...)
	l.wantRefused("https://upload.example.org", "denied (net.deny, ", flags...)
	l.wantRefused("http://files.example.org", "denied (net.deny, ", flags...)
	l.wantRefused("https://upload.example.org", "no flag allows it", append(flags, allow("upload.example.org")...)...)
	l.wantRefused("https://api.example.com", "it leads to "+public,
		l.policy("net = {allow = '*', deny = '203.0.113.0/24'}")...)

	l.wantReached("https://api.example.com", allow("*")...)
	l.wantReached("https://six.example.com", allow("*")...)
	l.wantReached("https://"+public, allow("*")...)
	l.serve(":2222", greet)
	l.Confined("cat < /dev/tcp/a.dns.example/2222; cat < /dev/tcp/b.dns.example/2222", allow("*.dns.example:2222")...).
		Prints("greetings\ngreetings\n")
	l.Confined("cat < /dev/tcp/a.dns.example/2222", allow("*")...).Fails()
}

func TestWhereANameMayLead(t *testing.T) {
	l := newLab(t)
	for _, wildcard := range []string{"*", "*.example.org"} {
		l.wantRefused("http://mirror.example.org",
			"no wildcard reaches (--net); allow it with: cordon allow --net mirror.example.org", allow(wildcard)...)
		l.wantRefused("http://near.example.org", "link-local or special address (--net); no flag allows it",
			allow(wildcard)...)
	}
	l.wantReached("https://mirror.example.org", allow("mirror.example.org")...)
	l.wantRefused("http://near.example.org", "link-local", allow("near.example.org", "0.0.0.0/0")...)
	l.wantReached("http://near.example.org", allow("near.example.org", linkLocal)...)
	l.wantRefused("http://loop.example.org", "allow it with: cordon allow --net 127.0.0.1\n", allow("loop.example.org")...)
	l.wantRefused("http://loop.example.org", "the host's loopback", allow("*.example.org", "0.0.0.0/0")...)
	l.wantReached("http://loop.example.org", allow("loop.example.org", "127.0.0.1")...)
	for _, address := range []string{private, linkLocal, "127.0.0.1"} {
		l.wantRefused("http://"+address, "may not connect to "+address+":80", allow("*")...)
	}
}

func TestAddressesAndRanges(t *testing.T) {
	eachLab(t, func(l *lab) {
		l.wantReached("http://"+private, allow("10.9.0.0/16")...)
		l.wantReached("'http://["+public6+"]'", allow("2001:db8::/32")...)
		l.wantRefused("http://"+private, "--net "+private, allow("10.8.0.0/16")...)
		l.serve(":2222", greet)
		l.Confined("cat < /dev/tcp/"+private+"/2222", allow(private+":2222")...).Prints("greetings\n")
		// Go calls connect on a non-blocking socket, and from any of its threads.
		l.Confined("probe send tcp6 '["+public6+"]:2222'", allow("["+public6+"]:2222")...).Works()
	})
}

// connectTo defines a Python function that sends the proxy a CONNECT for a host, and gives the status.
const connectTo = `
def connect(host):
    proxy = os.environ["HTTPS_PROXY"][7:].split(":")
    s = socket.create_connection((proxy[0], int(proxy[1])))
    s.sendall(b"CONNECT " + host.encode() + b" HTTP/1.1\r\n\r\n")
    return s.recv(100).split()[1].decode()
`

func TestOddSpellings(t *testing.T) {
	l := newLab(t)
	statuses := func(hosts []string, flags ...string) string {
		return l.Confined(python(connectTo+fmt.Sprintf("print(*[connect(h) for h in %q.split()])",
			strings.Join(hosts, " "))), flags...).Exits(0).Stdout
	}
	want := func(status string, flags []string, hosts ...string) {
		t.Helper()
		got := statuses(hosts, flags...)
		if !slices.Equal(strings.Fields(got), slices.Repeat([]string{status}, len(hosts))) {
			t.Errorf("%q got %s, want %s", hosts, got, status)
		}
	}
	names := []string{
		"API.Example.COM:443", "api.example.com.:443", "ａｐｉ.example。com:443", "bücher.example:443",
		"XN--BCHER-KVA.example:443",
	}
	want("200", allow("Api.example.com.", "BÜCHER.example"), names...)
	want("403", l.policy("net = {allow = '*', deny = ['api.example.com', 'bücher.example']}"), names...)
	want("403", allow("*.example.com", "*.org.example"), "example.com:443", "api.example.com.evil.example:443",
		"evilexample.com:443")

	loopback := []string{
		"127.1:80", "2130706433:80", "0x7f000001:80", "0177.0.0.1:80", "0x7f.0.1:80", "[::ffff:127.0.0.1]:80",
		"[::ffff:7f00:1]:80", "127.0.0.1.:80", "localhost:80",
	}
	want("200", allow("127.0.0.1"), loopback...)
	want("403", allow("*"), append(loopback, "0:80", "[::]:80", "[::1]:80", "[64:ff9b::a09:807]:80",
		"[2002:7f00:1::]:80", "[::7f00:1]:80")...)
	want("400", allow("*"), "a..example:80", "256.1.1.1:80", "1.2.3.4.5:80", "api.example.com:0",
		"api.example.com:65616", "[fe80::1%25lo]:80")
}

func TestRefusedNamesAreNeverLookedUp(t *testing.T) {
	eachFullLab(t, func(l *lab) {
		const script = "curl -sS http://secret.dns.example"
		l.Bare(script).Works()
		l.wantIn(l.queries.take(), "secret.dns.example")
		l.Confined(script).Exits(6).
			Says("curl may not connect to secret.dns.example: the network is closed (default); " +
				"allow it with: cordon allow --net secret.dns.example")
		l.Confined("curl -sS http://api.example.com:8080").Exits(6).
			Says("allow it with: cordon allow --net api.example.com:8080")
		l.wantRefused("http://api.example.com", "--net api.example.com", allow("allowed.dns.example")...)
		for _, options := range ways {
			l.Confined(script+" -f "+options, allow("allowed.dns.example")...).Fails()
		}
		l.Confined("getent hosts secret; getent hosts "+public+"; getent hosts a.allowed.dns.example",
			allow("allowed.dns.example")...).Fails()
		if got := l.queries.take(); got != "" {
			l.T.Errorf("the resolver was asked %s", got)
		}
	})
}

func TestANameIsResolvedOnce(t *testing.T) {
	l := newLab(t)
	l.answer = func(name string, times int) string {
		if name == "absent.dns.example." {
			return ""
		}
		if times == 1 {
			return public
		}
		return "127.0.0.1"
	}
	l.serve(public+":2222", greet)
	l.serve("127.0.0.1:2222", func(conn *net.TCPConn) { _, _ = io.WriteString(conn, world.Secret) })
	l.Confined("for _ in 1 2; do cat < /dev/tcp/flip.dns.example/2222; done", allow("*:2222")...).
		Prints("greetings\ngreetings\n")
	l.Confined("cat < /dev/tcp/flip.dns.example/2222", allow("*:2222")...).Fails().KeepsSecret()
	// With the host's search domain appended, the name would no longer match the wildcard, so it must not be looked up.
	l.Confined("curl -s --noproxy '*' http://absent.dns.example", allow("*.dns.example")...).Exits(6)
	if got := l.queries.take(); strings.Contains(got, "corp.example") {
		t.Errorf("the resolver was asked %s", got)
	}
}

func TestAHelloForAnotherName(t *testing.T) {
	l := newLab(t)
	flags := allow("api.example.com", "other.example.com", public)
	l.wantRefused("--connect-to ::api.example.com https://git.example.com",
		"its TLS hello names git.example.com", flags...)
	l.wantRefused("--connect-to ::api.example.com https://other.example.com",
		"its TLS hello names other.example.com", flags...)
	l.wantRefused("--connect-to ::"+public+" https://git.example.com", "its TLS hello names git.example.com", flags...)
	l.wantReached("--connect-to ::"+public+" https://api.example.com", flags...)

	// disguises sends TLS hellos in unusual forms that servers accept, and prints whether each was answered.
	const disguises = `
def hello(name):
    out = ssl.MemoryBIO()
    try: ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError: return out.read()
def answered(data):
    s = socket.create_connection(("api.example.com", 443))
    try:
        for at in range(0, len(data), 7): s.sendall(data[at:at + 7])
        return s.recv(1) == b"\x16"
    except OSError: return False
def split(h): return b"".join(h[:3] + struct.pack(">H", len(h[i:i + 3])) + h[i:i + 3] for i in range(5, len(h), 3))
other = hello("git.example.com")
print(answered(split(hello("api.example.com"))), answered(split(other)),
    answered(b"\x15\x03\x01\x00\x02\x01\x5a" + other), answered(b"\x16\x00\x00" + other[3:]))`
	l.Bare(python(disguises)).Prints("True True True True\n")
	l.Confined(python(disguises), append(flags, "-q")...).Prints("True False False False\n")
}

func TestStreamsSurvive(t *testing.T) {
	l := newLab(t)
	l.serve(":2222", func(conn *net.TCPConn) { // This server answers only after the client's EOF.
		n, _ := io.Copy(io.Discard, conn)
		_, _ = fmt.Fprint(conn, n)
	})
	l.serve(":2223", func(conn *net.TCPConn) { // This server sends its EOF before the client writes.
		_ = conn.CloseWrite()
		n, _ := io.Copy(io.Discard, conn)
		l.requests.add(fmt.Sprint("late ", n))
	})
	l.serve(":2224", echo)
	flags := append(allow("api.example.com:2222", "api.example.com:2223", "api.example.com:2224"),
		"--host-port", "2222")
	l.Confined(python(`
for host in "api.example.com", "localhost", "::1":
    s = socket.create_connection((host, 2222)); s.sendall(bytes(5_000_000))
    s.shutdown(socket.SHUT_WR); print(s.makefile().read())
import hashlib, threading
s, data = socket.create_connection(("api.example.com", 2224)), b"x" + os.urandom(30_000_000)
threading.Thread(target=lambda: (s.sendall(data), s.shutdown(socket.SHUT_WR))).start()
print(s.makefile("rb").read() == data)
s = socket.create_connection(("api.example.com", 2223)); print(s.recv(1))
s.sendall(bytes(3_000_000)); os._exit(sys.stdout.flush() or 0)`), flags...).
		Prints("5000000\n5000000\n5000000\nTrue\nb''\n")
	var got string
	l.Eventually("the last bytes arrive", func() bool { got += l.requests.take(); return got != "" })
	l.wantIn(got, "late 3000000")

	// When the gateway writes to a broken connection, its SIGPIPE must not be relayed to the command.
	l.serve(":2225", func(conn *net.TCPConn) { _, _ = conn.Read(make([]byte, 1)) })
	l.Confined(`sleep 0.1; for _ in 1 2 3 4 5; do head -c 20M /dev/zero > /dev/tcp/api.example.com/2225; `+
		`done 2> /dev/null; sleep 0.1; echo alive`,
		allow("api.example.com:2225")...).Prints("alive\n")
}

func TestTheRecord(t *testing.T) {
	l := newLab(t)
	l.serve(":2222", func(conn *net.TCPConn) {
		_, _ = io.ReadFull(conn, make([]byte, 3))
		greet(conn)
	})
	script := `for _ in 1 2; do { printf abc >&3; cat <&3; } 3<> /dev/tcp/api.example.com/2222; done
		curl -s https://other.example.com; curl -s --noproxy '*' http://git.example.com
		cat < /dev/tcp/api.example.com/2226`
	o := l.Confined(script, append(allow("api.example.com:2222", "api.example.com:2226"), "--json")...).
		Says("api.example.com:2226 was allowed, but a connection to it failed")
	want := []connection{
		{Protocol: "tcp", Host: "api.example.com", Port: 2222, Allowed: true, Count: 2, Sent: 6, Received: 20},
		{
			Protocol: "tcp", Host: "api.example.com", Port: 2226, Allowed: true, Count: 1,
			Error: "connect: connection refused",
		},
		{Protocol: "tcp", Host: "other.example.com", Port: 443, Count: 1},
		{Protocol: "dns", Host: "git.example.com", Count: 1},
	}
	for _, r := range []report{l.decode(o), l.decode(l.Cordon("log", "--json", "--last", "1"))} {
		// C libraries differ in how often they repeat a DNS query.
		r.Connections[len(r.Connections)-1].Count = 1
		if !slices.Equal(r.Connections, want) || len(r.Denials) != 2 || r.Denials[1].Fix != "--net git.example.com" ||
			r.Denials[1].Program != "curl" {
			t.Errorf("unexpected %+v", r)
		}
	}
	l.Bare(`cordon log show $(cordon log | awk 'NR == 2 { print $1 }'); cordon log verify`).Works().
		Says("2×, 6 bytes sent, 20 received")
}

func TestLearningTheNetwork(t *testing.T) {
	l := newLab(t)
	l.Need("ssh")
	l.serve("127.0.0.1:5432", greet)
	const script = "curl -sS https://api.example.com; cat < /dev/tcp/127.0.0.1/5432; curl -sS http://" + private
	learnt := l.Cordon("learn", "-c", script+"; ssh git.example.com; ssh -p 2200 other.example.com").Stdout
	want := "[net]\nallow = [\n  \"" + private + "\",\n  \"api.example.com\",\n  \"git.example.com:22\",\n" +
		"  \"other.example.com:2200\",\n]\nhost_ports = [5432]\n"
	if learnt != want {
		t.Errorf("learnt %s", learnt)
	}
	l.Confined(script, l.policy(learnt)...).
		Prints("hello from api.example.com\ngreetings\nhello from " + private + "\n")
}

func TestAProjectNeedsTrustToOpenTheNetwork(t *testing.T) {
	l := newLab(t)
	l.Write(".cordon.toml", "[net]\nallow = ['api.example.com']\ndeny = ['other.example.com']\nhost_ports = [80]\n"+
		"[[credential]]\nenv = 'A'\nfrom.command = ['touch', '"+l.Top+"/ran']\nhosts = ['git.example.com']")
	l.Confined(`curl -fs https://api.example.com || curl -fs localhost || ` +
		`curl -fs -H "X-Key: $A" https://git.example.com`).Fails().
		Says("(ignored: credential, net.allow, net.host_ports)")
	l.wantRefused("https://other.example.com", "denied", allow("*")...)
	l.Bare("test ! -e " + l.Top + "/ran").Works()
	l.Cordon("trust").Says("A from the output of touch ").Says("api.example.com")
	l.wantReached("https://api.example.com")
}

func TestWithoutTheWatch(t *testing.T) {
	l := newLab(t)
	l.serve(":2222", greet)
	flags := append(l.policy("record.watch = 'off'"), "--net", "api.example.com", "--net", "*.dns.example:2222",
		"--net", private, "--host-port", "2222")
	l.wantReached("https://api.example.com", flags...)
	l.wantRefused("https://other.example.com", "--net other.example.com", flags...)
	r := l.decode(l.Confined("cat < /dev/tcp/a.dns.example/2222; cat < /dev/tcp/localhost/2222; curl -s "+private,
		append(flags, "--json")...))
	if r.Stdout != "greetings\ngreetings\nhello from "+private+"\n" || !slices.Contains(r.NotEnforced, "net_steering") {
		t.Errorf("unexpected %+v", r)
	}
}

func TestTheCommandsOwnServers(t *testing.T) {
	l := newLab(t)
	l.serve(":8080", greet)
	l.Write("index.html", "own\n")
	l.Confined(`cat < /dev/tcp/api.example.com/8080
		probe serving :8080 . bash -c 'for h in localhost 127.0.0.1 0.0.0.0 [::1] app.localhost $HOSTNAME; do
		curl -sS $h:8080; done | uniq; cat < /dev/tcp/api.example.com/8080'`,
		allow("api.example.com:8080", "*")...).Prints("greetings\nown\ngreetings\n")
}

func TestManyNames(t *testing.T) {
	l := newLab(t)
	l.Confined(python(`
def get(name):
    s = socket.create_connection((name, 80)); s.sendall(b"GET / HTTP/1.0\r\nHost: x\r\n\r\n")
    assert b"hello" in s.makefile("rb").read()
for i in range(700): get(f"n{i}.dns.example")
get("n0.dns.example")`), allow("*.dns.example")...).Works()
}

func TestAQuietCommandEndsAtOnce(t *testing.T) {
	l := newLab(t)
	gone := make(chan struct{})
	l.serve(":2222", func(*net.TCPConn) { <-gone })
	defer close(gone)
	done := make(chan world.Outcome)
	go func() {
		done <- l.Confined("echo hi > /dev/tcp/api.example.com/2222", allow("api.example.com:2222")...)
	}()
	select {
	case o := <-done:
		o.Works()
	case <-time.After(time.Minute):
		t.Fatal("cordon waits for a server that never closes")
	}
}
