package world

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// Listen listens on a TCP address until the test ends.
func (w *World) Listen(address string) net.Listener {
	listener, err := net.Listen("tcp", address)
	w.Check(err)
	w.T.Cleanup(func() { _ = listener.Close() })
	return listener
}

// ServeWeb serves HTTP on port 80 and HTTPS on port 443, so it needs a [Network]. It returns the certificate, which is
// valid for these names and addresses, and makes the world's tools trust it.
func (w *World) ServeWeb(handler http.Handler, names ...string) tls.Certificate {
	authority, certificate := w.issue(names)
	trusted := w.Write(w.Top+"/trusted.pem", authority)
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"} {
		w.Setenv(name, trusted)
	}
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: handler}
	w.T.Cleanup(func() { _ = server.Close() })
	plain := w.Listen(":80")
	secure := tls.NewListener(w.Listen(":443"), &tls.Config{Certificates: []tls.Certificate{certificate}})
	go func() { _ = server.Serve(plain) }()
	go func() { _ = server.Serve(secure) }()
	return certificate
}

// issue makes a certificate authority, and a server's certificate that it has signed.
func (w *World) issue(names []string) (authorityPEM string, certificate tls.Certificate) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.Check(err)
	template := x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true,
	}
	authority, leaf := template, template
	authority.Subject = pkix.Name{CommonName: "the lab"}
	authority.IsCA = true
	authority.KeyUsage = x509.KeyUsageCertSign
	leaf.Subject = pkix.Name{CommonName: "a server"}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, address)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	authorityDER, err := x509.CreateCertificate(rand.Reader, &authority, &authority, key.Public(), key)
	w.Check(err)
	leafDER, err := x509.CreateCertificate(rand.Reader, &leaf, &authority, key.Public(), key)
	w.Check(err)
	authorityPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}))
	return authorityPEM, tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: key}
}
