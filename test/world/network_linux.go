package world

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A Network is a network namespace that has only loopback. A whole package's tests run in it, so that they can serve on
// any address and port, and nothing that they do leaves the machine.
type Network struct {
	// Addresses are added to the loopback interface, and Hosts is the content of /etc/hosts.
	Addresses []string
	Hosts     string
}

const (
	// isolatedVariable is set once the tests run inside the namespace.
	isolatedVariable = "CORDON_TEST_ISOLATED"
	setUpNetwork     = `PATH=$PATH:/usr/sbin:/sbin
		ip link set lo up
		for address in $ADDRESSES; do ip address add $address dev lo; done
		echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
		cd "$CORDON_TEST_BIN"
		printf %s "$HOSTS" > hosts; mount --bind hosts /etc/hosts
		printf 'nameserver 127.0.0.1\nsearch corp.example\n' > resolv.conf; mount --bind resolv.conf /etc/resolv.conf
		exec ./probe in-loopback "$@"`
)

// Main is [Main] inside the namespace. If the namespace cannot be made, the tests run anyway, and those that call
// NeedNetwork skip.
func (n Network) Main(m *testing.M) int {
	if os.Getenv(isolatedVariable) != "" {
		return Main(m)
	}
	return Main(isolated{m, n})
}

// NeedNetwork skips the test unless it runs inside a [Network].
func (w *World) NeedNetwork() {
	w.T.Helper()
	if os.Getenv(isolatedVariable) == "" {
		Missing(w.T, "unshare, ip and a network namespace of its own")
	}
}

// isolated wraps testing.M, so that [Main] builds the programs first, while the host's network can be reached.
type isolated struct {
	*testing.M
	Network
}

// Run executes the test binary again, inside the namespace.
func (i isolated) Run() int {
	flags := []string{"--mount", "--net"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-current-user", "--keep-caps")
	}
	within := func(argv ...string) *exec.Cmd {
		cmd := exec.Command("unshare", append(append(flags, "sh", "-ec", setUpNetwork, "sh"), argv...)...)
		cmd.Env = append(os.Environ(),
			isolatedVariable+"=1", "CORDON_TEST_BIN="+Bin,
			"HOSTS="+i.Hosts, "ADDRESSES="+strings.Join(i.Addresses, " "))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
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
