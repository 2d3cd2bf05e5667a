package allow

import (
	"errors"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
	"cordon/test/fakehome"
)

func pathGrant(h *fakehome.Home, key policy.GrantKey, path string) policy.Grant {
	return policy.Grant{Key: key, Value: h.Path(path)}
}

func store(t *testing.T, h *fakehome.Home, g grants.Stored) {
	t.Helper()
	if err := grants.Of(h.Load()).Add(g); err != nil {
		t.Fatal(err)
	}
}

func TestWhatAGrantGivesAway(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/data", "~/.ssh", "~/.codex", "~/.config/tool", ".git/hooks", "~/bin")
	h.Write("~/.bashrc", "")
	h.Write(".env", "API_KEY=dummy-1a2b3c4d5e\n")
	h.Setenv("PATH", h.Path("~/bin"))
	spec := h.Load()
	for g, want := range map[policy.Grant]string{
		pathGrant(h, policy.GrantWrite, "~/data"):          "",
		pathGrant(h, policy.GrantRead, "~/.bashrc"):        "any token",
		pathGrant(h, policy.GrantRead, "~/.config/tool"):   "",
		pathGrant(h, policy.GrantWrite, "~/.bashrc"):       "outside the sandbox",
		pathGrant(h, policy.GrantWrite, "~/bin"):           "outside the sandbox",
		pathGrant(h, policy.GrantWrite, ".git/hooks"):      "is protected",
		pathGrant(h, policy.GrantWrite, "~/.codex"):        "the agent codex",
		pathGrant(h, policy.GrantRead, "~/.ssh/id"):        "holds secrets",
		pathGrant(h, policy.GrantRead, ".env"):             "holds secrets",
		pathGrant(h, policy.GrantRead, "~/.config"):        "many programs",
		{Key: policy.GrantNet, Value: "*.example.com"}:     "",
		{Key: policy.GrantNet, Value: "10.0.0.0/8"}:        "",
		{Key: policy.GrantNet, Value: "0.0.0.0/0:22"}:      "anybody's",
		{Key: policy.GrantNet, Value: "169.254.0.0/16"}:    "metadata",
		{Key: policy.GrantHostPort, Value: "5432"}:         "",
		{Key: policy.GrantHostPort, Value: "2375"}:         "Docker",
		{Key: policy.GrantEnv, Value: "STAGE"}:             "",
		{Key: policy.GrantSocket, Value: "/tmp/ssh-a/b.1"}: "log in as you",
	} {
		got := Danger(g, spec, h.Request.Environ)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%v: got %q, want %q", g, got, want)
		}
	}
}

func TestOnlyWhatIsDeniedAltogetherHasNoEffect(t *testing.T) {
	h := fakehome.New(t)
	h.UserPolicy(`net.deny = ["*.a.example", "b.example:22", "10.0.0.0/16", "127.0.0.1:99"]`)
	for value, isDenied := range map[string]bool{
		"x.a.example": true, "*.x.a.example": true, "*.a.example:8": true, "a.example": false, "*.example": false,
		"b.example:22": true, "b.example": false, "10.0.1.0/24": true, "10.0.0.0/8": false, "*": false,
	} {
		_, err := Check(h.Request, policy.Grant{Key: policy.GrantNet, Value: value})
		if errors.Is(err, ErrNoEffect) != isDenied || (err != nil) != isDenied {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestAPathThatIsNotRealIsRefused(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/data")
	h.Symlink("~/link", "~/data")
	for _, g := range []policy.Grant{
		pathGrant(h, policy.GrantRead, "~/link"), pathGrant(h, policy.GrantRead, "~/missing"),
		{Key: policy.GrantRead, Value: "data"}, pathGrant(h, policy.GrantHide, "~/data"),
		{Key: "tier", Value: "reduced"},
	} {
		if lines, err := Apply(h.Request, grants.Stored{Grant: g}); err == nil {
			t.Errorf("%v: got %q", g, lines)
		}
	}
}

func TestGrantsLieAboveTheProjectsPolicy(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("private", "src", "~/out")
	h.Write(".cordon.toml", `fs.hide = "private"`)
	store(t, h, grants.Stored{Grant: pathGrant(h, policy.GrantWrite, "~/out")})
	for _, path := range []string{"private", "src", ".", "~/out"} {
		store(t, h, grants.Stored{Grant: pathGrant(h, policy.GrantRead, path)})
	}
	h.Expect(policy.ReadOnly, "private")
	h.Expect(policy.Writable, "src", ".", "~/out")

	h.Request.Policy = "readonly"
	h.Expect(policy.ReadOnly, "src")
}

func TestAnApprovedCommandTakesNoGrants(t *testing.T) {
	h := fakehome.New(t)
	h.UserPolicy("[[approval]]\ncommand = 'deploy'")
	store(t, h, grants.Stored{Grant: policy.Grant{Key: policy.GrantNet, Value: "a.example"}})
	h.Request.Approved = []string{"deploy"}
	if spec := h.Load(); spec.TakesGrants || spec.Network.IsOpen() {
		t.Errorf("got %+v", spec.Network)
	}
}

func TestAnAgentsRunsGetTheGrantsOfTheirConversation(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/data")
	agent, err := loader.ReadAgent("claude", h.Request.Environ)
	if err != nil {
		t.Fatal(err)
	}
	agent.Conversation, agent.Start, agent.Tables = "one", h.Path("."), []string{loader.TableFiles}
	h.Request.Agent = agent
	store(t, h, grants.Stored{Grant: pathGrant(h, policy.GrantRead, "~/data"), Scope: grants.ForConversation})
	h.Expect(policy.ReadOnly, "~/data")
	agent.Conversation = "two"
	h.Expect(policy.Private, "~/data")

	// The person's terminal belongs to no conversation.
	h.Request.Agent = nil
	var wish Wish
	wish.Flags.Set(string(policy.GrantRead), "~/data")
	if lines, err := Remove(h.Request, wish); err != nil || !strings.Contains(lines[0], "claude:one") {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestAGrantForOneRunFollowsNoSymlink(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/data", "~/other")
	h.Symlink("~/link", "~/other")
	h.Request.Once = []policy.Grant{pathGrant(h, policy.GrantRead, "~/data"), pathGrant(h, policy.GrantRead, "~/link")}
	h.Expect(policy.ReadOnly, "~/data")
	h.Expect(policy.Private, "~/other")
}

func TestAPatternHidesFilesInAGrantedFolder(t *testing.T) {
	h := fakehome.New(t)
	h.Write("~/data/deep/a.vault", "")
	h.UserPolicy(`fs.hide = "~/**/*.vault"`)
	store(t, h, grants.Stored{Grant: pathGrant(h, policy.GrantRead, "~/data")})
	h.Expect(policy.ReadOnly, "~/data/deep")
	h.Expect(policy.Hidden, "~/data/deep/a.vault")
}
