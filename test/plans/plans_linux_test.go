package plans

import (
	"flag"
	"os"
	"runtime"
	"slices"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"github.com/rogpeppe/go-internal/diff"

	"cordon/test/rootfs"
	"cordon/test/world"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) { os.Exit(rootfs.Main(m)) }

const homeDir, projectDir = rootfs.Home, rootfs.Project

// A scenario is one situation to plan for. Each tier has a golden file of its name.
type scenario struct {
	name  string
	flags []string
	// files are added to the made-up root.
	files rootfs.Files
	// tracked is a path in the project that is added to git's index.
	tracked string
	asRoot  bool
	// tiers are the tiers that can run it. None means all.
	tiers []string
}

var gitProject = rootfs.Files{
	homeDir + "/.gitconfig":                 "[user]\n\tname = A User\n[credential]\n\thelper = store\n",
	projectDir + "/.git/HEAD":               "ref: refs/heads/main\n",
	projectDir + "/.git/config":             "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
	projectDir + "/.git/hooks/pre-commit":   "#!/bin/sh\n",
	projectDir + "/.git/info/exclude":       "",
	projectDir + "/.git/objects/":           "",
	projectDir + "/.git/refs/heads/":        "",
	projectDir + "/.env":                    "TOKEN=" + world.Secret + "\n",
	projectDir + "/.mcp.json":               "{}\n",
	projectDir + "/.vscode/tasks.json":      "{}\n",
	projectDir + "/.vscode/extensions.json": "{}\n",
}

var toolchains = rootfs.Files{
	homeDir + "/.cache/go-build/README":     "",
	homeDir + "/.cargo/bin/cargo":           "#!/bin/sh\n",
	homeDir + "/.cargo/credentials.toml":    world.Secret,
	homeDir + "/.cargo/registry/cache/":     "",
	homeDir + "/.npm/_cacache/":             "",
	homeDir + "/go/pkg/mod/cache/download/": "",
}

// secrets has a file to mask, a key to close, a nested repository and a directory for --hide.
var secrets = rootfs.Files{
	projectDir + "/.git/HEAD":              "ref: refs/heads/main\n",
	projectDir + "/.git/config":            "[http]\n\textraHeader = Authorization: " + world.Secret + "\n",
	projectDir + "/.git/info/exclude":      "",
	projectDir + "/.git/objects/":          "",
	projectDir + "/.git/refs/heads/":       "",
	projectDir + "/apps/web/.env":          "PORT=3000\nTOKEN=" + world.Secret + "\n",
	projectDir + "/deploy/id_ed25519":      world.Secret,
	projectDir + "/libs/inner/.git/HEAD":   "ref: refs/heads/main\n",
	projectDir + "/libs/inner/.git/config": "[core]\n\tbare = false\n",
	projectDir + "/libs/inner/.git/hooks/": "",
	projectDir + "/private/notes":          world.Secret,
}

var gitScenario = scenario{name: "git", files: gitProject}

var scenarios = []scenario{
	{name: "default"},
	{name: "root", asRoot: true, tiers: []string{"full", "reduced"}},
	{name: "strict", flags: []string{"--policy", "strict"}},
	{name: "readonly", flags: []string{"--policy", "readonly"}},
	{name: "ephemeral", flags: []string{"--ephemeral"}},
	{name: "net", flags: []string{"--net", "example.com", "--host-port", "5432", "--publish", "8080"}},
	{name: "review", flags: []string{"--review"}, files: gitProject, tiers: []string{"full"}},
	{name: "limits", flags: []string{
		"--timeout", "1m", "--memory", "512m", "--pids", "100", "--cpus", "1", "--cpu-time", "30s", "--disk", "1g",
		"--open-files", "256",
	}},
	{
		name:  "grants",
		flags: []string{"--read", "~/data", "--write", "~/out", "--hide", "~/data/private"},
		files: rootfs.Files{homeDir + "/data/private/": "", homeDir + "/data/public/": "", homeDir + "/out/": ""},
	},
	{name: "toolchains", files: toolchains},
	gitScenario,
	{
		name: "secrets", flags: []string{"--hide", "private"}, files: secrets, tracked: "private",
		tiers: []string{"full", "seatbelt"},
	},
}

