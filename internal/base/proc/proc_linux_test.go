package proc

import (
	"bufio"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestParseStat(t *testing.T) {
	const fields = " 7 8 9 0 -1 4194304 0 0 0 0 11 12 100 200 20 0 3 0 5555 9000 6 0\n"
	for _, name := range []string{"sh", "two words", "a) Z 1 1 (b", ")", ""} {
		got, isComplete := parseStat("42 (" + name + ") T" + fields)
		want := Stat{
			Process: Process{
				Identity: Identity{PID: 42, Started: 5555}, Parent: 7, Group: 8, IsStopped: true, Name: name,
			},
			HasExecuted: true,
			Threads:     3,
			Resident:    6 * int64(os.Getpagesize()),
			CPU:         230 * time.Millisecond,
			ReapedCPU:   3 * time.Second,
		}
		if !isComplete || got != want {
			t.Errorf("with the name %q: got %+v, want %+v", name, got, want)
		}
	}

	forked, _ := parseStat("42 (sh) Z" + strings.Replace(fields, "4194304", "4194368", 1))
	if !forked.IsZombie || forked.IsStopped || forked.HasExecuted {
		t.Errorf("a zombie that never called execve gives %+v", forked)
	}
	for _, text := range []string{"", "42", "42 (sh S" + fields, "42 (sh) S" + strings.TrimSuffix(fields, " 6 0\n")} {
		if _, isComplete := parseStat(text); isComplete {
			t.Errorf("%q counts as complete", text)
		}
	}
}

func TestParseStatus(t *testing.T) {
	const status = "Name:\tx\\nPPid:\\t1\nState:\tS (sleeping)\nTgid:\t500\nPid:\t501\nPPid:\t77\n"
	const nested = status + "NStgid:\t500\t2\nNSpid:\t501\t3\n"
	for name, want := range map[string]string{"State": "S (sleeping)", "PPid": "77", "NSpid": "501", "id": ""} {
		if got := fieldIn(nested, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	for text, want := range map[string][2]string{status: {"500", "501"}, nested: {"2", "3"}} {
		if process, thread := innermostIDsIn(text); [2]string{process, thread} != want {
			t.Errorf("the innermost ids are %s and %s, want %v", process, thread, want)
		}
	}
}

func TestParseSmaps(t *testing.T) {
	const smaps = "7f00-7f01 rw-s 00000000 00:01 15 /memfd:a (deleted)\nRss: 90 kB\nPss: 4 kB\nPss_Dirty: 4 kB\n" +
		"7f02-7f03 r--p 00000000 08:01 15 /usr/lib/libc.so\nPss: 100 kB\n" +
		"af04-af05 rw-s 00001000 00:01 15 /memfd:a (deleted)\nPss: 8 kB\n"
	if got := parseSmaps(smaps, unix.Mkdev(0, 1)); !maps.Equal(got, map[uint64]int64{15: 12 << 10}) {
		t.Errorf("got %v, want 12 KiB of inode 15", got)
	}
}

func TestParseMeminfo(t *testing.T) {
	inUse, available, err := parseMeminfo("MemTotal:   1000 kB\nMemFree:  1 kB\nMemAvailable:    300 kB\n")
	if err != nil || inUse != 700<<10 || available != 300<<10 {
		t.Errorf("got %d in use, %d available, and %v", inUse, available, err)
	}
	if _, _, err := parseMeminfo("MemTotal: 1000 kB\n"); err == nil {
		t.Error("without MemAvailable, the machine seems to be full")
	}
}

func TestSplitCommandLine(t *testing.T) {
	for line, want := range map[string][]string{
		"git\x00commit\x00two words\x00": {"git", "commit", "two words"},
		"npm run build\x00\x00\x00":      {"npm", "run", "build"},
		"/opt/My App/run\x00":            {"/opt/My App/run"},
		"/usr/bin/app --type=gpu\x00":    {"/usr/bin/app", "--type=gpu"},
	} {
		if got := splitCommandLine(line); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestListeners(t *testing.T) {
	row := func(address, state, inode string) string {
		return fmt.Sprintf("   0: %s 00000000:0000 %s 0:0 00:0 0  1000  0 %s 1\n", address, state, inode)
	}
	dir := t.TempDir() + "/"
	for name, rows := range map[string]string{
		"tcp":  row("0100007F:1F90", "0A", "11") + row("0100007F:1F91", "01", "12"),
		"tcp6": row("00000000000000000000000001000000:0050", "0A", "13"),
		"udp":  row("0100007F:0034", "01", "14") + row("00000000:0035", "07", "15"),
		"unix": "0000: 00000002 00000000 00010000 0001 01    16 /tmp/two words\n",
	} {
		must(t, os.WriteFile(dir+name, []byte("the heading\n"+rows), 0o600))
	}
	for protocol, want := range map[string][]Listener{
		"tcp": {
			{Name: PortName(8080), Inode: "11", Addr: netip.MustParseAddr("127.0.0.1")},
			{Name: PortName(80), Inode: "13", Addr: netip.IPv6Loopback()},
		},
		"udp":  {{Name: PortName(53), Inode: "15", Addr: netip.IPv4Unspecified()}},
		"unix": {{Name: "/tmp/two words", Inode: "16"}},
	} {
		var got []Listener
		Listeners(dir, protocol, func(l Listener) { got = append(got, l) })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", protocol, got, want)
		}
	}
}

// startFamily starts a shell, its child and its grandchild, and returns their pids. They end with their input.
func startFamily(t *testing.T) (shell, child, grandchild int) {
	t.Helper()
	// The ":" keeps a shell from replacing itself with its last command.
	cmd := exec.Command("sh", "-c", `sh -c 'sh -c "echo $$ \$\$; read line"; :'; :`)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	_, err = fmt.Fscan(bufio.NewReader(output), &child, &grandchild)
	must(t, err)
	return cmd.Process.Pid, child, grandchild
}

func TestDescendants(t *testing.T) {
	shell, child, grandchild := startFamily(t)
	if got := Children(shell); !slices.Equal(got, []int{child}) {
		t.Errorf("the children are %v, want %d", got, child)
	}
	// Any of the test's threads may have forked the shell.
	if got := Descendants(os.Getpid()); !slices.Equal(got, []int{shell, child, grandchild}) {
		t.Errorf("the descendants are %v, want %d, %d and %d", got, shell, child, grandchild)
	}
	if !Descends(grandchild, shell) {
		t.Error("the grandchild does not descend from the shell")
	}
	if Descends(shell, child) || Descends(shell, shell) {
		t.Error("the shell descends from its child, or from itself")
	}
}

func TestReadTree(t *testing.T) {
	shell, child, grandchild := startFamily(t)
	tree, err := ReadTree(shell, 0)
	must(t, err)
	var pids []int
	for _, process := range tree.Descendants {
		pids = append(pids, process.PID)
	}
	if tree.Root.PID != shell || tree.Threads != 2 || !slices.Equal(pids, []int{child, grandchild}) {
		t.Errorf("got %+v", tree)
	}

	cut, err := ReadTree(shell, 1)
	must(t, err)
	if cut.Threads != 2 || len(cut.Descendants) != 1 {
		t.Errorf("with at most one thread, it has read %d processes and counted %d", len(cut.Descendants), cut.Threads)
	}
}

func TestAZombieHasEnded(t *testing.T) {
	cmd := exec.Command("sh", "-c", ":")
	must(t, cmd.Start())
	pid := cmd.Process.Pid
	must(t, unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil))
	if stat, err := ReadStat(pid); err != nil || !stat.IsZombie {
		t.Errorf("got %+v and %v, want a zombie", stat, err)
	}
	if _, isAlive := Find(pid); isAlive || Birth(pid) != "" {
		t.Error("a zombie counts as alive")
	}
	must(t, cmd.Wait())
	if _, err := ReadStat(pid); !IsGone(err) {
		t.Errorf("a reaped process gives %v", err)
	}
}
