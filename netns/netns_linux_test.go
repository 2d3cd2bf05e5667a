package netns

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// wantCalls requires exactly one step for each text, which starts with that text and tolerates no failure.
func wantCalls(t *testing.T, steps []spawn.Step, starts ...string) {
	t.Helper()
	if len(steps) != len(starts) {
		t.Fatalf("got %v, want %q", steps, starts)
	}
	for i, step := range steps {
		if got := step.String(); !strings.HasPrefix(got, starts[i]) || !strings.HasSuffix(got, ")") {
			t.Errorf("step %d is %s, want %s", i, got, starts[i])
		}
	}
}

// A socket that was made before the unshare would change the host's own interface.
func TestLoopbackComesUpInTheNewNamespace(t *testing.T) {
	wantCalls(t, Steps(7),
		fmt.Sprintf("unshare(%#x)", unix.CLONE_NEWNET),
		`network = openat(-100, "/proc/self/ns/net", `,
		"sendmsg(7, ",
		fmt.Sprintf("socket = socket(%d, %#x)", unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC),
		fmt.Sprintf("ioctl(socket, %#x, {lo, IFF_UP})", unix.SIOCSIFFLAGS),
		"close(socket)")
}

func TestInterfaceFlagsAreLaidOutAsTheKernelReadsThem(t *testing.T) {
	ours := reflect.TypeFor[interfaceFlags]()
	flags, _ := ours.FieldByName("flags")
	if ours.Size() != reflect.TypeFor[unix.Ifreq]().Size() || flags.Offset != unix.IFNAMSIZ {
		t.Errorf("the struct has %d bytes, and its flags are at %d", ours.Size(), flags.Offset)
	}
}

func TestTheGatewaysSocketDoesNotStayInside(t *testing.T) {
	const kind = unix.SOCK_STREAM | unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	wantCalls(t, SendSocket(unix.AF_INET6, unix.SOCK_STREAM, 7),
		fmt.Sprintf("socket = socket(%d, %#x)", unix.AF_INET6, kind),
		"sendmsg(7, ",
		"close(socket)")
}

func TestJoinEntersOnlyANetworkNamespace(t *testing.T) {
	wantCalls(t, Join(9), fmt.Sprintf("setns(9, %#x)", unix.CLONE_NEWNET))
}
