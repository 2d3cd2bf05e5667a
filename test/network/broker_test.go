//go:build linux

package network

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

const (
	token      = "real-" + world.Secret + "-0123456789"
	otherKey   = "the-key-of-someone-else-0123456789"
	credential = "[[credential]]\nenv = 'API_TOKEN'\nfrom = { env = 'API_TOKEN' }\nhosts = ['api.example.com']\n"
	withToken  = `curl -fsS -H "Authorization: Bearer $API_TOKEN" `
)

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func brokerLab(t *testing.T) *lab {
	l := newLab(t)
	l.Setenv("API_TOKEN", token)
	return l
}

func TestThePlaceholderTokenIsSwapped(t *testing.T) {
	l := brokerLab(t)
	flags := l.policy(credential)
	for _, options := range ways {
		l.Confined(withToken+options+" https://api.example.com", flags...).Prints(hello)
		l.wantIn(l.requests.take(), "Authorization:[Bearer "+token+"]")
	}
	for options, want := range map[string]string{
		`-H "X-Odd-Name: $API_TOKEN"`:                  "X-Odd-Name:[" + token + "]",
		`-H "Authorization: Token token=$API_TOKEN"`:   "[Token token=" + token + "]",
		`-u "x-access-token:$API_TOKEN"`:               basic("x-access-token", token),
		`-u "$API_TOKEN:"`:                             basic(token, ""),
		`-u "some.long.name@corp.example:$API_TOKEN"`:  basic("some.long.name@corp.example", token),
		`-H "Idempotency-Key: 1" -G -d page_token=abc`: "/?page_token=abc",
	} {
		l.Confined("curl -fsS "+options+" https://api.example.com", flags...).Prints(hello)
		l.wantIn(l.requests.take(), want)
	}

	// A program that gets none of cordon's variables must find its certificate authority in the system's list.
	l.Confined("env -i curl -fsS https://api.example.com", flags...).Prints(hello)
	// Connections to other hosts are not intercepted, so those receive only the placeholder token.
	l.Confined(withToken+"-v https://other.example.com", append(flags, allow("other.example.com")...)...).
		Says("issuer: CN=the lab").KeepsSecret()
	l.wantIn(l.requests.take(), "Bearer cordon_")
}

func TestTheRealValueIsNowhere(t *testing.T) {
	eachLab(t, func(l *lab) {
		for _, name := range []string{"API_TOKEN", "COPY"} {
			l.Setenv(name, token)
		}
		l.Write("~/keys/a", token+"-a\n")
		l.Write("b.txt", token+"-b")
		flags := append(l.policy(credential+`[[credential]]
			env = 'A'
			from.file = '~/keys/a'
			hosts = 'api.example.com'
			[[credential]]
			env = 'B'
			from.file = 'b.txt'
			hosts = 'api.example.com'`), "--env", "API_TOKEN", "--env", "COPY", "--read", "~", "--read", "~/keys/a")
		if l.Lacks("hidden_in_workspace") {
			l.Confined("true", flags...).Exits(125).Says("cannot hide ~/project/b.txt")
			flags = append(flags, "--root", l.Mkdir("~/elsewhere"))
			flags[1] = l.Write(flags[1], strings.Replace(l.Read(flags[1]), "'b.txt'", "'~/project/b.txt'", 1))
		}
		const search = `; env; grep -rhaso 'real-dummy-s3cre[t]' ~ .. ${TMPDIR:-/tmp}/*.out /dev/cordon ` +
			`/proc/[0-9]*/{environ,cmdline}; head -c 1 /proc/$PPID/mem; true`
		l.Bare("true" + search).Says(token)
		const use = withToken + `-H "X-A: $A" -H "X-B: $B" https://api.example.com > ${TMPDIR:-/tmp}/a.out`
		// This run keeps the session open, so that the next one joins it.
		l.Pause("pause", flags...)
		for _, more := range [][]string{{"--ephemeral"}, nil} {
			l.Confined(use+search+"; ! grep -r 'PRIVATE KEY' /dev/cordon && ! mv b.txt c.txt",
				append(flags, more...)...).Exits(0).KeepsSecret()
			got := l.requests.take()
			l.wantIn(got, "X-A:["+token+"-a] X-B:["+token+"-b]")
		}
		l.Cordon(append(flags, "true", token)...).Works()
		l.Cordon(append([]string{"explain"}, flags...)...).KeepsSecret().
			Says("API_TOKEN from $API_TOKEN for api.example.com")
		l.Bare("grep -ra real-dummy-s3cre[t]- ~/.local ~/.cache").Fails().KeepsSecret()
	})
}

