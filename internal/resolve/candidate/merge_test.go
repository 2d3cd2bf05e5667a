package candidate

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// existing returns the location of a directory, without looking at the disk.
func existing(path string, links ...hostfs.Link) hostfs.Location {
	return hostfs.Location{Node: hostfs.Node{Mode: unix.S_IFDIR}, Path: path, Links: links}
}

func missing(path string) hostfs.Location {
	return hostfs.Location{Node: hostfs.Node{Err: unix.ENOENT}, Path: path}
}

func wish(path string, access policy.Access, rank Rank) Candidate {
	return Candidate{Rule: policy.Rule{Path: path, Access: access}, Rank: rank}
}

func (c Candidate) when(condition Condition) Candidate {
	c.Applies = condition
	return c
}

func setOf(candidates ...Candidate) *Set {
	set := NewSet(hostfs.NewResolver(0))
	for _, c := range candidates {
		set.Add(existing(c.Path), c)
	}
	return set
}

func merged(set *Set) *policy.Spec {
	spec := &policy.Spec{}
	set.Merge(spec, nil)
	return spec
}

func TestPrecedence(t *testing.T) {
	const user, flags = RankFirstLayer, RankFirstLayer + 1
	for _, c := range []struct {
		name          string
		loser, winner Candidate
	}{
		{"a specific grant wins", wish("/a", policy.Hidden, flags), wish("/a/b", policy.Writable, user)},
		{"a specific denial wins", wish("/a", policy.Writable, flags), wish("/a/b", policy.Hidden, RankBuiltin)},
		{"a higher rank can widen", wish("/a/b", policy.Hidden, user), wish("/a/b", policy.Writable, flags)},
		{"a higher rank can narrow", wish("/a/b", policy.Writable, user), wish("/a/b", policy.ReadOnly, flags)},
		{"no layer beats cordon", wish("/a/b", policy.Writable, flags), wish("/a/b", policy.Hidden, RankReserved)},
		{"reading beats writing", wish("/a/b", policy.Writable, user), wish("/a/b", policy.ReadOnly, user)},
		{"a cache beats writing", wish("/a/b", policy.Writable, user), wish("/a/b", policy.Cached, user)},
		{"hiding beats reading", wish("/a/b", policy.ReadOnly, user), wish("/a/b", policy.Hidden, user)},
		{"hiding beats a socket", wish("/a/b", policy.Socket, user), wish("/a/b", policy.Hidden, user)},
		{
			"what is asked for beats what is given unasked",
			wish("/a/b", policy.Cached, RankBuiltin).when(UnlessHidden), wish("/a/b", policy.Writable, RankBuiltin),
		},
	} {
		// The order in which the two are added must not matter.
		for _, set := range []*Set{setOf(c.loser, c.winner), setOf(c.winner, c.loser)} {
			if got := merged(set).Decide("/a/b/file"); got.Access != c.winner.Access {
				t.Errorf("%s: got %v", c.name, got.Access)
			}
		}
	}
}

func TestEachCondition(t *testing.T) {
	const noRule = policy.Access(255)
	around := []policy.Access{
		noRule, policy.Private, policy.Hidden, policy.ReadOnly, policy.Cached, policy.Writable, policy.Replaced,
	}
	// Each letter says whether the candidate prevails over the access at that position in around.
	for condition, wants := range map[Condition]string{
		Always:                  "yyyyyyy",
		IfUnspecified:           "yy-----",
		IfUnspecifiedOrReadOnly: "yy-y---",
		IfUnspecifiedOrShown:    "yy-yyy-",
		UnlessHidden:            "yy-yyyy",
		IfWritable:              "-----y-",
		IfShown:                 "---yyy-",
		IfHidden:                "yyy----",
	} {
		for i, access := range around {
			set := setOf(wish("/a/b", policy.ReadOnly, RankReserved).when(condition))
			if access != noRule {
				set.Add(existing("/a"), wish("/a", access, RankBuiltin))
			}
			if prevails := merged(set).Decide("/a/b").Path == "/a/b"; prevails != (wants[i] == 'y') {
				t.Errorf("condition %d over access %d: got %t", condition, access, prevails)
			}
		}
	}
}

