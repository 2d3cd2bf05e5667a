package egress

import (
	"errors"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

const (
	longestQuery = 1232
	// maxWaiting is how many queries may wait for the host's resolver.
	maxWaiting = 256
)

// A query is the part of a DNS message that its answer needs. No part of one is ever passed on.
type query struct {
	header dnsmessage.Header
	dnsmessage.Question
}

func parseQuery(packet []byte) (q query, err error) {
	var parser dnsmessage.Parser
	if q.header, err = parser.Start(packet); err != nil {
		return q, err
	}
	if q.header.Response || q.header.OpCode != 0 {
		return q, errMalformed
	}
	q.Question, err = parser.Question()
	return q, err
}

// reply has an answer only if addr is of the kind that was asked for.
func (q query) reply(code dnsmessage.RCode, addr netip.Addr) ([]byte, error) {
	message := dnsmessage.Message{Questions: []dnsmessage.Question{q.Question}, Header: dnsmessage.Header{
		ID: q.header.ID, Response: true, Authoritative: true, RecursionDesired: q.header.RecursionDesired, RecursionAvailable: true, RCode: code,
	}}
	if q.Type == dnsmessage.TypeA && addr.Is4() {
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: uint32(keepFor.Seconds())},
			Body:   &dnsmessage.AResource{A: addr.As4()},
		}}
	}
	return message.Pack()
}

// answer is the command's resolver.
func (g *Gateway) answer(socket *net.UDPConn) {
	for packet := make([]byte, longestQuery); ; {
		n, sender, err := socket.ReadFromUDPAddrPort(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// If a reply is lost, the client asks again.
		g.respond(packet[:max(n, 0)], g.askers.resolver.argv(), func(reply []byte) { _, _ = socket.WriteToUDPAddrPort(reply, sender) })
	}
}

// Resolve takes over a connection on which each message is a query of one program's.
func (g *Gateway) Resolve(queries net.Conn, argv []string) {
	if g.connections.Load() >= maxConnections {
		_ = queries.Close()
		return
	}
	g.connections.Add(1)
	g.workers.Go(func() {
		defer g.connections.Add(-1)
		defer g.closeAtEnd(queries)()
		for packet := make([]byte, longestQuery); ; {
			n, err := queries.Read(packet)
			if err != nil {
				return
			}
			g.respond(packet[:n], argv, func(reply []byte) { _, _ = queries.Write(reply) })
		}
	})
}

func (g *Gateway) respond(packet []byte, argv []string, send func([]byte)) {
	q, err := parseQuery(packet)
	if err != nil {
		return
	}
	reply := func(code dnsmessage.RCode, addr netip.Addr) {
		if packet, err := q.reply(code, addr); err == nil {
			send(packet)
		}
	}
	host, err := policy.ParseHost(q.Name.String())
	to := policy.Destination{Host: host}
	switch verdict := g.network.Decide(to); {
	case err != nil || host.Name() == "" || strings.HasSuffix(host.Name(), ".arpa") && !verdict.Exact:
		reply(dnsmessage.RCodeNameError, netip.Addr{})
	case isLocalName(host.Name()):
		reply(dnsmessage.RCodeSuccess, policy.Loopbacks()[0])
	case !verdict.Allowed():
		// A client that also asks for other kinds of record would be counted twice.
		if q.Type == dnsmessage.TypeA {
			g.Traffic.Refuse(event.ProtocolLookup, event.Objected(argv, to, verdict))
		}
		reply(dnsmessage.RCodeNameError, netip.Addr{})
	case q.Type != dnsmessage.TypeA:
		reply(dnsmessage.RCodeSuccess, netip.Addr{})
	case g.lookups.Load() >= maxWaiting:
		reply(dnsmessage.RCodeServerFailure, netip.Addr{})
	default:
		g.lookups.Add(1)
		g.workers.Go(func() {
			reply(g.lookUp(argv, host))
			g.lookups.Add(-1)
		})
	}
}

// lookUp gives an allowed name a local address, if there is a way to it on some port.
func (g *Gateway) lookUp(argv []string, host policy.Host) (dnsmessage.RCode, netip.Addr) {
	to, ports := policy.Destination{Host: host}, g.network.Ports(host)
	err := error(&refusal{event.Objected(argv, to, policy.Verdict{Objection: policy.Denied, Origin: policy.Origin{Source: "net.deny"}})})
	for _, port := range ports {
		if _, err = g.judge(argv, policy.Destination{Host: host, Port: port}); err == nil {
			addr, err := g.lease(host, ports)
			if err != nil {
				_ = g.record(event.ProtocolLookup, to, err)
				return dnsmessage.RCodeServerFailure, addr
			}
			if !g.network.Decide(to).Exact { // the name itself may carry data out
				g.Traffic.Count(event.ProtocolLookup, to, true)
			}
			return dnsmessage.RCodeSuccess, addr
		}
	}
	if failure, ok := errors.AsType[*net.DNSError](g.record(event.ProtocolLookup, to, err)); ok && !failure.IsNotFound {
		return dnsmessage.RCodeServerFailure, netip.Addr{}
	}
	return dnsmessage.RCodeNameError, netip.Addr{}
}
