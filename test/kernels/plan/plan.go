// Package plan has what the host and a guest's init must agree on: the instructions that the host writes to the guest's
// disk, and the lines that the guest prints.
package plan

import "time"

// These are paths in the guest.
const (
	Dir  = "/opt/cordon-test"
	File = Dir + "/plan.json"
	Init = Dir + "/init"
	Bin  = Dir + "/bin"
)

// The guest prints these on its console.
const (
	// Booted precedes the kernel's release and its Landlock ABI.
	Booted = "guest: Linux "
	Passed = "guest: every suite passed"
	Failed = "guest: failed: "
)

// Setup says how a guest differs from a plain machine.
type Setup struct {
	DelegatedCgroup  bool
	NoUserNamespaces bool
	DockerFilter     bool
	NoLandlock       bool
}

// A Suite is a test binary, and the pattern for its -test.run.
type Suite struct{ Program, Run string }

// A Plan tells a guest how to set itself up, and which tests to run.
type Plan struct {
	Setup
	Suites []Suite
	// Timeout bounds each suite.
	Timeout time.Duration
}
