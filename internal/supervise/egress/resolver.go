package egress

import (
	"errors"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/wire"
)

// This file is the command's DNS server. It never forwards a query, and never reveals a real address: it answers for
// an allowed name, and for one about which a person can be asked, with a local address; see names.go.

const (
	maxQuerySize = 1232
	// maxPendingLookups is how many queries may wait at one time, for the host's resolver or for their connection.
	maxPendingLookups = 256
)

// A query holds the parts of a DNS message that its reply needs.
type query struct {
	header dnsmessage.Header
	dnsmessage.Question
}

// An answer is the outcome of a query. It has an address only if that is valid.
type answer struct {
	code dnsmessage.RCode
	addr netip.Addr
}

var (
	noSuchName    = answer{code: dnsmessage.RCodeNameError}
	noSuchRecord  = answer{code: dnsmessage.RCodeSuccess}
	serverFailure = answer{code: dnsmessage.RCodeServerFailure}
)

func parseQuery(packet []byte) (query, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil {
		return query{}, err
	}
	if header.Response || header.OpCode != 0 {
		return query{}, wire.ErrMalformed
	}
	question, err := parser.Question()
	return query{header: header, Question: question}, err
}

// packReply returns the DNS message that answers the query. It holds the address only if an A record was asked for.
func (q query) packReply(a answer) ([]byte, error) {
	message := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID:                 q.header.ID,
			Response:           true,
			Authoritative:      true,
			RecursionDesired:   q.header.RecursionDesired,
			RecursionAvailable: true,
			RCode:              a.code,
		},
		Questions: []dnsmessage.Question{q.Question},
	}
	if q.Type == dnsmessage.TypeA && a.addr.Is4() {
		ttl := uint32(addressTTL.Seconds())
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: ttl},
			Body:   &dnsmessage.AResource{A: a.addr.As4()},
		}}
	}
	return message.Pack()
}

// serveDNS answers the queries on a UDP socket until that is closed.
func (g *Gateway) serveDNS(socket *net.UDPConn) {
	packet := make([]byte, maxQuerySize)
	for {
		n, sender, err := socket.ReadFromUDPAddrPort(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue
		}
		g.serveQuery(packet[:n], g.resolverCaller.argv(), func(reply []byte) {
			_, _ = socket.WriteToUDPAddrPort(reply, sender) // If a reply is lost, the client asks again.
		})
	}
}

// Resolve answers DNS queries of the program argv, one in each message on the socket queries, which it takes over.
// It returns at once.
func (g *Gateway) Resolve(queries net.Conn, argv []string) {
	if g.openConnections.Load() >= maxConnections {
		_ = queries.Close()
		return
	}
	g.openConnections.Add(1)
	g.workers.Go(func() {
		defer g.openConnections.Add(-1)
		closeQueries := g.closeAtEnd(queries)
		defer closeQueries()
		packet := make([]byte, maxQuerySize)
		for {
			n, err := queries.Read(packet)
			if err != nil {
				return
			}
			g.serveQuery(packet[:n], argv, func(reply []byte) { _, _ = queries.Write(reply) })
		}
	})
}

// serveQuery calls send with the reply to a query, unless that is malformed. It does not wait for the host's
// resolver, so it may call send after it has returned.
func (g *Gateway) serveQuery(packet []byte, argv []string, send func(reply []byte)) {
	q, err := parseQuery(packet)
	if err != nil {
		return
	}
	reply := func(a answer) {
		if packet, err := q.packReply(a); err == nil {
			send(packet)
		}
	}
	host, err := policy.ParseHost(q.Name.String())
	if err != nil || host.Name() == "" {
		reply(noSuchName)
		return
	}

	to := policy.Destination{Host: host}
	rules := g.rules.Current()
	verdict := rules.Decide(to)
	// Half of the room for lookups is kept for the names that are allowed.
	canWait := g.pendingLookups.Load() < maxPendingLookups/2 && g.rules.CanWait(host, verdict)
	switch {
	case strings.HasSuffix(host.Name(), ".arpa") && !verdict.Exact:
		reply(noSuchName) // A reverse lookup is no attempt to reach a host, so it is not recorded.
	case isLocalhost(host.Name()):
		reply(answer{addr: policy.Loopbacks()[0]})
	case !verdict.Allowed() && !canWait:
		// A client asks for several types of record at once, and should be counted only once.
		if q.Type == dnsmessage.TypeA {
			g.Traffic.Refuse(event.ProtocolLookup, event.Objected(argv, to, verdict))
		}
		reply(noSuchName)
	case q.Type != dnsmessage.TypeA:
		reply(noSuchRecord)
	case canWait:
		reply(g.answerUnlisted(event.Objected(argv, to, verdict)))
	case g.pendingLookups.Load() >= maxPendingLookups:
		reply(serverFailure)
	default:
		g.pendingLookups.Add(1)
		g.workers.Go(func() {
			defer g.pendingLookups.Add(-1)
			reply(g.answerAllowed(rules, argv, host))
		})
	}
}

// answerAllowed gives an allowed name a local address, provided that a connection to it would be allowed too.
func (g *Gateway) answerAllowed(rules *policy.Network, argv []string, host policy.Host) answer {
	lookup := policy.Destination{Host: host}
	ports := rules.Ports(host)
	if err := g.judgeAnyPort(rules, argv, host, ports); err != nil {
		_ = g.recordAttempt(event.ProtocolLookup, lookup, err)
		if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
			return serverFailure
		}
		return noSuchName
	}

	leased, err := g.lease(host, ports)
	if err != nil {
		_ = g.recordAttempt(event.ProtocolLookup, lookup, err)
		return serverFailure
	}
	// Under a wildcard the command chooses part of the name, which can carry data out. So the lookup is recorded.
	if !rules.Decide(lookup).Exact {
		g.Traffic.Count(event.ProtocolLookup, lookup, true)
	}
	return answer{addr: leased.addr}
}

// judgeAnyPort returns nil if judge allows a host on one of the ports, and otherwise its error for the last.
func (g *Gateway) judgeAnyPort(rules *policy.Network, argv []string, host policy.Host, ports []uint16) (err error) {
	if len(ports) == 0 {
		// A rule allows the name, but net.deny has every port that the rule opens.
		verdict := policy.Verdict{Objection: policy.Denied, Origin: policy.Origin{Source: "net.deny"}}
		return &refusal{event.Objected(argv, policy.Destination{Host: host}, verdict)}
	}
	for _, port := range ports {
		if _, err = g.judge(rules, argv, policy.Destination{Host: host, Port: port}); err == nil {
			return nil
		}
	}
	return err
}