func TestRepliesAreScrubbed(t *testing.T) {
	l := brokerLab(t)
	l.mux.HandleFunc("/echo/", func(w http.ResponseWriter, r *http.Request) {
		got := r.Header.Get("Authorization")
		switch strings.TrimPrefix(r.URL.Path, "/echo/") {
		case "body":
			_, _ = fmt.Fprint(w, "got ", got)
		case "header":
			w.Header().Set("Location", "/?got "+got)
		case "name":
			w.Header().Set(strings.ReplaceAll(got, " ", "-"), "got")
		case "early":
			w.Header().Set("Link", "got "+got)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Del("Link")
		case "trailer":
			w.Header().Set("Trailer", "Late")
			_, _ = fmt.Fprint(w, "got")
			w.Header().Set("Late", got)
		case "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = fmt.Fprint(packed, "got ", got, strings.Repeat(" ", 1000))
			_ = packed.Close()
		case "pieces", "stall":
			for i, piece := range strings.Split("got "+got+"\n", "") {
				_, _ = io.WriteString(w, piece)
				w.(http.Flusher).Flush()
				if i == 20 && r.URL.Path == "/echo/stall" {
					time.Sleep(400 * time.Millisecond)
				}
			}
		case "unknown":
			w.Header().Set("Content-Encoding", "br")
			_, _ = fmt.Fprint(w, "got ", got)
		}
	})
	flags := l.policy(credential)
	for _, how := range []string{"body", "header", "name", "early", "trailer", "gzip", "pieces", "stall"} {
		script := withToken + "-i --compressed https://api.example.com/echo/" + how + " | tr A-Z a-z"
		l.Bare(script).Says(token)
		if o := l.Confined(script, flags...).Works().KeepsSecret().Says("200 ok"); how != "name" {
			o.Says("got")
		}
	}
	l.Confined(withToken+"https://api.example.com/echo/unknown", flags...).Fails().KeepsSecret().
		Says("cannot be searched")
	for _, user := range []string{"", "a", "ab"} {
		script := `curl -s -u "` + user + `:$API_TOKEN" https://api.example.com/echo/body | cut -d' ' -f3 | base64 -di`
		l.Bare(script).Says(token)
		l.Confined(script, flags...).KeepsSecret()
	}
}

