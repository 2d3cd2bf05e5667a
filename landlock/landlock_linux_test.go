package landlock

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/enforce/spawn"
)

// These values are from the kernel's landlock.h, so that a mistake in the library's table shows too.
const (
	firstRights = 1<<13 - 1
	fileRights  = 1<<0 | 1<<1 | 1<<2 | truncate | ioctlDev | resolveUnix
	refer       = 1 << 13
	truncate    = 1 << 14
	ioctlDev    = 1 << 15
	resolveUnix = 1 << 16
	connectTCP  = 1 << 1
	bothScopes  = 1<<0 | 1<<1

	everything = Read | Write | Control | Connect | Arrange
)

// governed returns the rights to files that a version of the ABI knows. It goes by the versions from which cordon
// reports a guarantee as enforced, so a test fails if the report promises more than the ruleset refuses.
func governed(abi int) uint64 {
	rights := uint64(firstRights)
	for since, right := range map[int]uint64{
		guarantee.ABIRefer:       refer,
		guarantee.ABITruncation:  truncate,
		guarantee.ABIDevices:     ioctlDev,
		guarantee.ABIUnixSockets: resolveUnix,
	} {
		if abi >= since {
			rights |= right
		}
	}
	return rights
}

func calls(steps []spawn.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, step.String())
	}
	return lines
}

func wantCalls(t *testing.T, steps []spawn.Step, want ...string) {
	t.Helper()
	if got := calls(steps); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// granted returns the rights that the steps give for one rule, and 0 if they leave the rule out.
func granted(abi int, rule Rule) (rights uint64) {
	for _, line := range calls(Steps(abi, []Rule{rule}, false)) {
		if _, err := fmt.Sscanf(line, "landlock_add_rule(ruleset, 1, {0x%x,", &rights); err == nil {
			break
		}
	}
	return rights
}

func TestTheRulesetRefusesAllThatTheKernelCanGovern(t *testing.T) {
	for abi := 1; abi <= len(configs); abi++ {
		for _, closeTCP := range []bool{false, true} {
			var network, scopes int
			if closeTCP && abi >= 4 {
				network = connectTCP
			}
			if abi >= guarantee.ABIScopes {
				scopes = bothScopes
			}
			wantCalls(t, Steps(abi, nil, closeTCP),
				fmt.Sprintf("ruleset = landlock_create_ruleset({%#x, %#x, %#x}, 24)", governed(abi), network, scopes),
				"landlock_restrict_self(ruleset)",
				"close(ruleset)")
		}
	}
}

func TestARuleLosesOnlyTheRightsThatTheKernelWouldReject(t *testing.T) {
	for abi := 1; abi <= len(configs); abi++ {
		for _, access := range []Access{List, Read, Write, Control, Connect, Arrange, everything} {
			want := uint64(access) & governed(abi)
			if got := granted(abi, Rule{Path: "/a", IsDir: true, Access: access}); got != want {
				t.Errorf("ABI %d gives a directory %#x of %#x, want %#x", abi, got, access, want)
			}
			want &= fileRights
			if got := granted(abi, Rule{Path: "/a", Access: access}); got != want {
				t.Errorf("ABI %d gives a file %#x of %#x, want %#x", abi, got, access, want)
			}
		}
	}
}

func TestTheRightsDoNotOverlapAndNoneMakesDevices(t *testing.T) {
	const reading = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_READ_DIR
	const makingDevices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	if Read != reading || List != unix.LANDLOCK_ACCESS_FS_READ_DIR {
		t.Errorf("Read is %#x and List %#x", Read, List)
	}
	if Read+Write+Control+Connect+Arrange != everything {
		t.Error("two sets of rights overlap")
	}
	if never := governed(len(configs)) &^ uint64(everything); never != makingDevices {
		t.Errorf("no rule can give %#x, want %#x", never, makingDevices)
	}
}

func TestARuleWithNoRightLeftIsLeftOut(t *testing.T) {
	rules := []Rule{{Path: "/socket", Access: Connect}, {Path: "/file", Access: List}, {Descriptor: 1}}
	wantCalls(t, Steps(1, rules, false), calls(Steps(1, nil, false))...)
}

func TestOnlyAnOptionalPathMayBeMissing(t *testing.T) {
	rule := Rule{Path: "/a", IsDir: true, Access: List}
	wantCalls(t, appendAllowPath(nil, rule, true),
		`path = openat2(-100, "/a", {O_PATH, no symlinks}, 24)`,
		`landlock_add_rule(ruleset, 1, {0x8, path})`,
		`close(path)`)
	rule.Optional = true
	wantCalls(t, appendAllowPath(nil, rule, true),
		`path = openat2(-100, "/a", {O_PATH, no symlinks}, 24) or ENOENT`,
		`landlock_add_rule(ruleset, 1, {0x8, path}) or EBADF`,
		`close(path) or EBADF`)
}

func TestWithoutOpenat2NoSymlinkIsFollowedEither(t *testing.T) {
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	wantCalls(t, appendAllowPath(nil, Rule{Path: "/a/b", IsDir: true, Access: List}, false),
		fmt.Sprintf(`folder = openat(-100, "/", %#x)`, flags),
		fmt.Sprintf(`folder = openat(folder, "a", %#x)`, flags|unix.O_DIRECTORY),
		`close(folder)`,
		fmt.Sprintf(`path = openat(folder, "b", %#x)`, flags),
		`landlock_add_rule(ruleset, 1, {0x8, path})`,
		`close(path)`,
		`close(folder)`)
}

func TestARuleForADescriptorLeavesThatOpen(t *testing.T) {
	steps := Steps(1, []Rule{{Descriptor: 2, Access: Write}}, false)
	wantCalls(t, steps[1:len(steps)-2],
		`path = dup(2)`,
		`landlock_add_rule(ruleset, 1, {0x2, path}) or EBADFD`,
		`close(path)`)
}

func TestTheCeilingCanOnlyLowerTheVersion(t *testing.T) {
	kernels, err := ABI()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ceiling = "" })
	for text, want := range map[string]int{"1": 1, "99": kernels} {
		ceiling = text
		if got, err := ABI(); got != want || err != nil {
			t.Errorf("with a ceiling of %s got %d, %v; want %d", text, got, err, want)
		}
	}
}
