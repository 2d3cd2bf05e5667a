package confine

import (
	"testing"

	"cordon/internal/base/policy"
	"cordon/landlock"
)

func TestLandlockAccess(t *testing.T) {
	const change = landlock.Read | landlock.Write | landlock.Arrange
	for access, want := range map[policy.Access]landlock.Access{
		policy.Hidden:    0,
		policy.ReadOnly:  landlock.Read,
		policy.Replaced:  landlock.Read,
		policy.Writable:  change,
		policy.Private:   change,
		policy.Cached:    change,
		policy.Socket:    landlock.Connect,
		policy.Device:    landlock.Read | landlock.Write | landlock.Control,
		policy.Terminals: landlock.Read | landlock.Write | landlock.Control,
		policy.Processes: landlock.Read | landlock.Write,
		99:               0,
	} {
		if got := LandlockAccess(access); got != want {
			t.Errorf("access %d gives %#x, want %#x", access, got, want)
		}
	}
}

func TestIsGranted(t *testing.T) {
	rules := []landlock.Rule{{Path: "/usr", IsDir: true, Access: landlock.Read}}
	for _, c := range []struct {
		path   string
		access landlock.Access
		want   bool
	}{
		{"/usr", landlock.Read, true},
		{"/usr/lib", landlock.List, true},
		{"/usr/lib", landlock.Read | landlock.Write, false},
		{"/usr2", landlock.Read, false},
		{"/", landlock.List, false},
		{"/root", 0, true},
	} {
		if got := IsGranted(rules, c.path, c.access); got != c.want {
			t.Errorf("%#x at %s: got %t", c.access, c.path, got)
		}
	}
}