func TestPinning(t *testing.T) {
	l := brokerLab(t)
	flags := append(l.policy(credential), allow("*")...)
	l.Setenv("OTHER", otherKey)
	flags = append(flags, "--env", "OTHER")
	for _, options := range []string{
		`-H "Authorization: Bearer $OTHER"`, `-u "me:$OTHER"`, `-H "X-Api-Key: $OTHER"`, `-H "private_token: $OTHER"`,
		`-b "session=$OTHER"`,
		`-H "Authorization: Bearer $API_TOKEN" -H "x-goog-api-key: $OTHER"`,
		`-H "Authorization: Bearer $API_TOKEN" -H "Authorization: Bearer $OTHER"`,
		`-H "Authorization: Bearer $OTHER $API_TOKEN"`, `-u "$OTHER:$API_TOKEN"`, `-u "$API_TOKEN:$OTHER"`,
		`-H "X-Odd: $API_TOKEN" -H "X-Odd: $OTHER"`,
		`-G -d "key=$OTHER"`, `-G -d "a=1;access%5Ftoken=$OTHER"`,
	} {
		for _, scheme := range []string{"https", "http"} {
			script := "curl -fsS " + options + " " + scheme + "://api.example.com"
			l.Bare(script).Works()
			l.wantIn(l.requests.take(), "GET api.example.com")
			o := l.Confined(script, flags...).Fails().Says("403").
				Says("carries a credential that is not cordon's stand-in (credential, ")
			l.wantNoRequest()
			if strings.Contains(o.Stderr, otherKey) {
				t.Errorf("the note quotes the key: %v", o)
			}
		}
	}
	const key = `-H "Authorization: Bearer ` + otherKey + `" `
	l.wantRefused(key+"--connect-to ::"+public+" https://api.example.com",
		"its TLS hello names api.example.com", flags...)
	l.wantRefused(key+"--connect-to ::API.example.com https://API.example.com.", "not cordon's stand-in", flags...)
	l.wantRefused(key+"http://api.example.com", "not cordon's stand-in", flags...)
	l.wantRefused(`-H "Host: other.example.com" -H "X-Api-Key: $API_TOKEN" https://api.example.com`,
		"its request names another host", flags...)
	l.wantRefused(`-H "X-Api-Key: $API_TOKEN" http://api.example.com`, "never sent over plain HTTP", flags...)

	// The broker checks each request on a connection, and drops trailers.
	l.mux.HandleFunc("/trailer", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		l.requests.add(fmt.Sprint(r.Trailer))
	})
	pipelined := python(`
s = ssl.create_default_context().wrap_socket(
    socket.create_connection(("api.example.com", 443)), server_hostname="api.example.com")
key = "X-Api-Key: " + os.environ["OTHER"] + "\r\n"
s.sendall(("POST /trailer HTTP/1.1\r\nHost: api.example.com\r\nTrailer: X-Api-Key\r\n" +
    "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n" + key + "\r\n" +
    "GET / HTTP/1.1\r\nHost: api.example.com\r\nConnection: close\r\n" + key + "\r\n").encode())
print(*[line.split()[1] for line in s.makefile() if line.startswith("HTTP/")])`)
	l.Bare(pipelined).Prints("200 200\n")
	if got := l.requests.take(); strings.Count(got, otherKey) != 2 {
		t.Errorf("bare, the server got %s", got)
	}
	l.Confined(pipelined, append(flags, "-q")...).Prints("200 403\n")
	if got := l.requests.take(); strings.Contains(got, otherKey) {
		t.Errorf("the server got %s", got)
	}

	// A client that stores cookies sends the server's own cookie back, which must not count as a foreign credential.
	l.mux.HandleFunc("/cookie", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=lasting")
	})
	l.Confined(withToken+"-b '' https://api.example.com/cookie https://api.example.com", flags...).Prints(hello)
}

func TestAPlaceholderTokenServesOneRunAndItsHosts(t *testing.T) {
	l := brokerLab(t)
	flags := l.policy(credential + "[[credential]]\nenv = 'GIT_TOKEN'\nfrom.command = ['echo', 'for-git-only']\n" +
		"hosts = ['git.example.com']")
	l.Confined("echo $API_TOKEN > kept", flags...).Works()
	l.Confined("API_TOKEN=$(cat kept); "+withToken+"https://api.example.com", flags...).Fails().
		Says("not cordon's stand-in")
	l.Confined(withToken+"https://git.example.com", flags...).Fails().Says("is for another host")
	l.wantNoRequest()
}

