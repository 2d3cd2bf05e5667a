// Package network holds the black-box suites on egress and the broker. They run in a
// network namespace of their own, with its own hosts file, resolver and servers.
package network

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"cordon/test/world"
)

// The addresses in that namespace, all on its loopback.
const (
	public    = "203.0.113.10"
	public6   = "2001:db8::10"
	private   = "10.9.8.7"
	linkLocal = "169.254.7.7"
)

const hostsFile = `127.0.0.1 localhost loop.example.org
::1 localhost
` + public + ` api.example.com other.example.com git.example.com files.example.org upload.example.org xn--bcher-kva.example
` + public6 + ` six.example.com
` + private + ` mirror.example.org
` + linkLocal + ` near.example.org
`

const (
	// binVariable is set inside the namespace, to where the programs are.
	binVariable = "CORDON_TEST_BIN"
	setUp       = `PATH=$PATH:/usr/sbin:/sbin
		ip link set lo up
		for address in ` + public + " " + public6 + " " + private + " " + linkLocal + `; do ip address add $address dev lo; done
		echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
		cd "$` + binVariable + `"
		printf %s "$HOSTS" > hosts; mount --bind hosts /etc/hosts
		printf 'nameserver 127.0.0.1\nsearch corp.example\n' > resolv.conf; mount --bind resolv.conf /etc/resolv.conf
		exec ./probe in-loopback "$@"`
)

func TestMain(m *testing.M) {
	if world.Bin = os.Getenv(binVariable); world.Bin != "" {
		os.Exit(m.Run())
	}
	os.Exit(world.Main(isolated{m}))
}

// isolated runs the tests again, in the namespace. Where there can be none, each test says so.
type isolated struct{ *testing.M }

func (i isolated) Run() int {
	flags := []string{"--mount", "--net"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-current-user", "--keep-caps")
	}
	within := func(argv ...string) *exec.Cmd {
		cmd := exec.Command("unshare", append(append(flags, "sh", "-ec", setUp, "sh"), argv...)...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), binVariable+"="+world.Bin, "HOSTS="+hostsFile), os.Stdout, os.Stderr
		return cmd
	}
	self, err := os.Executable()
	if err == nil {
		err = within("true").Run()
	}
	if err != nil {
		fmt.Println("cannot make a network namespace:", err)
		return i.M.Run()
	}
	if within(append([]string{self}, os.Args[1:]...)...).Run() != nil {
		return 1
	}
	return 0
}
