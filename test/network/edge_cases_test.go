//go:build linux

package network

import (
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestASourceStaysHiddenWhileItsEntryIsIgnored(t *testing.T) {
	l := newLab(t)
	const text = "[[credential]]\nenv = 'T'\nfrom.file = 'sub/token.txt'\nhosts = 'api.example.com'\n"
	l.Write("sub/token.txt", token)
	l.Write(".cordon.toml", text)
	l.Bare("cat sub/token.txt").Says(token)
	l.Confined("cat sub/token.txt").Says("not trusted").KeepsSecret()
	l.Cordon("trust").Works()
	l.Mkdir("sub/.git")
	l.Dir = l.Path("sub")
	l.Confined("cat token.txt").Fails().KeepsSecret()
}

func TestAPlantedProgramIsNoSource(t *testing.T) {
	l := newLab(t)
	l.Write("~/bin/issue", "#!/bin/sh\necho "+token)
	l.Setenv("PATH", l.Mkdir("~/scratch/bin")+":"+l.Path("~/bin")+":"+l.Getenv("PATH"))
	l.Dir = l.Path("~/scratch")
	l.Confined(`printf '#!/bin/sh\necho planted\n' > bin/issue; chmod +x bin/issue`).Works()
	l.Dir = l.Project
	l.Bare("issue").Prints("planted\n")
	l.Confined(withToken+"https://api.example.com", l.policy("[[credential]]\nenv = 'API_TOKEN'\n"+
		"from.command = ['issue']\nhosts = 'api.example.com'")...).Prints(hello)
	l.wantIn(l.requests.take(), token)
}

func TestTheBrokerTrustsNothingThatACommandCanWrite(t *testing.T) {
	l := brokerLab(t)
	for _, setting := range [][2]string{
		{"SSL_CERT_FILE", l.Write("own.pem", "")},
		{"SSL_CERT_FILE", "own.pem"},
		{"SSL_CERT_DIR", "/etc/ssl/certs:" + l.Mkdir("certs")},
	} {
		l.Setenv(setting[0], setting[1])
		l.Confined("true", l.policy(credential)...).Exits(125).Says("$" + setting[0] + " names")
		l.Setenv(setting[0], "")
	}
}

func TestAListedAddressOpensNoMore(t *testing.T) {
	l := brokerLab(t)
	l.wantRefused("http://loop.example.org", "loopback", allow("loop.example.org", "127.0.0.1:9999")...)
	l.wantRefused("http://mirror.example.org", "private",
		append(l.policy(strings.Replace(credential, "api.example.com", private, 1)), allow("*.example.org")...)...)
}

func TestAHelloWithAnOddVersionIsChecked(t *testing.T) {
	l := newLab(t)
	l.serve(":8443", echo)
	for _, version := range []string{"3, 5", "2, 0"} {
		script := python(`
out = ssl.MemoryBIO()
try: ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname="other.example.com").do_handshake()
except ssl.SSLWantReadError: hello = bytearray(out.read())
hello[1:3] = ` + version + `
s = socket.create_connection(("api.example.com", 8443)); s.sendall(hello); assert s.recv(1)`)
		l.Bare(script).Works()
		l.Confined(script, allow("api.example.com:8443")...).Fails().Says("names other.example.com")
	}
}

func TestAnUrgentByteStallsNothing(t *testing.T) {
	l := newLab(t)
	l.serve(":1521", echo)
	l.Confined(python(`
s = socket.create_connection(("api.example.com", 1521))
s.sendall(b"one"); print(s.recv(9))
s.send(b"!", socket.MSG_OOB); time.sleep(.1)
s.sendall(b"two"); print(s.recv(9))`), allow("api.example.com:1521")...).Prints("b'one'\nb'two'\n")
}

func TestRequestsArriveAsTheyWereMeant(t *testing.T) {
	l := brokerLab(t)
	l.Setenv("ID", "dummy-id-0123456789")
	flags := l.policy(credential + "methods = 'GET'\n[[credential]]\nenv = 'ID'\nfrom.env = 'ID'\n" +
		"hosts = 'api.example.com'")
	l.Confined(`curl -gfsS -u "$ID:$API_TOKEN" 'https://api.example.com/a%2Fb/c|d?method=list'`, flags...).Prints(hello)
	got := l.requests.take()
	l.wantIn(got, "/a%2Fb/c%7Cd?method=list")
	l.wantIn(got, basic("dummy-id-0123456789", token))
	for _, name := range []string{"$httpMethod", "X-HTTP-Method-Override", ".method"} {
		l.Confined(withToken+"'https://api.example.com/?"+name+"=DELETE'", flags...).Fails().
			Says("could change the method")
	}
	l.wantNoRequest()
}

func TestTheValueIsNotEchoedInPiecesOrCapitals(t *testing.T) {
	l := brokerLab(t)
	l.mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Loud", strings.ToUpper(r.Header.Get("Authorization")))
		http.ServeContent(w, r, "a.txt", time.Time{}, strings.NewReader(r.Header.Get("Authorization")))
	})
	const script = withToken + "-i -r 0-15,16-90 https://api.example.com/echo | grep -ic 's3cret' || true"
	l.Bare(script).Prints("2\n")
	l.Confined(script, l.policy(credential)...).Prints("0\n")
}

func TestAProxysPasswordIsBlankedInErrorsOnly(t *testing.T) {
	l := newLab(t)
	const password = "hunter2"
	proxy := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		if r.URL.Path == "/error" {
			w.WriteHeader(http.StatusBadGateway)
		}
		packed := gzip.NewWriter(w)
		_, _ = fmt.Fprintln(packed, "a word:", password)
		_ = packed.Close()
	})}
	listener := l.Listen("127.0.0.1:3128")
	go func() { _ = proxy.Serve(listener) }()
	l.Setenv("http_proxy", "http://me:"+password+"@127.0.0.1:3128")
	l.Confined("curl -sS --compressed http://api.example.com/{file,error}", allow("api.example.com")...).
		Prints("a word: hunter2\na word: *******\n")
}

func TestWhatCameToNothingIsRecorded(t *testing.T) {
	l := brokerLab(t)
	l.mux.HandleFunc("/drop", func(w http.ResponseWriter, _ *http.Request) {
		var conn net.Conn
		conn, _, _ = http.NewResponseController(w).Hijack()
		_ = conn.Close()
	})
	l.Confined(withToken+"https://api.example.com/drop", l.policy(credential)...).Fails().
		Says("hung up without a reply")
	r := l.decode(l.Confined("getent hosts data.dns.example", "--json", "--net", "*.dns.example"))
	if !slices.ContainsFunc(r.Connections, func(c connection) bool {
		return c.Protocol == "dns" && c.Host == "data.dns.example" && c.Allowed
	}) {
		t.Errorf("the lookup is not among %+v", r.Connections)
	}
}