func TestAPrivateDirectoryStaysAsItIs(t *testing.T) {
	temporary := wish("/tmp", policy.Private, RankBuiltin)
	temporary.Lifetime = policy.UntilReboot
	for _, other := range []Candidate{
		wish("/tmp", policy.Private, RankFirstLayer).when(IfUnspecifiedOrReadOnly),
		wish("/tmp", policy.Hidden, RankAfterLayers).when(IfHidden),
	} {
		got := merged(setOf(temporary, other)).Decide("/tmp")
		if got.Access != policy.Private || got.Lifetime != policy.UntilReboot {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAPolicyCanProtectAllOfGitsConfig(t *testing.T) {
	for rank, takesChanges := range map[Rank]bool{RankWorkspace: true, RankFirstLayer: false} {
		set := setOf(wish("/a", policy.Writable, RankWorkspace))
		set.Protect(existing("/a/config"), Candidate{Rule: policy.Rule{GitConfig: true}})
		set.Protect(existing("/a/config"), Candidate{Rank: rank})
		if got := merged(set).Decide("/a/config"); got.Access != policy.ReadOnly || got.GitConfig != takesChanges {
			t.Errorf("rank %d: got %+v", rank, got)
		}
	}
}

func TestMissingPaths(t *testing.T) {
	set := setOf(wish("/work", policy.Writable, RankWorkspace), wish("/usr", policy.ReadOnly, RankBuiltin))
	for _, path := range []string{"/work/.envrc", "/work/.envrc", "/usr/.envrc"} {
		set.Protect(missing(path), Candidate{})
	}
	set.Hide(missing("/work/.env"), Candidate{})
	set.Add(missing("/work/tmp"), wish("", policy.Private, RankBuiltin))
	set.Add(missing("/scratch"), wish("", policy.Private, RankBuiltin))
	spec := merged(set)

	if want := []policy.Rule{{Path: "/work/.envrc", Access: policy.ReadOnly}}; !slices.Equal(spec.Absent, want) {
		t.Errorf("the absent paths are %+v", spec.Absent)
	}
	for path, want := range map[string]string{"/work/.env": "/work", "/work/tmp": "/work", "/scratch": "/scratch"} {
		if got := spec.Decide(path).Path; got != want {
			t.Errorf("%s is governed by the rule for %s, want %s", path, got, want)
		}
	}
}

func TestAPathThatCannotBeExaminedTakesItsDirectoryWithIt(t *testing.T) {
	dir := hostfs.RealPath(t.TempDir())
	unsearchable := hostfs.Location{Node: hostfs.Node{Err: unix.EACCES}, Path: dir + "/secret", Reached: dir}
	for want, narrow := range map[policy.Access]func(*Set, hostfs.Location, Candidate){
		policy.Hidden: (*Set).Hide, policy.ReadOnly: (*Set).Protect,
	} {
		set := setOf(wish(dir, policy.Writable, RankFirstLayer))
		narrow(set, unsearchable, Candidate{})
		if got := merged(set).Decide(dir + "/other").Access; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestTheWayToANarrowedPathIsUnmovable(t *testing.T) {
	set := setOf(wish("/work", policy.Writable, RankWorkspace))
	set.Hide(existing("/work/a/b/secret"), Candidate{})
	set.Protect(existing("/elsewhere", hostfs.Link{Path: "/work/c/link", Target: "/elsewhere"}), Candidate{})
	want := []string{"/work/a", "/work/a/b", "/work/c", "/work/c/link"}
	if got := merged(set).Unmovable; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyNeededSymlinksAreRecreated(t *testing.T) {
	needed := hostfs.Link{Path: "/bin", Target: "usr/bin"}
	visibleAnyway := hostfs.Link{Path: "/usr/sbin", Target: "bin"}
	toHidden := hostfs.Link{Path: "/keys", Target: "secret"}
	set := setOf(wish("/usr", policy.ReadOnly, RankBuiltin), wish("/secret", policy.Hidden, RankFirstLayer))
	set.Add(existing("/usr/bin", needed, visibleAnyway), wish("", policy.ReadOnly, RankBuiltin))
	set.Add(existing("/secret", toHidden), wish("", policy.ReadOnly, RankBuiltin))
	got := merged(set).Links
	if len(got) != 1+len(policy.DeviceLinks) || !slices.Contains(got, needed) {
		t.Errorf("got %v, want %v and those in /dev", got, needed)
	}
}
