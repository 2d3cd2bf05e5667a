//go:build linux

package network

import (
	"syscall"
	"testing"
)

func TestHostPorts(t *testing.T) {
	eachLab(t, func(l *lab) {
		l.serve("127.0.0.1:5432", greet)
		l.serve("[::1]:5433", greet)
		l.serve("127.0.0.1:5434", greet)
		flags := []string{"--host-port", "5432", "--host-port", "5433", "--host-port", "80"}
		l.Confined("for h in 127.0.0.1 ::1; do cat < /dev/tcp/$h/5432; cat < /dev/tcp/$h/5433; done | uniq -c | xargs",
			flags...).Prints("4 greetings\n")
		l.wantReached("http://localhost", flags...)
		l.Bare("cat < /dev/tcp/127.0.0.1/5434").Works()
		l.Confined("cat < /dev/tcp/127.0.0.1/5434", flags...).Fails().Says("allow it with: cordon allow --host-port 5434")
		l.wantRefused("http://"+private, private, flags...)
	})
}

const serveIndex = "export -f pause; echo served > index.html; probe serving "

func TestPublish(t *testing.T) {
	eachLab(t, func(l *lab) {
		l.Require("private_loopback")
		for _, address := range []string{":3000", "127.0.0.1:3000", "[::1]:3000"} {
			server := l.Pause(serveIndex+address+" . bash -c pause", "--publish", "3000")
			l.Bare("for _ in $(seq 40); do curl -sS 127.0.0.1:3000 [::1]:3000; done | uniq -c | xargs").
				Prints("80 served\n")
			l.Bare("curl -s " + public + ":3000").Exits(7)
			server.Resume()
			l.Bare("curl -s 127.0.0.1:3000").Exits(7)
		}
		l.Pause(serveIndex + ":3000 . bash -c pause")
		l.Bare("curl -s 127.0.0.1:3000").Exits(7)
	})
}

func TestPublishingAPortInUse(t *testing.T) {
	l := newLab(t)
	flags := l.policy("net.publish = [3000]")
	taken := l.Listen("127.0.0.1:3000")
	l.Cordon("--publish", "3000", "touch", "ran").Exits(125).Says("cannot publish port 3000: it is in use")
	l.Bare("test ! -e ran").Works()
	l.Confined("true", flags...).Exits(0).Says("port 3000 was in use")
	l.Check(taken.Close())

	// Two runs publish the same port. The later one has the server, and must get the port from the earlier one.
	first := l.Pause("pause", flags...)
	l.Pause(serveIndex+":3000 . bash -c pause", flags...)
	l.Bare("curl -sS 127.0.0.1:3000").Prints("served\n")
	l.Confined("curl -sS 127.0.0.1:3000", "--publish", "3000").Prints("served\n")
	first.Resume()
	l.Eventually("the port is published again", func() bool {
		return l.Bare("curl -sS 127.0.0.1:3000").Stdout == "served\n"
	})
}

func TestOnlyEqualRulesShareALoopback(t *testing.T) {
	eachFullLab(t, func(l *lab) {
		l.Setenv("API_TOKEN", token)
		rules := [][]string{
			nil, allow("api.example.com", "other.example.com"), allow("api.example.com"), {"--host-port", "5432"},
			l.policy("net = {allow = 'api.example.com', deny = 'other.example.com'}"), l.policy(credential),
			l.policy(credential + "methods = ['GET']"),
		}
		l.Mkdir("~/.cache/pip")
		for i, flags := range rules {
			l.Setenv("N", string(rune('a'+i)))
			l.Pause(`export -f pause; mkdir /tmp/$N; echo $N | tee /tmp/$N/index.html > ~/.cache/pip/$N; `+
				`probe serving :8000 /tmp/$N bash -c pause`, append(flags, "--env", "N")...)
		}
		for i, flags := range rules {
			l.Confined("curl -sS localhost:8000; ls ~/.cache/pip | xargs", flags...).
				Prints(string(rune('a'+i)) + "\na b c d e f g\n")
		}
		l.Confined("curl -sS localhost:8000", allow("OTHER.example.com.", "api.example.com", "api.example.com")...).
			Prints("b\n")
		l.Confined("curl -s localhost:8000", allow("*")...).Exits(7)
	})
}

func TestEachRunCarriesItsOwnConnections(t *testing.T) {
	l := newLab(t)
	l.serve(":2222", echo)
	l.serve(":22", echo)
	flags := append(allow("api.example.com:22", "api.example.com:2222", private+":2222"), "--host-port", "2222")
	const talk = `
places = [("api.example.com", 22), ("api.example.com", 2222), ("` + private +
		`", 2222), ("127.0.0.1", 2222), ("::1", 2222)] * 8
def works(s): s.sendall(b"x"); return s.recv(1) == b"x"
early = [socket.create_connection(place) for place in places]
assert all(map(works, early))
pause()
print(all(map(works, early + [socket.create_connection(place) for place in places])))`
	first := l.Pause(python(talk), flags...)
	l.Check(first.Cmd.Process.Signal(syscall.SIGSTOP))
	second, third := l.Pause(python(talk), flags...), l.Pause(python(talk), flags...)
	l.Check(first.Cmd.Process.Kill())
	if got := third.Resume() + second.Resume(); got != "True\nTrue\n" {
		t.Error(got)
	}
}
