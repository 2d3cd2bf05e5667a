package portable

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cordon/internal/base/policy"
	"cordon/policies"
	"cordon/test/sbpl"
	"cordon/test/world"
)

func TestTheLaunchersFailuresAreCordons(t *testing.T) {
	w := world.Seatbelt(t)
	w.Confined("touch ran", "--read", w.Write("~/rejected", "")).Exits(125).Says("macOS rejects the profile").
		Says("no-such-operation")
	w.Confined("touch ran", "--read", w.Write("~/nested", "")).Exits(125).Says("inside another Seatbelt sandbox")
	w.Bare("test ! -e ran").Works()
	w.Cordon("doctor").Exits(1).Says("declared to be enforced, but reading")
	world.Own(t).Confined("true", "--tier", "seatbelt").Exits(125).Says("only on macOS")
}

// freeUsualPorts returns the ports that development servers take by default, less those in use on this machine.
func freeUsualPorts(w *world.World) (free []uint16) {
	for _, entry := range policies.MacOSBase.Seatbelt.Ports {
		port, err := policy.ParsePort(entry.Value)
		w.Check(err)
		listener, err := net.Listen("tcp", fmt.Sprint(":", port))
		if err != nil {
			continue
		}
		w.Check(listener.Close())
		free = append(free, port)
	}
	return free
}

func TestWhichPortsARunOpens(t *testing.T) {
	w := world.Seatbelt(t)
	w.Need("perl")
	const proxyPort = `echo "${HTTP_PROXY##*:}"`
	usual := freeUsualPorts(w)
	hosts, granted := service(w, "tcp", fmt.Sprint("127.0.0.1:", usual[0])), service(w, "tcp", "127.0.0.1:0")
	w.StartReady(w.Command("cordon", "--env", fmt.Sprint("PORT=", usual[1]), "-c",
		serves+" & "+awaitsPort+"echo ready; wait"))
	// opens returns those of the ports that a run's profile lets it reach. With --net it also tries the run's proxy
	// port.
	opens := func(flags []string, ports ...string) (open []string) {
		own := strings.Fields(w.Confined(proxyPort, append(flags, "--read", w.Write("~/arguments", ""))...).
			Exits(0).Stdout)
		args := strings.Split(strings.ReplaceAll(w.Read("~/arguments"), "\x00-D", "\x00"), "\x00")
		profile, err := sbpl.Parse(args[1], args[2:])
		w.Check(err)
		if slices.Contains(flags, "--net") {
			ports = append(ports, own...)
		}
		for _, port := range ports {
			number, _ := strconv.Atoi(port)
			if profile.Allows(sbpl.Attempt{
				Operation: "network-outbound", Protocol: "tcp", Host: "localhost", Port: number,
			}) {
				open = append(open, port)
			}
		}
		return open
	}
	free, unusual := fmt.Sprint(usual[2]), "1234"
	sessions := w.Read("port")
	for _, c := range []struct{ flags, want []string }{
		{nil, []string{sessions, free}}, {[]string{"--session", "other"}, []string{free}},
		{[]string{"--host-port", granted}, []string{granted, free}}, {[]string{"--policy", "strict"}, nil},
		{[]string{"--publish", unusual}, []string{free, unusual}},
	} {
		if got := opens(c.flags, hosts, granted, sessions, free, unusual); !slices.Equal(got, c.want) {
			t.Errorf("%v opens %v, not %v", c.flags, got, c.want)
		}
	}
	var proxies []string
	for port := range 128 {
		proxies = append(proxies, strconv.Itoa(47616+port))
	}
	if got := opens([]string{"--net", "example.com"}, proxies...); len(got) != 2 || got[0] != got[1] {
		t.Errorf("of the proxies' ports it opens %v", got)
	}
}

func TestNotesFromTheLog(t *testing.T) {
	w := world.Seatbelt(t)
	port := service(w, "tcp", "127.0.0.1:0")
	script := w.Write("~/denials", strings.Join([]string{
		"Sandbox: git(412) deny(1) file-read-data " + w.Write("~/.ssh/id key", ""),
		"3 duplicate reports for Sandbox: my (app)(413) deny(1) file-write-create " + w.Path(".mcp.json"),
		"Sandbox: psql(414) deny(1) network-outbound remote:*:" + port,
		"Sandbox: pb\x1b[2Jpaste(415) deny(1) mach-lookup com.apple.pasteboard.1",
		"Sandbox: ls(416) deny(1) mach-lookup com.apple.cfprefsd.daemon",
		"Sandbox: broken", "",
	}, "\n"))
	notes := world.Notes(w.Confined("sleep 0.5; exit 1", "--read", script))
	for _, want := range []string{
		"git may not read ~/.ssh/id key: a secret", "my (app) may not change .mcp.json: protected",
		"allow it with: cordon allow --host-port " + port, `pb\x1b[2Jpaste may not connect to the clipboard`,
	} {
		if !slices.ContainsFunc(notes, func(note string) bool {
			return strings.Contains(note, want)
		}) || len(notes) != 4 {
			t.Errorf("want %q among four notes: %q", want, notes)
		}
	}
	w.Eventually("no stream is left", func() bool {
		return w.Bare("grep -qs '/mac/lo[g].stream' /proc/[0-9]*/cmdline").Code != 0
	})
}

func TestOnATerminal(t *testing.T) {
	w := world.Seatbelt(t)
	master, slave, err := pty.Open()
	w.Check(err)
	defer master.Close()
	shell := w.Command("bash", "--norc", "--noediting", "-i")
	shell.Stdin, shell.Stdout, shell.Stderr, shell.SysProcAttr.Setctty = slave, slave, slave, true
	w.Check(shell.Start())
	defer func() { _, _, _ = slave.Close(), shell.Process.Kill(), shell.Wait() }()
	step := func(keys, want string) {
		t.Helper()
		_, err := master.WriteString(keys)
		w.Check(err)
		w.Eventually("the file has "+want, func() bool { return w.Read("said") == want })
		w.Check(os.Remove(w.Path("said")))
	}
	w.Write("job", `trap 'echo interrupted >> said' INT; echo ready > said; until read -r line; do :; done; `+
		`kill -TSTP $PPID $$; echo "$line" > said; exec sleep 30`)
	step("cordon sh job\n", "ready\n")
	step("\x03", "interrupted\n")
	step("typed\necho $? > said\n", "148\n")
	step("fg; echo $? > status; mv status said\n", "typed\n")
	step("\x1a", "148\n")
	step("kill %1; fg; echo $? > said\n", "143\n")
}
