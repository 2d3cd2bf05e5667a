//go:build linux

package network

import (
	"strings"
	"testing"

	"cordon/test/world"
)

func TestNamesInTheReducedTier(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		l := labIn(w)
		flags := allow("one.dns.example")
		l.wantReached("https://one.dns.example", flags...)
		l.wantRefused("http://two.dns.example", "--net two.dns.example", flags...)
		l.wantRefused("http://"+public, "--net "+public, flags...)
		l.queries.take()
		l.Confined("getent hosts two.dns.example; probe send tcp two.dns.example:80", flags...).Fails().
			Says("two.dns.example")
		if asked := l.queries.take(); asked != "" {
			l.T.Errorf("the resolver was asked %s", asked)
		}
		l.serve(":5000", greet)
		l.Confined("cat < /dev/tcp/one.dns.example/5000; probe send tcp one.dns.example:5000",
			allow("one.dns.example:5000")...).Prints("greetings\n")
	})
}

func TestNobodyElseCanUseTheGateway(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		l := labIn(w)
		l.Need("ss")
		l.Pause("pause", allow("*")...)
		gateway := l.Bare(`ss -Hltn src 127.64.0.0/10 | awk '{printf $4}'`).Works().Stdout
		// curl gives a similar error for a proxy address that is wrong, so first show that this one accepts
		// connections.
		l.Bare(": < /dev/tcp/" + strings.Replace(gateway, ":", "/", 1)).Works()
		l.Bare("curl -sS -x http://" + gateway + " http://api.example.com").Fails().Says("curl: (5")
		l.wantNoRequest()
	})
}
