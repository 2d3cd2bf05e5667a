package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"

	"cordon/internal/base/policy"
)

// maxCachedCertificates bounds the cache, which a command could otherwise fill with names under a wildcard.
const maxCachedCertificates = 256

// An authority is the certificate authority of one run. The command trusts it, so the gateway can answer as a
// credential's host. Its keys are only ever in memory.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	// hostKey is the key in the certificate of every host.
	hostKey *ecdsa.PrivateKey

	mu     sync.Mutex
	issued map[policy.Host]*tls.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	hostKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}

	template := newTemplate("cordon, for one run " + rand.Text()[:8])
	template.IsCA = true
	template.MaxPathLenZero = true
	template.KeyUsage = x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	issued := map[policy.Host]*tls.Certificate{}
	return &authority{certificate: certificate, key: key, hostKey: hostKey, issued: issued}, nil
}

// newTemplate returns a certificate that is valid from yesterday, in case a clock is wrong, for about a year.
func newTemplate(commonName string) *x509.Certificate {
	const day = 24 * time.Hour
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: commonName},
		NotBefore:             time.Now().Add(-day),
		NotAfter:              time.Now().Add(360 * day),
		BasicConstraintsValid: true,
	}
}

// PEM returns the certificate of the run's authority, which the command must trust.
func (b *Broker) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.authority.certificate.Raw}))
}

// CertificateFor returns a certificate with which the gateway can answer the command as host.
func (b *Broker) CertificateFor(host policy.Host) (*tls.Certificate, error) {
	a := b.authority
	a.mu.Lock()
	defer a.mu.Unlock()
	if cached := a.issued[host]; cached != nil {
		return cached, nil
	}
	certificate, err := a.issue(host)
	if err != nil {
		return nil, err
	}
	if len(a.issued) == maxCachedCertificates {
		clear(a.issued)
	}
	a.issued[host] = certificate
	return certificate, nil
}

func (a *authority) issue(host policy.Host) (*tls.Certificate, error) {
	template := newTemplate("cordon's credential broker")
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if host.Name() != "" {
		template.DNSNames = []string{host.Name()}
	} else {
		template.IPAddresses = []net.IP{host.Addr().AsSlice()}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.hostKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.hostKey}, nil
}
