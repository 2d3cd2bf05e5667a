package egress

import (
	"crypto/tls"

	"cordon/internal/base/policy"
)

// intercept serves a tunnel whose HTTP requests the gateway must read: one to a credential's host, or one to port 80
// behind the user's own proxy. Only for a credential's host does it terminate TLS, with a certificate of the broker's.
func (c *connection) intercept(to policy.Destination) {
	isTLS, ok := c.checkHello(to)
	if !ok || (isTLS && !c.initial.Brokers(to)) {
		reset(c.client)
		return
	}
	conn := c.clientStream()
	if isTLS {
		secured := tls.Server(conn, c.serverConfig(to.Host))
		c.setTimeout(handshakeTimeout)
		if err := onOwnStack(secured.Handshake); err != nil {
			c.recordUnreadable(to, "its TLS handshake", err)
			_ = c.recordAttempt("tcp", to, handshakeError{err})
			return
		}
		conn = secured
	}
	c.forward(conn, endpoint{Destination: to, isTLS: isTLS})
}

// serverConfig returns the TLS settings with which the gateway answers as host.
func (g *Gateway) serverConfig(host policy.Host) *tls.Config {
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return g.broker.CertificateFor(host)
		},
		NextProtos:             []string{"http/1.1", "http/1.0"},
		MinVersion:             tls.VersionTLS12,
		SessionTicketsDisabled: true,
	}
}

// onOwnStack runs job on a short-lived goroutine, and waits for it. A TLS handshake grows its goroutine's stack. This
// way that stack is freed at once, and not kept for the life of each of a thousand connections.
func onOwnStack(job func() error) error {
	done := make(chan error)
	go func() { done <- job() }()
	return <-done
}

// A handshakeError is the failure of the TLS handshake with a client of a credential's host.
type handshakeError struct{ cause error }

func (e handshakeError) Error() string {
	return "the program did not accept cordon's certificate, or HTTP/1.1, for a credential's host: " +
		withoutAddresses(e.cause).Error()
}
