package author

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWorkspace makes the directory "project" in a made-up home, with these files in it.
func newWorkspace(t *testing.T, files map[string]string) string {
	t.Helper()
	workspace := filepath.Join(hostfs.RealPath(t.TempDir()), "project")
	check(t, os.Mkdir(workspace, 0o700))
	for name, text := range files {
		path := filepath.Join(workspace, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return workspace
}

// open looks at a workspace as a newly started cordon would. Its PATH has no tools, so none is asked for a mirror.
func open(t *testing.T, workspace string) *loader.Project {
	t.Helper()
	environ := []string{"HOME=" + filepath.Dir(workspace), "PATH=/nonexistent"}
	project, err := loader.FindProject(loader.Request{Dir: workspace, Root: ".", Environ: environ})
	check(t, err)
	return project
}

func readPolicy(t *testing.T, workspace string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(workspace, config.ProjectFile))
	check(t, err)
	return string(text)
}

func TestInitHidesSecretsAndWidensNothing(t *testing.T) {
	workspace := newWorkspace(t, map[string]string{
		"go.mod": "replace a => ../library", "../library/go.mod": "",
		"api/.env": "TOKEN=dummy", "api/pip.conf": "password=dummy", "web/pip.conf": "timeout=5",
		"node_modules/x/pip.conf": "password=dummy", "odd*name/pip.conf": "password=dummy",
	})
	found, err := Init(open(t, workspace))
	check(t, err)
	if len(found.Toolchains) != 1 || !slices.Equal(found.Hidden, []string{"api/pip.conf", "odd*name/pip.conf"}) {
		t.Errorf("found %+v", found)
	}

	text := readPolicy(t, workspace)
	doc, err := config.Parse("", text)
	check(t, err)
	want := map[string][]string{"extends": {"default"}, config.KeyHide: found.Hidden}
	if !maps.EqualFunc(doc.Values(), want, slices.Equal) || !strings.Contains(text, `# read = ["~/library"]`) {
		t.Errorf("the policy is:\n%s", text)
	}
}

func TestInitLeavesAnExistingPolicyAlone(t *testing.T) {
	workspace := newWorkspace(t, map[string]string{config.ProjectFile: "# mine"})
	if _, err := Init(open(t, workspace)); err == nil || readPolicy(t, workspace) != "# mine" {
		t.Errorf("got %v, and the policy is %q", err, readPolicy(t, workspace))
	}
}

func TestMirrorsAreOfferedWithoutTheirSecrets(t *testing.T) {
	mirror := []policy.Grant{{Key: policy.GrantNet, Value: "m.example"}}
	for _, c := range []struct {
		text     string
		grants   []policy.Grant
		isCopied bool
	}{
		{"https://m.example/a,https://m.example/b,direct", mirror, true},
		{"https://me:dummy@m.example/a", mirror, false},
		{"https://m.example/0123456789abcdef/a", mirror, false},
		{"https://m.example/a?token=dummy", mirror, false},
		{"http://localhost:3141/a", []policy.Grant{{Key: policy.GrantHostPort, Value: "3141"}}, true},
		{"http://169.254.1.1/a", nil, false},
		{"off", nil, false},
	} {
		var in inspector
		in.addMirrors(mirrorSetting{variable: "MIRROR", text: c.text})
		if !slices.Equal(in.Mirrors, c.grants) || (len(in.mirrorVariables) == 1) != c.isCopied {
			t.Errorf("%s: got %+v", c.text, in.Findings)
		}
	}
}

func TestAmendTrustsOnlyWhatWasTrusted(t *testing.T) {
	const mine = "# mine\n[env]\npass = 'A'\n"
	const added = "[fs]\nread = [\"/data\"]\n"
	for name, c := range map[string]struct {
		files                 map[string]string
		wasTrusted, isTrusted bool
		want                  string
	}{
		"new":       {nil, false, true, added},
		"trusted":   {map[string]string{config.ProjectFile: mine}, true, true, mine + "\n" + added},
		"untrusted": {map[string]string{config.ProjectFile: mine}, false, false, mine + "\n" + added},
	} {
		workspace := newWorkspace(t, c.files)
		if c.wasTrusted {
			_, _, err := open(t, workspace).Trust(workspace, workspace)
			check(t, err)
		}
		grants := []policy.Grant{{Key: policy.GrantRead, Value: "/data"}}
		_, reported, err := Amend(open(t, workspace).Host, workspace, grants)
		check(t, err)

		later := open(t, workspace)
		chain, err := later.ReadProjectChain(workspace)
		check(t, err)
		isTrusted, err := later.IsTrusted(workspace, chain)
		check(t, err)
		if text := readPolicy(t, workspace); text != c.want || isTrusted != c.isTrusted || reported != isTrusted {
			t.Errorf("%s: trusted is %t, reported as %t, for %q", name, isTrusted, reported, text)
		}
	}
}

func TestAmendDoesNotWriteThroughASymlink(t *testing.T) {
	workspace := newWorkspace(t, map[string]string{"other.toml": ""})
	check(t, os.Symlink("other.toml", filepath.Join(workspace, config.ProjectFile)))
	_, _, err := Amend(open(t, workspace).Host, workspace, []policy.Grant{{Key: policy.GrantRead, Value: "/data"}})
	if err == nil || readPolicy(t, workspace) != "" {
		t.Errorf("got %v, and the policy is %q", err, readPolicy(t, workspace))
	}
}
