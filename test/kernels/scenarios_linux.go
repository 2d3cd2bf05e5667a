package main

import "cordon/test/kernels/plan"

// A suite is some of the tests of the package in dir. Each entry of pick and omit is the name of a test, or a pattern
// of file names that stands for all tests in those files.
type suite struct {
	dir        string
	pick, omit []string
}

var (
	machine     = suite{dir: "test/kernels/machine", pick: []string{"*_test.go"}}
	containment = suite{dir: "test", pick: []string{
		"reading_test.go", "writing_test.go", "host_services_test.go", "kernel_interfaces_test.go", "lifetime_test.go",
		"reduced_test.go", "guard_test.go", "TestTheTableIsTrue",
		// The code that receives a signal differs between architectures.
		"TestEachSignalArrivesOnce", "TestRareSignalsAreRelayed", "TestBlockedSignalsAreRelayed",
		"TestAFloodOfSignalsHidesNone",
	}}
	// brief leaves out the tests that start cordon by the hundred, which takes minutes under emulation.
	brief = suite{dir: "test", pick: containment.pick, omit: []string{
		"TestSecretsCannotBeRead", "TestHostFilesCannotBeChanged", "TestTokensInGitConfig", "TestNoSpellingPlantsAHook",
	}}
	// sample has a few tests of files, sockets and processes, which is all that CI has time for.
	sample = suite{dir: "test", pick: []string{
		"TestNewFilesStayInside", "TestHostServicesAreOutOfReach", "TestHostProcessesCannotBeTouched",
	}}
	cgroups  = suite{dir: "test/limits", pick: []string{"cgroup_test.go"}}
	runaways = suite{
		dir: "test/limits", pick: []string{"*_test.go"}, omit: []string{"TestRuntimesThatReserveMuch", "TestOvershoot"},
	}
)

// A kernel stands for the newest cloud kernel that some of Debian's suites have for an architecture.
type kernel struct {
	arch   string
	suites []string
}

var (
	oldest    = kernel{"amd64", []string{"bookworm"}}
	oldestArm = kernel{"arm64", []string{"bookworm"}}
	newest    = kernel{"amd64", []string{"trixie-backports", "sid"}}
)

// A scenario is one boot: a kernel, a machine's set-up, and the tests to run there.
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

// The guest's root file system is rootPackages and their dependencies, from this suite of Debian's.
const rootSuite = "bookworm"

var rootPackages = []string{
	"base-files", "base-passwd", "bash", "bsdutils", "coreutils", "dash", "diffutils", "findutils",
	"git", "grep", "gzip", "kmod", "libc-bin", "mawk", "mount", "ncurses-base", "netbase", "procps", "python3", "sed",
	"tar", "util-linux",
}
