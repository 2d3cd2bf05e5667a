//go:build linux

package network

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

// grant runs "cordon allow", and revoke undoes that.
func (l *lab) grant(flags ...string) {
	l.T.Helper()
	l.Cordon(append([]string{"allow"}, flags...)...).Exits(0)
}

func (l *lab) revoke(flags ...string) {
	l.T.Helper()
	l.grant(append([]string{"--remove"}, flags...)...)
}

// wantStart resumes a script, and requires that its output begins with want. cordon's notes may follow.
func (l *lab) wantStart(p *world.Paused, want string) (output string) {
	l.T.Helper()
	output = p.Resume()
	if !strings.HasPrefix(output, want) {
		l.T.Errorf("want %q at the start of %q", want, output)
	}
	return output
}

// tryInTurn is a script that runs a command before each of two pauses and after the last, and then prints whether it
// has worked each time.
func tryInTurn(command string) string {
	return "try() { { " + command + "; } >/dev/null 2>&1 && seen+='yes ' || seen+='no '; }\n" +
		"try; pause; try; pause; try; echo $seen"
}

func TestAGrantReachesARunWithoutANetwork(t *testing.T) {
	eachLab(t, func(l *lab) {
		for rule, url := range map[string]string{
			"one.dns.example": "https://one.dns.example",
			"api.example.com": "https://api.example.com", // This one is in /etc/hosts.
			public:            "https://" + public,
		} {
			run := l.Pause(tryInTurn("curl -fsS -m 20 " + url))
			l.WantEqual(l.queries.take(), "")
			l.wantNoRequest()
			l.grant("--net", rule)
			run.Step()
			l.wantIn(l.requests.take(), "GET ")
			l.revoke("--net", rule)
			l.queries.take()
			l.wantStart(run, "no yes no\n")
			l.WantEqual(l.queries.take(), "")
			l.wantNoRequest()
		}
	})
}

func TestAGrantReachesEachWayOut(t *testing.T) {
	inEachTier(t, func(l *lab) {
		var runs []*world.Paused
		for _, options := range ways {
			script := tryInTurn("curl -fsS -m 20 " + options + " http://one.dns.example")
			runs = append(runs, l.Pause(script, allow("other.example.com")...))
		}
		l.grant("--net", "*.dns.example")
		for _, run := range runs {
			run.Step()
		}
		l.revoke("--net", "*.dns.example")
		for _, run := range runs {
			l.wantStart(run, "no yes no\n")
		}
	})
}

func TestAGrantOfAnotherPortWithoutTheWatch(t *testing.T) {
	l := newLab(t)
	l.serve(":2222", greet)
	flags := append(l.policy("record.watch = 'off'"), allow("one.dns.example")...)
	run := l.Pause(tryInTurn("grep greetings < /dev/tcp/one.dns.example/2222"), flags...)
	l.grant("--net", "one.dns.example:2222")
	run.Step()
	l.revoke("--net", "one.dns.example:2222")
	l.wantStart(run, "no yes no\n")
}

func TestAGrantGoesThroughTheUsersOwnProxy(t *testing.T) {
	inEachTier(t, func(l *lab) {
		var log journal
		l.serve("127.0.0.1:3128", func(conn *net.TCPConn) { proxy(&log, conn) })
		l.Setenv("ALL_PROXY", "http://me:"+world.Secret+"@127.0.0.1:3128")
		run := l.Pause("env > seen; pause; curl -fsS -m 20 https://far.example.org http://far.example.org")
		l.grant("--net", "far.example.org")
		output := l.wantStart(run, "hello from far.example.org\nhello from the proxy")
		l.WantEqual(log.take(), "CONNECT far.example.org:443\nGET http://far.example.org/")
		if all := output + l.Read("seen"); strings.Contains(all, world.Secret) || strings.Contains(all, proxyLogin) {
			t.Errorf("the command has seen the proxy's password: %s", all)
		}

		// A proxy that cannot be read stops no run without a network, and is not bypassed once there is one.
		l.revoke("--net", "far.example.org")
		l.requests.take()
		l.Setenv("ALL_PROXY", "ftp://127.0.0.1")
		run = l.Pause("pause; curl -fs -m 20 https://one.dns.example")
		l.grant("--net", "one.dns.example")
		l.wantIn(run.Resume(), "cannot read the proxy")
		l.wantNoRequest()
	})
}

func TestWhatNoGrantChanges(t *testing.T) {
	l := newLab(t)
	const script = "pause; curl -fs -m 20 http://one.dns.example && echo yes || echo no"
	ordinary := l.Pause(script)
	denying := l.Pause(script, l.policy("net.deny = ['one.dns.example']")...)
	strict := l.Pause(script, "--policy", "strict")
	l.grant("--net", "one.dns.example")
	l.wantStart(denying, "no\n")
	l.wantStart(strict, "no\n")
	l.wantNoRequest()
	l.wantStart(ordinary, "hello from one.dns.example\nyes\n")
}

func TestRemovalEndsOpenConnections(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.serve(":2222", echo)
		l.serve("127.0.0.1:5432", echo)
		granted := []string{"--net", "one.dns.example:2222", "--net", private + ":2222", "--host-port", "5432"}
		l.grant(append(granted, "--net", "two.dns.example:2222")...)
		run := l.Pause(python(`
def works(s): s.sendall(b"x"); return s.recv(1) == b"x"
def is_cut(s):
    try: s.recv(1)
    except ConnectionResetError: return True
*lost, kept = map(socket.create_connection,
    [("one.dns.example", 2222), ("`+private+`", 2222), ("localhost", 5432), ("two.dns.example", 2222)])
assert all(map(works, lost))
pause()
print(all(map(is_cut, lost)), works(kept))
sys.exit(1)`), allow("two.dns.example:2222")...)
		l.revoke(append(granted, "--net", "two.dns.example:2222")...)
		l.wantIn(l.wantStart(run, "True True\n"), "its grant was removed")
	})
}

