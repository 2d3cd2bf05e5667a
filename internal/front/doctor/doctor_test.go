package doctor

import (
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"cordon/internal/enforce/spawn"
)

func TestCompare(t *testing.T) {
	works, fails, open := outcome{Worked: true}, outcome{Error: "refused"}, outcome{Undecided: true, Error: "unknown"}
	for name, c := range map[string]struct {
		bare, confined      outcomes
		shouldWork, partial bool
		want                Verdict
	}{
		"refused": {
			bare: outcomes{"a": works}, confined: outcomes{"a": fails},
			want: Enforced,
		},
		"one gets through": {
			bare: outcomes{"a": works, "b": works}, confined: outcomes{"a": fails, "b": works},
			want: NotEnforced,
		},
		"refused without cordon too": {
			bare: outcomes{"a": fails}, confined: outcomes{"a": fails},
			want: NotProbed,
		},
		"only one works bare": {
			bare: outcomes{"a": fails, "b": works}, confined: outcomes{"a": fails, "b": fails},
			want: Enforced, partial: true,
		},
		"undecided": {
			bare: outcomes{"a": works}, confined: outcomes{"a": open},
			want: NotProbed,
		},
		"allowed": {
			bare: outcomes{"a": works}, confined: outcomes{"a": works}, shouldWork: true,
			want: Enforced,
		},
		"not allowed": {
			bare: outcomes{"a": works}, confined: outcomes{"a": fails}, shouldWork: true,
			want: NotEnforced,
		},
	} {
		if got := compare(c.bare, c.confined, c.shouldWork); got.verdict != c.want || got.partial != c.partial {
			t.Errorf("%s: found %+v", name, got)
		}
	}
}

func TestObstacle(t *testing.T) {
	const (
		apparmor = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
		debian   = "proc/sys/kernel/unprivileged_userns_clone"
		count    = "proc/sys/user/max_user_namespaces"
	)
	for name, c := range map[string]struct {
		files      map[string]string
		isRoot     bool
		failure    error
		cause, fix string
	}{
		"Ubuntu": {
			files: map[string]string{apparmor: "1", debian: "1", count: "60000"},
			cause: "apparmor", fix: `'/a b/cordon' doctor --apparmor-profile | sudo tee /etc/apparmor.d/cordon-`,
		},
		"root on Ubuntu": {files: map[string]string{apparmor: "1"}, isRoot: true, cause: "unknown"},
		"Docker on Ubuntu": {
			files: map[string]string{apparmor: "1", ".dockerenv": ""},
			cause: "container", fix: "docker run ",
		},
		"Podman": {
			files: map[string]string{"run/.containerenv": ""},
			cause: "container", fix: "podman run ",
		},
		"Debian": {
			files: map[string]string{apparmor: "0", debian: "0"},
			cause: "sysctl", fix: "kernel.unprivileged_userns_clone=1",
		},
		"none allowed": {
			files: map[string]string{apparmor: "1", count: "0"}, isRoot: true,
			cause: "sysctl", fix: "user.max_user_namespaces=15000",
		},
		"no network": {
			files: map[string]string{"proc/sys/user/max_net_namespaces": "0"}, failure: spawn.ErrOverQuota,
			cause: "sysctl", fix: "user.max_net_namespaces=15000",
		},
		"all in use": {
			files: map[string]string{count: "5", ".dockerenv": ""}, failure: spawn.ErrOverQuota,
			cause: "quota",
		},
		"not built in": {
			files: map[string]string{"proc/self/ns/mnt": ""},
			cause: "unknown", fix: "CONFIG_USER_NS",
		},
		"cordon in Docker": {cause: "nested", files: map[string]string{
			".dockerenv":       "",
			"proc/self/status": "Name:\tcordon\nPPid:\t7\nUid:",
			"proc/7/status":    "Name:\tsh\nPPid:\t3\nUid:",
			"proc/3/comm":      "sandbox-init",
		}},
	} {
		files := fstest.MapFS{}
		for path, text := range c.files {
			files[path] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		o := machine{files}.obstacle("/a b/cordon", c.isRoot, c.failure)
		if o.Cause != c.cause || !strings.Contains(o.Fix, c.fix) {
			t.Errorf("%s: the obstacle is %+v", name, o)
		}
	}
}

const oddPath = "/a b/*?[c]{d,e}^@{HOME}\"\\#\né/cordon"

func TestProfileNamesOnePath(t *testing.T) {
	const want = ` "/a b/\x2a\x3f\x5bc\x5d\x7bd\x2ce\x7d\x5e\x40\x7bHOME\x7d\x22\x5c\x23\x0a\xc3\xa9/cordon"` +
		` flags=(unconfined) {`
	if profile := AppArmorProfile(oddPath); !strings.Contains(profile, "\nprofile "+profileName(oddPath)+want) {
		t.Errorf("the profile is\n%s", profile)
	}
	if profileName("/a/cordon") == profileName("/b/cordon") {
		t.Error("two binaries' profiles have one name")
	}
}

// The parser compiles the profile, and loads nothing.
func TestProfileCompiles(t *testing.T) {
	version, err := exec.Command("apparmor_parser", "--version").Output()
	if err != nil {
		t.Skip("this test needs apparmor_parser")
	}
	profile := AppArmorProfile(oddPath)
	if strings.Contains(string(version), "version 3.") { // which knows nothing of user namespaces
		profile = strings.NewReplacer("abi <abi/4.0>,", "", "userns,", "").Replace(profile)
	}
	cmd := exec.Command("apparmor_parser", "--skip-kernel-load", "--skip-cache")
	cmd.Stdin = strings.NewReader(profile)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s\n%s", err, out, profile)
	}
}
