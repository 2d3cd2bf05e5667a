package grants

import (
	"os"
	"slices"
	"testing"
	"time"

	"cordon/internal/base/policy"
)

func newSpec(t *testing.T) *policy.Spec {
	return &policy.Spec{StateDir: t.TempDir(), Repository: "one", Conversation: "claude:1", TakesGrants: true}
}

func host(name string) policy.Grant { return policy.Grant{Key: policy.GrantNet, Value: name} }

func add(t *testing.T, spec *policy.Spec, g Stored) {
	t.Helper()
	if err := Of(spec).Add(g); err != nil {
		t.Fatal(err)
	}
}

func wantValues(t *testing.T, listing Listing, want ...string) {
	t.Helper()
	var got []string
	for _, g := range listing.Grants {
		got = append(got, g.Value)
	}
	if !slices.Equal(got, want) || len(listing.Damaged) > 0 {
		t.Errorf("got %q and %v, want %q", got, listing.Damaged, want)
	}
}

func TestEachScopeReachesItsOwnRuns(t *testing.T) {
	spec := newSpec(t)
	add(t, spec, Stored{Grant: host("conversation"), Scope: ForConversation})
	add(t, spec, Stored{Grant: host("project \"\n\xff")})
	add(t, spec, Stored{Grant: host("user"), Scope: ForUser})
	wantValues(t, Of(spec).Read(), "user", "project \"\n\xff", "conversation")

	other := *spec
	other.Conversation = "claude:2"
	wantValues(t, Of(&other).Read(), "user", "project \"\n\xff")
	wantValues(t, Of(&other).ReadAll(), "user", "project \"\n\xff", "conversation")
	other = *spec
	other.Repository = "two"
	wantValues(t, Of(&other).ReadAll(), "user")

	if err := RemoveConversation(spec.StateDir, spec.Conversation); err != nil {
		t.Fatal(err)
	}
	wantValues(t, Of(spec).Read(), "user", "project \"\n\xff")
}

func TestANewValueReplacesTheOldOne(t *testing.T) {
	spec := newSpec(t)
	for _, g := range []policy.Grant{
		{Key: policy.GrantTimeout, Value: "1m"}, {Key: policy.GrantTimeout, Value: "2m"},
		{Key: policy.GrantEnv, Value: "A"}, {Key: policy.GrantSetEnv, Value: "A=1"},
	} {
		add(t, spec, Stored{Grant: g})
	}
	wantValues(t, Of(spec).Read(), "A=1", "2m")
}

// This pins the format, which later releases must read.
func TestTheFormatOfAFile(t *testing.T) {
	spec := newSpec(t)
	g := Stored{Grant: policy.Grant{Key: policy.GrantRead, Value: "/a b"}, Via: "/link"}
	g.Expires = time.Date(2999, 1, 2, 3, 4, 5, 0, time.UTC)
	add(t, spec, g)
	text, err := os.ReadFile(spec.StateDir + "/grants/repository-one/97684f312a887b169ca2d0527d2ae5d2")
	if want := `1 "fs.read" "/a b" "2999-01-02T03:04:05Z" "one" "" "/link" ""` + "\n"; string(text) != want {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestAFileThatWasCopiedGrantsNothing(t *testing.T) {
	spec := newSpec(t)
	g := Stored{Grant: host("a.example")}
	add(t, spec, g)
	path := Of(spec).pathOf(g)
	if err := os.Rename(path, path+".bak"); err != nil {
		t.Fatal(err)
	}
	if listing := Of(spec).Read(); len(listing.Grants) > 0 || len(listing.Notes("/home")) != 1 {
		t.Errorf("got %+v", listing)
	}
}

func allows(network *policy.Network, text string) bool {
	to, _ := policy.ParseDestination(text, policy.PortHTTPS)
	return network.Decide(to).Allowed()
}

func TestAFollowerTracksTheGrants(t *testing.T) {
	spec := newSpec(t)
	spec.Network.Publish = []policy.PortRule{{Port: 3000}}
	follower := Follow(spec)
	add(t, spec, Stored{Grant: policy.Grant{Key: policy.GrantRead, Value: "/data"}})
	add(t, spec, Stored{Grant: policy.Grant{Key: policy.GrantHostPort, Value: "3000"}})
	if follower.Current() != &spec.Network {
		t.Error("a path, or a port that is published, has changed the network")
	}

	add(t, spec, Stored{Grant: host("a.example")})
	add(t, spec, Stored{Grant: policy.Grant{Key: policy.GrantHostPort, Value: "5432"}})
	granted := follower.Current()
	if !allows(granted, "a.example") || !allows(granted, "127.0.0.1:5432") || follower.Current() != granted {
		t.Errorf("got %+v", granted)
	}

	if removed, err := Of(spec).Delete(Stored{Grant: host("a.example")}); !removed {
		t.Fatal(err)
	}
	if allows(follower.Current(), "a.example") || !allows(granted, "a.example") {
		t.Error("a removal must give a new network, and leave the old one")
	}
}

func TestAFollowerNoticesAnExpiryWithoutAChange(t *testing.T) {
	spec := newSpec(t)
	add(t, spec, Stored{Grant: host("a.example"), Expires: time.Now().Add(settleTime + time.Second)})
	follower := Follow(spec)
	for deadline := time.Now().Add(time.Minute); allows(follower.Current(), "a.example"); {
		if time.Now().After(deadline) {
			t.Fatal("the grant has not expired")
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func TestAFollowerKeepsAGrantForOneRunAndGivesStrictNone(t *testing.T) {
	spec := newSpec(t)
	spec.Grants = []policy.AppliedGrant{{Grant: host("once.example"), IsOnce: true}}
	add(t, spec, Stored{Grant: host("a.example")})
	if !allows(Follow(spec).Current(), "once.example") {
		t.Error("the grant for one run is lost")
	}
	spec.TakesGrants = false
	if allows(Follow(spec).Current(), "a.example") {
		t.Error("a run that takes no grants has one")
	}
}
