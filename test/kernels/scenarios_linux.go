package main

import "cordon/test/kernels/plan"

// A suite picks tests of one package. Each entry is a test's name, or a pattern
// of file names, which stands for the tests in those files.
type suite struct {
	folder     string
	pick, omit []string
}

var (
	machine     = suite{folder: "test/kernels/machine", pick: []string{"*_test.go"}}
	containment = suite{folder: "test", pick: []string{
		"reading_test.go", "writing_test.go", "host_services_test.go", "kernel_interfaces_test.go", "lifetime_test.go", "reduced_test.go", "guard_test.go",
		"TestTheTableIsTrue",
		// Each architecture has its own handler, in assembly.
		"TestEachSignalArrivesOnce", "TestRareSignalsAreRelayed", "TestBlockedSignalsAreRelayed", "TestAFloodOfSignalsHidesNone",
	}}
	// brief leaves out the tests that start cordon by the hundred, which takes minutes under emulation.
	brief = suite{folder: "test", pick: containment.pick, omit: []string{
		"TestSecretsCannotBeRead", "TestHostFilesCannotBeChanged", "TestTokensInGitConfig", "TestNoSpellingPlantsAHook",
	}}
	// sample has a test or two of each wall, in the time that CI can spare.
	sample = suite{folder: "test", pick: []string{
		"TestNewFilesStayInside", "TestHostServicesAreOutOfReach", "TestHostProcessesCannotBeTouched",
	}}
	cgroups  = suite{folder: "test/limits", pick: []string{"cgroup_test.go"}}
	runaways = suite{folder: "test/limits", pick: []string{"*_test.go"}, omit: []string{"TestRuntimesThatReserveMuch", "TestOvershoot"}}
)

// A kernel is the newest cloud kernel in some of Debian's suites.
type kernel struct {
	arch   string
	suites []string
}

var (
	oldest    = kernel{"amd64", []string{"bookworm"}}
	oldestArm = kernel{"arm64", []string{"bookworm"}}
	newest    = kernel{"amd64", []string{"trixie-backports", "sid"}}
)

type scenario struct {
	name   string
	kernel kernel
	setup  plan.Setup
	suites []suite
}

var scenarios = []scenario{
	{"6.1", oldest, plan.Setup{}, []suite{machine, containment, runaways}},
	{"6.1-cgroup", oldest, plan.Setup{DelegatedCgroup: true}, []suite{machine, sample, cgroups}}, // CI runs this one
	{"newest", newest, plan.Setup{}, []suite{machine, containment}},
	{"newest-cgroup", newest, plan.Setup{DelegatedCgroup: true}, []suite{machine, brief, runaways}},
	{"6.1-no-userns", oldest, plan.Setup{NoUserNamespaces: true}, []suite{machine, containment, runaways}},
	{"newest-docker", newest, plan.Setup{DockerFilter: true}, []suite{machine, containment, runaways}},
	{"no-landlock", oldest, plan.Setup{NoLandlock: true}, []suite{machine}},
	{"arm64", oldestArm, plan.Setup{}, []suite{machine, brief, runaways}},
}

// The guest's root is these packages of rootSuite, and what they depend on.
const rootSuite = "bookworm"

var rootPackages = []string{
	"base-files", "base-passwd", "bash", "bsdutils", "coreutils", "dash", "diffutils", "findutils", "git", "grep", "gzip",
	"kmod", "libc-bin", "mawk", "mount", "ncurses-base", "netbase", "procps", "python3", "sed", "tar", "util-linux",
}