// trickle answers a request with the start of a body that never ends.
func trickle(conn *net.TCPConn) {
	_, _ = conn.Read(make([]byte, 1000))
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nready\n")
	_, _ = io.Copy(io.Discard, conn)
}

func TestRemovalEndsADownloadThroughTheProxy(t *testing.T) {
	l := newLab(t)
	l.serve(":8080", trickle)
	l.grant("--net", "one.dns.example:8080")
	run := l.Pause("curl -sN -m 60 http://one.dns.example:8080; echo $?")
	l.revoke("--net", "one.dns.example:8080")
	l.wantStart(run, "56\n") // That is curl's status for a reset.
}

func TestAGrantExpiresDuringARun(t *testing.T) {
	l := newLab(t)
	l.serve(":8080", trickle)
	// The run is under way before the grant's time begins, so that a slow start cannot use that up.
	run := l.Pause(`echo ready
		until curl -sN -m 60 http://one.dns.example:8080 > got; [ -s got ] || [ $SECONDS -gt 60 ]; do sleep 0.1; done
		cat got; curl -s http://one.dns.example:8080; echo $? $((SECONDS < 60))`)
	l.grant("--for", "3s", "--net", "one.dns.example:8080")
	l.wantStart(run, "ready\n6 1\n")
}

func TestAGrantOfAHostPortDuringARun(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.serve("127.0.0.1:5432", greet)
		run := l.Pause(tryInTurn("grep greetings < /dev/tcp/127.0.0.1/5432"))
		l.grant("--host-port", "5432")
		run.Step()
		l.revoke("--host-port", "5432")
		l.wantStart(run, "no yes no\n")
	})
}

func TestAGrantToPublishDuringARun(t *testing.T) {
	l := newLab(t)
	l.Pause(serveIndex + ":3000 . bash -c pause")
	l.Bare("curl -s 127.0.0.1:3000").Exits(7)
	for range 2 {
		l.grant("--publish", "3000")
		l.Eventually("the port is published", func() bool { return l.Bare("curl -s 127.0.0.1:3000").Code == 0 })
		visitor, err := net.Dial("tcp", "127.0.0.1:3000")
		l.Check(err)
		l.Check(visitor.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(visitor, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		l.Check(err)
		_, err = visitor.Read(make([]byte, 1))
		l.Check(err)

		l.revoke("--publish", "3000")
		_, err = io.ReadAll(visitor)
		l.wantIn(fmt.Sprint(err), "reset")
		l.Check(visitor.Close())
		l.Eventually("the port is closed", func() bool { return l.Bare("curl -s 127.0.0.1:3000").Code == 7 })
	}
}

func TestGrantsKeepASessionsRunsTogether(t *testing.T) {
	inEachTier(t, func(l *lab) {
		const visit = "curl -sS -m 20 localhost:8000"
		l.Pause(serveIndex + "127.0.0.1:8000 . bash -c pause")
		for _, flags := range [][]string{{"--net", "one.dns.example"}, {"--host-port", "8000"}, {"--publish", "3000"}} {
			earlier := l.Pause("pause; " + visit)
			l.grant(flags...)
			l.Confined(visit).Prints("served\n")
			l.wantStart(earlier, "served\n")
			earlier = l.Pause("pause; " + visit)
			l.revoke(flags...)
			l.Confined(visit).Prints("served\n")
			l.wantStart(earlier, "served\n")
		}
	})
}

func TestAHostPortIsBroughtInOnceTheSessionsServerHasEnded(t *testing.T) {
	l := newLab(t)
	server := l.Pause(serveIndex + "127.0.0.1:8000 . bash -c pause")
	l.serve("127.0.0.1:8000", greet)
	l.grant("--host-port", "8000")
	run := l.Pause(`curl -sS localhost:8000 > first; pause; cat first
		until [ $SECONDS -gt 60 ] || grep greetings < /dev/tcp/127.0.0.1/8000; do sleep 0.1; done 2>/dev/null`)
	server.Resume()
	l.wantStart(run, "served\ngreetings\n")
}

func TestARunThatTakesNoGrantsHasItsOwnLoopback(t *testing.T) {
	l := newLab(t)
	l.Pause(serveIndex + ":8000 . bash -c pause")
	l.Confined("curl -sS localhost:8000").Prints("served\n")
	l.Confined("curl -s localhost:8000", l.policy("extends = 'strict'\nsession.ephemeral = false")...).Exits(7)
}

// A write to a connection that its server has reset raises SIGPIPE in cordon, which relays that signal only while the
// command has no network.
func TestABrokenConnectionSendsNoSignalAfterAGrant(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.serve(":2222", func(*net.TCPConn) {})
		run := l.Pause("trap 'echo signalled' PIPE; pause\n" + python(`
for _ in range(20):
    s = socket.create_connection(("one.dns.example", 2222))
    try:
        for _ in range(100): s.sendall(b"x" * 65536)
    except OSError: pass`) + "echo done")
		l.grant("--net", "one.dns.example:2222")
		l.wantStart(run, "done\n")
	})
}