func TestMethodsAndPaths(t *testing.T) {
	l := brokerLab(t)
	flags := l.policy(credential + "methods = ['get']\n" +
		"paths = ['/v1/projects/acme/*']\n" + credential + "methods = ['POST']\npaths = ['/v1/notes']")
	const curl = withToken + "--path-as-is https://api.example.com"
	for request, arrives := range map[string]string{
		"/v1/projects/acme/a/b?x=../..":    "GET api.example.com/v1/projects/acme/a/b?x=../.. ",
		"/v1//projects/other/../%61cme/./": "GET api.example.com/v1/projects/acme/ ",
		"/v1/projects/acme/a%2fb":          "GET api.example.com/v1/projects/acme/a%2Fb ",
		"/v1/notes -d text":                "POST api.example.com/v1/notes ",
	} {
		l.Confined(curl+request, flags...).Works()
		l.wantIn(l.requests.take(), arrives)
	}
	for _, request := range []string{
		"/v1/projects/other", "/v1/projects/acmex/a", "/v1/projects/acme/a -X DELETE", "/v1/notes",
		"/v1/projects/acme/a -d text",
		"/v1/projects/acme/../other", "/v1/projects/acme/%2e%2E/other", "/v1/projects/acme/..%2fother",
		"/v1/projects/acme/%252e%252e/other",
		`/v1/projects/acme/'..\other'`, "/v1/projects/acme/'..;'/other", "/v1/projects/acme%2fa",
		"/v1/projects/other?/v1/projects/acme/",
		"/v1/notes -d text -H 'X-HTTP-Method-Override: DELETE'", "/v1/notes?_method=DELETE -d text",
		"/v1/projects/acme/a -H 'X-Original-URL: /admin'",
	} {
		l.Confined(curl+request, flags...).Fails().Says("may not send a request to api.example.com:443")
		l.wantNoRequest()
	}

	// A request outside the credential's methods and paths passes only without the credential, and only if net.allow
	// has the host.
	const anonymous = "curl -fsS https://api.example.com/public"
	l.Confined(anonymous, flags...).Fails().Says("GET /public is outside")
	flags = append(flags, allow("api.example.com")...)
	l.Confined(curl+"/public", flags...).Fails()
	l.wantNoRequest()
	l.Confined(anonymous, flags...).Prints(hello)
}

func TestTheRealServerIsVerified(t *testing.T) {
	l := brokerLab(t)
	flags := l.policy(strings.Replace(credential, "'api.example.com'",
		"'api.example.com', 'a.b.dns.example', '"+public+"'", 1))
	l.Confined(withToken+"https://"+public, flags...).Works()
	l.wantIn(l.requests.take(), token)
	l.Confined(withToken+"-k https://a.b.dns.example", flags...).Fails().Says("not a.b.dns.example")

	l.Setenv("SSL_CERT_FILE", l.Write("~/trusted.pem", ""))
	l.Confined(withToken+"https://api.example.com", flags...).Fails().Says("unknown authority")
	l.wantNoRequest()
}

