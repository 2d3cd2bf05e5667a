package notify

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheHighBitsOfAnIntAreIgnored(t *testing.T) {
	const high = 0xdead << 32
	var c Call
	if got := c.as("kill", high|(1<<32-1), 0).Target(); got != -1 {
		t.Errorf("the target is %d, want -1", got)
	}
	unlink := c.as("unlinkat", high|7, 0, high|unix.AT_REMOVEDIR)
	if unlink.Descriptor() != 7 || unlink.Flags() != unix.AT_REMOVEDIR {
		t.Errorf("got descriptor %d and flags %#x", unlink.Descriptor(), unlink.Flags())
	}
}

func TestReadString(t *testing.T) {
	c := waitingCall(t, Scope{})
	longest := strings.Repeat("x", unix.PathMax-1)
	for _, want := range []string{"", "short", longest[:255], longest[:256], longest} {
		if got, err := c.ReadString(cString(t, want)); got != want || err != nil {
			t.Errorf("a string of %d bytes gives %d bytes and %v", len(want), len(got), err)
		}
	}
	for address, want := range map[uint64]error{
		0:                             unix.EFAULT,
		inMemory(t, []byte("no end")): unix.EFAULT,
		cString(t, longest+"x"):       unix.ENAMETOOLONG,
	} {
		if got, err := c.ReadString(address); got != "" || !errors.Is(err, want) {
			t.Errorf("got %d bytes and %v, want %v", len(got), err, want)
		}
	}
}

func TestNamesDescriptor(t *testing.T) {
	c := waitingCall(t, Scope{})
	for name, test := range map[string]struct {
		call *Call
		want bool
	}{
		"no path":       {c.as("fchmod", 3, 0o755), true},
		"a null path":   {c.as("utimensat", 3, 0), true},
		"an empty path": {c.as("fchownat", 3, cString(t, "")), true},
		"a path":        {c.as("fchownat", 3, cString(t, "file")), false},
		"no descriptor": {c.as("chmod", cString(t, "")), false},
	} {
		if got := test.call.NamesDescriptor(); got != test.want {
			t.Errorf("%s gives %v", name, got)
		}
	}
}

func TestOpenFlags(t *testing.T) {
	c := waitingCall(t, Scope{})
	const writing = unix.O_WRONLY | unix.O_CREAT
	for name, test := range map[string]struct {
		call   *Call
		flags  int
		inRoot bool
		err    error
	}{
		"open":           {c.as("open", 0, writing), writing, false, nil},
		"openat":         {c.as("openat", 0, 0, writing), writing, false, nil},
		"openat2":        {c.as("openat2", 0, 0, cWords(t, writing, 0o644, unix.RESOLVE_BENEATH)), writing, false, nil},
		"in a root":      {c.as("openat2", 0, 0, cWords(t, writing, 0, unix.RESOLVE_IN_ROOT)), writing, true, nil},
		"a short struct": {c.as("openat2", 0, 0, cWords(t, writing, 0)), 0, false, unix.EFAULT},
		"no struct":      {c.as("openat2"), 0, false, unix.EFAULT},
	} {
		flags, inRoot, err := test.call.OpenFlags()
		if flags != test.flags || inRoot != test.inRoot || !errors.Is(err, test.err) {
			t.Errorf("%s gives flags %#x, inRoot %v and %v", name, flags, inRoot, err)
		}
	}
}

func TestTimes(t *testing.T) {
	c := waitingCall(t, Scope{})
	fourWords := cWords(t, 1, 2, 3, 4)
	for call, want := range map[*Call][]unix.Timespec{
		c.as("utime", 0, cWords(t, 1, 2)):  {{Sec: 1}, {Sec: 2}},
		c.as("utimes", 0, fourWords):       {{Sec: 1, Nsec: 2000}, {Sec: 3, Nsec: 4000}},
		c.as("futimesat", 0, 0, fourWords): {{Sec: 1, Nsec: 2000}, {Sec: 3, Nsec: 4000}},
		c.as("utimensat", 0, 0, fourWords): {{Sec: 1, Nsec: 2}, {Sec: 3, Nsec: 4}},
		c.as("utimensat", 0, 0, 0):         nil,
	} {
		if got, err := call.Times(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %v and %v, want %v", call.Name, got, err, want)
		}
	}
	if _, err := c.as("utimensat", 0, 0, cWords(t, 1, 2, 3)).Times(); !errors.Is(err, unix.EFAULT) {
		t.Errorf("a short array gives %v", err)
	}
}

func TestSocketAddressEndsAtItsLength(t *testing.T) {
	raw := inMemory(t, append([]byte{unix.AF_UNIX, 0}, "/tmp/socket-and-more"...))
	address, err := waitingCall(t, Scope{}).as("connect", 3, raw, 13).SocketAddress()
	if err != nil || address.Path != "/tmp/socket" {
		t.Errorf("got %+v and %v", address, err)
	}
}

func TestAdoptArgv(t *testing.T) {
	c := waitingCall(t, Scope{})
	word, huge := cString(t, "git"), cString(t, strings.Repeat("x", unix.PathMax))
	for argv, want := range map[uint64][]string{
		0:                              {},
		cWords(t, word, huge, word, 0): {"git", "", "git"},
		cWords(t, slices.Repeat([]uint64{word}, maxArguments+9)...): slices.Repeat([]string{"git"}, maxArguments),
	} {
		call := c.as("execve", 0, argv)
		if err := call.AdoptArgv(); err != nil || !slices.Equal(call.Argv(), want) {
			t.Errorf("got %q and %v, want %q", call.Argv(), err, want)
		}
	}
	for _, argv := range []uint64{cWords(t, word), cWords(t, 1, 0)} {
		if err := c.as("execveat", 0, 0, argv).AdoptArgv(); !errors.Is(err, unix.EFAULT) {
			t.Errorf("a bad pointer gives %v", err)
		}
	}
}
