// Package plan is what the host tells a guest's first process.
package plan

import "time"

// Places in the guest.
const (
	Folder = "/opt/cordon-test"
	File   = Folder + "/plan.json"
	Init   = Folder + "/init"
	Bin    = Folder + "/bin"
)

// Lines on the console.
const (
	// Booted precedes the kernel's release and its Landlock ABI.
	Booted = "guest: Linux "
	Passed = "guest: every suite passed"
	Failed = "guest: failed: "
)

// Setup is how a guest differs from a plain machine.
type Setup struct {
	DelegatedCgroup  bool
	NoUserNamespaces bool
	DockerFilter     bool
	NoLandlock       bool
}

// A Suite is a test binary, and the pattern for its -test.run.
type Suite struct{ Program, Run string }

// A Plan is one boot's work.
type Plan struct {
	Setup
	Suites []Suite
	// Timeout bounds each suite.
	Timeout time.Duration
}