func TestACredentialFromACommand(t *testing.T) {
	l := newLab(t)
	l.Write("~/bin/issue", "#!/bin/sh\necho \"$PWD ${VIRTUAL_ENV-} $(command -v helper)\" >> ~/calls; echo "+token+
		" >&2\necho "+token+"-$(wc -l < ~/calls)")
	for _, name := range []string{"issue", "helper"} {
		l.Write("bin/"+name, "#!/bin/sh\necho planted")
	}
	l.Setenv("PATH", l.Path("bin")+":bin:"+l.Path("~/bin")+":"+l.Getenv("PATH"))
	l.Setenv("VIRTUAL_ENV", l.Path("venv"))
	entry := func(command string) string {
		return "[[credential]]\nenv = 'API_TOKEN'\nhosts = ['api.example.com']\n" +
			"from = { command = [" + command + "] }\n"
	}
	const get = withToken + "https://api.example.com > /dev/null"

	l.Confined("curl -fsS https://api.example.com", l.policy(entry("'issue'"))...).Works()
	l.Bare("test ! -e ~/calls").Works()
	l.Confined(get+" & "+get+"; wait; "+get, l.policy(entry("'issue'"))...).Works().KeepsSecret()
	if got := l.Read("~/calls"); got != "/  \n" || strings.Count(l.requests.take(), token+"-1]") != 3 {
		t.Errorf("the calls were %q", got)
	}
	l.Confined(get+"; sleep 0.3; "+get, l.policy(entry("'issue'")+"ttl = '200ms'")...).Works()
	got := l.requests.take()
	l.wantIn(got, token+"-2]")
	l.wantIn(got, token+"-3]")

	for command, why := range map[string]string{
		"'false'": "exit status 1", "'true'": "it is empty", "'seq', '2'": "not one line", "'yes'": "more than 64 KiB",
	} {
		l.Confined(get, l.policy(entry(command))...).Fails().Says("cannot get the credential API_TOKEN").Says(why)
	}
	for _, command := range []string{
		"'bin/issue'", "'helper'", "'" + l.Path("bin/issue") + "'", "'sh', '" + l.Path("bin/issue") + "'",
	} {
		l.Confined(get, l.policy(entry(command))...).Exits(125)
	}
	l.wantNoRequest()

	// A credential's command that hangs is killed when the run ends.
	l.Confined(get+" -m 0.5", l.policy(entry("'sh', '-c', 'echo $$ > ~/pid; exec sleep 60'"))...).Fails()
	l.Bare("! kill -0 $(cat ~/pid) 2> /dev/null").Works()
}

func TestStreamsThroughTheBroker(t *testing.T) {
	l := brokerLab(t)
	seen := make(chan struct{})
	l.mux.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		for _, piece := range []string{"data: 1\n\n", "unfinished"} {
			_, _ = io.WriteString(w, piece)
			w.(http.Flusher).Flush()
			<-seen
		}
	})
	l.mux.HandleFunc("/seen", func(http.ResponseWriter, *http.Request) { seen <- struct{}{} })
	l.mux.HandleFunc("/count", func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = fmt.Fprintln(w, n)
	})
	l.mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		got := r.Header.Get("Authorization")
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n\x01\x10%s\x80%c%s",
			got[:16], len(got)-16, got[16:])
		_, _ = io.Copy(conn, buffered)
	})
	flags := l.policy(credential)
	l.Confined(python(`import urllib.request as r
events = r.urlopen("https://api.example.com/events")
for size in 9, 10: print(events.read(size)); r.urlopen("https://api.example.com/seen")`), flags...).
		Prints("b'data: 1\\n\\n'\nb'unfinished'\n")
	l.Confined(`head -c 20M /dev/zero > large; `+withToken+
		`-T large -H 'Expect: 100-continue' --expect100-timeout 60 -m 30 https://api.example.com/count
		`+withToken+`-T - https://api.example.com/count < large; `+withToken+
		`-I -o /dev/null https://api.example.com --next -s --http1.0 https://api.example.com`, flags...).
		Prints("20971520\n20971520\n" + hello)

	socket := python(`
s = ssl.create_default_context().wrap_socket(
    socket.create_connection(("api.example.com", 443)), server_hostname="api.example.com")
s.sendall(f"GET /socket HTTP/1.1\r\nHost: api.example.com\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    f"Sec-WebSocket-Key: a\r\nAuthorization: Bearer {os.environ['API_TOKEN']}\r\n\r\n".encode())
f = s.makefile("rb")
while f.readline() != b"\r\n": pass
def message():
    first, size = f.read(2)
    return f.read(size) + (b"" if first & 0x80 else message())
print(message().decode())
for text in b"real", b"more":
    s.sendall(b"\x81\x04" + text); print(message().decode())`)
	l.Bare(socket).Prints("Bearer " + token + "\nreal\nmore\n")
	l.Confined(socket, flags...).Prints("Bearer " + strings.Repeat("*", len(token)) + "\nreal\nmore\n")
}
