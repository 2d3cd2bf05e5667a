package netrules_test

import (
	"encoding/pem"
	"net/netip"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/test/fakehome"
)

const credential = `[[credential]]
env = "API_TOKEN"
from = { env = "PATH" }
hosts = ["api.example.com"]`

func TestProxyVariablesLeadToTheGateway(t *testing.T) {
	h := fakehome.New(t)
	h.Setenv("HTTPS_PROXY", "http://proxy.example.com:3128")
	if value, isSet := h.Load().Getenv("HTTPS_PROXY"); isSet {
		t.Errorf("without a network the proxy is %q", value)
	}

	h.Flag(config.KeyAllow, "example.com")
	h.Request.Env = []string{"HTTPS_PROXY", "HTTP_PROXY=http://localhost:8080"}
	spec := h.Load()
	gateway := "http://" + netip.AddrPortFrom(spec.Network.Gateway, policy.PortProxy).String()
	for name, want := range map[string]string{"HTTPS_PROXY": gateway, "HTTP_PROXY": "http://localhost:8080"} {
		if got, _ := spec.Getenv(name); got != want {
			t.Errorf("$%s is %q, and should be %q", name, got, want)
		}
	}
	if got := spec.Network.Upstream.HTTPS; got != "http://proxy.example.com:3128" {
		t.Errorf("the gateway's own proxy is %q", got)
	}
}

func TestAPortCannotLeadBothWays(t *testing.T) {
	h := fakehome.New(t)
	h.UserPolicy("[net]\nhost_ports = [8080]\npublish = [8080]")
	h.ExpectMistake("port 8080 is both the host's and published")
}

func TestTheBundleHasTheCallersCertificatesAndNoKey(t *testing.T) {
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("dummy certificate")}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("dummy key")}))
	h := fakehome.New(t)
	h.UserPolicy(credential)
	h.Write("~/ca.pem", certificate+key)
	h.Setenv("SSL_CERT_FILE", h.Path("~/ca.pem"))
	spec := h.Load()
	path, _ := spec.Getenv("SSL_CERT_FILE")
	bundle := spec.Decide(path)
	if !bundle.Bundle || !strings.Contains(bundle.Content, certificate) || strings.Contains(bundle.Content, key) {
		t.Errorf("%s is not the bundle, lacks the certificate, or has the key", path)
	}
}

func TestTheBrokerTrustsNoCertificatesInTheWorkspace(t *testing.T) {
	h := fakehome.New(t)
	h.UserPolicy(credential)
	h.Setenv("SSL_CERT_DIR", "/etc/ssl/certs:"+h.Path("certs"))
	h.ExpectMistake("$SSL_CERT_DIR names ~/src/project/certs, which confined commands can change")
}
