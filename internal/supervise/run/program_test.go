package run

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func TestProgramsAreSearchedAsByExecvp(t *testing.T) {
	withPath := policy.NewView(&policy.Spec{Env: []policy.Variable{{Name: "PATH", Value: "/a::b"}}})
	withoutPath := policy.NewView(&policy.Spec{})
	for _, c := range []struct {
		view *policy.View
		name string
		want []string
	}{
		{withPath, "ls", []string{"/a/ls", "./ls", "b/ls"}},
		{withPath, "bin/ls", []string{"bin/ls"}},
		{withPath, "", []string{""}},
		{withoutPath, "ls", []string{"/usr/local/bin/ls", "/usr/bin/ls", "/bin/ls"}},
	} {
		if got := searchPaths(c.view, c.name); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAHiddenProgramIsPassedOver(t *testing.T) {
	home := hostfs.RealPath(t.TempDir())
	err := errors.Join(
		os.Mkdir(home+"/bin", 0o700),
		os.WriteFile(home+"/bin/both", nil, 0o600),
		os.WriteFile(home+"/both", nil, 0o600),
		os.WriteFile(home+"/hidden", nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	view := policy.NewView(&policy.Spec{
		Home: home, Dir: home,
		Rules: []policy.Rule{{Path: "/", IsDir: true}, {Path: home + "/bin", Access: policy.ReadOnly, IsDir: true}},
		Env:   []policy.Variable{{Name: "PATH", Value: home + ":" + home + "/bin"}},
	})
	for name, want := range map[string]string{"both": home + "/bin/both", "hidden": home + "/hidden", "bin": ""} {
		if got, isVisible := lookUp(view, name); got != want || isVisible != (name == "both") {
			t.Errorf("%s: got %q, %t; want %q", name, got, isVisible, want)
		}
	}

	code, err := explainExec(view, "hidden", unix.ENOENT)
	if code != ExitNotFound || !strings.HasPrefix(err.Error(), "hidden: command not found") {
		t.Errorf("got %d, %v", code, err)
	}
	code, err = explainExec(view, "both", unix.EACCES)
	if code != ExitNotExecutable || !errors.Is(err, unix.EACCES) {
		t.Errorf("got %d, %v", code, err)
	}
}
