package netfiles

import (
	"encoding/pem"
	"fmt"
	"slices"
	"testing"

	"cordon/internal/base/policy"
)

func TestAdaptHosts(t *testing.T) {
	var network policy.Network
	for _, entry := range []string{"*", "db.test"} {
		rule, err := policy.ParseHostRule(entry, policy.Origin{})
		if err != nil {
			t.Fatal(err)
		}
		network.Allow = append(network.Allow, rule)
	}
	got := AdaptHosts("# comment\n"+
		"127.0.0.1\tlocalhost # kept as it is\n"+
		"127.0.0.2 app.test db.test\n"+
		"10.0.0.5 laptop\n"+
		"10.0.0.6 printer.test\n", "laptop", &network)

	const want = "# comment\n127.0.0.1\tlocalhost # kept as it is\n127.0.0.2 app.test\n127.0.1.1 laptop\n"
	if got.Text != want {
		t.Errorf("got %q, want %q", got.Text, want)
	}
	if !slices.Equal(got.LoopbackNames, []string{"laptop", "app.test"}) {
		t.Errorf("the names on loopback are %q", got.LoopbackNames)
	}
	if remote := fmt.Sprint(got.Remote); remote != "[{printer.test 10.0.0.6}]" {
		t.Errorf("the remote entries are %s", remote)
	}
}

func TestAdaptHostsAddsTheMachinesName(t *testing.T) {
	got := AdaptHosts("10.0.0.6 printer.test", "laptop", &policy.Network{})
	if got.Text != "\n127.0.1.1 laptop\n" {
		t.Errorf("got %+v", got)
	}
}

func TestNSSwitch(t *testing.T) {
	for text, want := range map[string]string{
		"passwd: files\n hosts: resolve [!UNAVAIL=return] dns\n": "passwd: files\nhosts: files dns\n",
		"hosts:\tfiles  dns\n": "hosts:\tfiles  dns\n",
	} {
		if got := NSSwitch(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCertificatesLeavesOutKeys(t *testing.T) {
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte("dummy")}))
	}
	got := Certificates("comment\n" + block("CERTIFICATE") + block("PRIVATE KEY") + block("TRUSTED CERTIFICATE"))
	if got != block("CERTIFICATE")+block("TRUSTED CERTIFICATE") {
		t.Errorf("got %q", got)
	}
}

func TestAsksDNS(t *testing.T) {
	for text, want := range map[string]bool{
		"passwd: files\nhosts: files mdns4_minimal [NOTFOUND=return] dns\n": true,
		"passwd: files\n": true,
		"hosts: files resolve # dns\nnetworks: dns\n": false,
	} {
		if got := AsksDNS(text); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
