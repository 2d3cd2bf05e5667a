package egress

import (
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// ask sends the gateway's resolver a query, and returns its answer.
func (g *testGateway) ask(t *testing.T, name string, kind dnsmessage.Type) answer {
	t.Helper()
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}
	packet, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	replies := make(chan []byte, 1)
	g.serveQuery(packet, nil, func(reply []byte) { replies <- reply })

	var reply dnsmessage.Message
	if err := reply.Unpack(<-replies); err != nil {
		t.Fatal(err)
	}
	got := answer{code: reply.RCode}
	for _, record := range reply.Answers {
		got.addr = netip.AddrFrom4(record.Body.(*dnsmessage.AResource).A)
	}
	return got
}

func TestNamesThatGetNoAddress(t *testing.T) {
	g := newTestGateway(t)
	for _, name := range []string{"other.example.com", "loop.example.org", "missing.example.org", "1.in-addr.arpa"} {
		if got := g.ask(t, name, dnsmessage.TypeA); got != noSuchName {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := g.ask(t, "api.example.com", dnsmessage.TypeTXT); got != noSuchRecord {
		t.Errorf("a TXT record: got %v", got)
	}
	if refusals := g.Traffic.Report().Refusals; len(refusals) != 2 {
		t.Errorf("want the first two names to be recorded as refused, got %v", refusals)
	}
}

func TestALocalAddressLeadsBackToItsName(t *testing.T) {
	g := newTestGateway(t)
	addr := g.ask(t, "api.example.com", dnsmessage.TypeA).addr
	if !netip.MustParsePrefix("127.128.0.0/9").Contains(addr) {
		t.Fatalf("the name has got the address %v", addr)
	}
	if again := g.ask(t, "API.example.com", dnsmessage.TypeA).addr; again != addr {
		t.Errorf("the address has changed from %v to %v", addr, again)
	}

	dial := func(protocol string, port uint16) (taken, refused bool) {
		noArgv := func() []string { return nil }
		steer := func(netip.AddrPort) uint16 { return 40000 }
		return g.Dialling(noArgv, protocol, netip.AddrPortFrom(addr, port), steer)
	}
	if taken, refused := dial("tcp", 443); !taken || refused {
		t.Errorf("an allowed port: taken is %v, and refused %v", taken, refused)
	}
	if steered, _ := g.steering.take(40000); steered.to != destination(t, "api.example.com:443") {
		t.Errorf("the connection was steered for %v", steered.to)
	}
	if _, refused := dial("tcp", 22); !refused {
		t.Error("a port that no rule allows was not refused")
	}
	if _, refused := dial("udp", 443); !refused {
		t.Error("UDP was not refused")
	}
}

// FuzzQuery checks that the reply to any query is a valid DNS message that fits the query and a UDP packet.
func FuzzQuery(f *testing.F) {
	f.Add([]byte("\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03api\x07example\x00\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, packet []byte) {
		q, err := parseQuery(packet)
		if err != nil {
			return
		}
		packed, err := q.packReply(answer{addr: netip.MustParseAddr("127.128.0.1")})
		if err != nil {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil || len(packed) > 512 {
			t.Fatalf("%q got %q (%v)", packet, packed, err)
		}
		if reply.ID != q.header.ID || reply.Questions[0].Name.String() != q.Name.String() {
			t.Errorf("%q got the reply to another query: %q", packet, packed)
		}
	})
}