// The rights in a Landlock rule depend on the kernel's Landlock ABI. Every scenario is planned by a build that uses
// no ABI past oldABI, so that any kernel from Linux 6.7 on gives the same plan.
const oldABI = 4

func TestLinuxPlans(t *testing.T) {
	for _, tier := range []string{"full", "reduced"} {
		for _, s := range scenarios {
			if !s.runsIn(tier) {
				continue
			}
			t.Run(tier+"/"+s.name, func(t *testing.T) {
				needLandlock(t, oldABI)
				plan := s.explain(world.Own(t), world.CordonWithLandlock4(), "--steps", "--tier", tier)
				compare(t, tier+"/"+s.name+".txt", plan)
			})
		}
	}
}

// newABI is the last ABI that added a right which cordon uses.
const newABI = 9

func TestLinuxPlansWithAllOfLandlock(t *testing.T) {
	for _, tier := range []string{"full", "reduced"} {
		t.Run(tier, func(t *testing.T) {
			needLandlock(t, newABI)
			w := world.Own(t)
			plan := gitScenario.explain(w, w.Command("cordon").Path, "--steps", "--tier", tier)
			compare(t, tier+"/git-newest-landlock.txt", plan)
		})
	}
}

func TestSeatbeltProfiles(t *testing.T) {
	for _, s := range scenarios {
		if !s.runsIn("seatbelt") {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			w := world.Seatbelt(t)
			compare(t, "seatbelt/"+s.name+".txt", s.explain(w, w.Command("cordon").Path, "--seatbelt"))
		})
	}
}

func (s scenario) runsIn(tier string) bool {
	return s.tiers == nil || slices.Contains(s.tiers, tier)
}

// explain returns what `cordon explain` prints for the scenario, less what differs between hosts or runs.
func (s scenario) explain(w *world.World, binary string, flags ...string) string {
	w.T.Helper()
	if slices.Contains(s.flags, "--cpus") && runtime.NumCPU() == 1 {
		w.T.Skip("with a single CPU, cordon has no affinity to set")
	}
	root := rootfs.New(w, binary)
	root.OwnNetwork = true
	if s.asRoot {
		root.UID = 0
	}
	root.Add(rootfs.Files{"/opt/": "", "/usr/bin/": "", "/usr/lib/": "", homeDir + "/.ssh/id_ed25519": world.Secret})
	root.Add(s.files)
	if s.tracked != "" {
		w.Need("git")
		w.Finish(w.Command("git", "-C", root.Path(projectDir), "add", s.tracked)).Works()
	}
	w.Link(root.Path("/bin"), "usr/bin")
	w.Link(root.Path("/lib"), "usr/lib")
	// Root owns this file, so its mode does not keep a command of root's out. cordon must hide it.
	w.Check(os.Chmod(w.Write(root.Path("/etc/sudoers"), ""), 0o440))

	outcome := root.Cordon(slices.Concat([]string{"explain"}, flags, s.flags)...)
	return normalize(outcome.Exits(0).Stdout)
}

func needLandlock(t *testing.T, abi int) {
	t.Helper()
	if version, err := ll.LandlockGetABIVersion(); err != nil || version < abi {
		t.Skipf("this plan is for Landlock ABI %d or later", abi)
	}
}

// compare fails the test unless the golden file holds got. With -update it writes the file instead.
func compare(t *testing.T, name, got string) {
	t.Helper()
	path := "testdata/" + name
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if changes := diff.Diff(path, want, "now", []byte(got)); changes != nil {
		t.Errorf("the plan has changed; if that is intended, run go test ./test/plans -update\n%s", changes)
	}
}
