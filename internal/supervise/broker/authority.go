package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"sync"
	"time"

	"cordon/internal/base/policy"
)

// An Authority vouches for the broker to one run's command. Its keys are only ever in memory.
type Authority struct {
	certificate  *x509.Certificate
	key, hostKey *ecdsa.PrivateKey

	mu     sync.Mutex
	issued map[policy.Host]*tls.Certificate
}

func validNow() *x509.Certificate {
	const day = 24 * time.Hour
	return &x509.Certificate{NotBefore: time.Now().Add(-day), NotAfter: time.Now().Add(360 * day), BasicConstraintsValid: true}
}

func newAuthority() (*Authority, error) {
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	hostKey, hostKeyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(keyErr, hostKeyErr); err != nil {
		return nil, err
	}
	template := validNow()
	template.Subject = pkix.Name{CommonName: "cordon, for one run " + rand.Text()[:8]}
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &Authority{certificate: certificate, key: key, hostKey: hostKey, issued: map[policy.Host]*tls.Certificate{}}, err
}

// PEM returns the certificate that the command must trust.
func (a *Authority) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw}))
}

// CertificateFor returns one with which to answer as host.
func (a *Authority) CertificateFor(host policy.Host) (*tls.Certificate, error) {
	const mostKept = 256
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.issued[host]; known != nil {
		return known, nil
	}
	template := validNow()
	template.Subject = pkix.Name{CommonName: "cordon's credential broker"}
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if host.Name() != "" {
		template.DNSNames = []string{host.Name()}
	} else {
		template.IPAddresses = []net.IP{host.Addr().AsSlice()}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.hostKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	if len(a.issued) == mostKept {
		clear(a.issued)
	}
	a.issued[host] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.hostKey}
	return a.issued[host], nil
}
