package egress

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"

	"cordon/internal/base/policy"
)

// proxy serves the port that the proxy variables name, in SOCKS5 or HTTP.
func (p *passage) proxy() {
	p.argv = p.askers.proxy.argv()
	p.allowFor(greetingTime)
	first, err := p.peek(1)
	if err != nil {
		return
	}
	if first[0] != socksVersion {
		p.forward(client{p.client, p}, policy.Destination{}, false)
		return
	}
	to, err := readSOCKS(p, p.client)
	if p.allowFor(0); err != nil {
		p.unreadable(to, "its SOCKS request", err)
		return
	}
	p.carry(p.meant(to), func(failure error) { _, _ = p.client.Write(socksOutcome(failure)) }) // the next read meets the same error
}

// connect serves a request for a tunnel.
func (f *forwarder) connect(req *http.Request) {
	to, err := policy.ParseDestination(req.URL.Host, policy.PortHTTPS)
	if err != nil {
		f.turnDown(http.StatusBadRequest, "cordon cannot read that host and port")
		return
	}
	ahead, _ := f.requests.Peek(f.requests.Buffered()) // that much is there
	p := f.passage
	p.early, f.requests = append(bytes.Clone(ahead), p.early...), nil
	p.carry(p.meant(to), func(failure error) {
		if failure != nil {
			f.explain(failure)
			return
		}
		_, _ = io.WriteString(p.client, "HTTP/1.1 200 Connection established\r\n\r\n") // likewise
	})
}

// intercept serves a connection whose requests must each be seen.
func (p *passage) intercept(to policy.Destination) {
	isTLS, ok := p.checkHello(to)
	if !ok || isTLS && !p.network.Brokers(to) {
		reset(p.client)
		return
	}
	conn := stream(client{p.client, p})
	if isTLS {
		secured := tls.Server(conn, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.broker.CertificateFor(to.Host) },
			NextProtos:     []string{"http/1.1", "http/1.0"}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true,
		})
		p.allowFor(greetingTime)
		if err := aside(secured.Handshake); err != nil {
			p.unreadable(to, "its TLS handshake", err)
			_ = p.record("tcp", to, handshakeError{err})
			return
		}
		conn = secured
	}
	p.forward(conn, to, isTLS)
}

// aside runs what needs a deep stack on a goroutine of its own, so that no open connection keeps one.
func aside(job func() error) error {
	done := make(chan error)
	go func() { done <- job() }()
	return <-done
}

type handshakeError struct{ error }

func (e handshakeError) Error() string {
	return "the program did not accept cordon's certificate, or HTTP/1.1, for a credential's host: " + plain(e.error).Error()
}

// A client is a passage's connection, read from where the last reader left off.
type client struct {
	net.Conn
	from *passage
}

func (c client) Read(buffer []byte) (int, error) { return c.from.Read(buffer) }
func (c client) CloseWrite() error               { return c.from.client.CloseWrite() }
