//go:build !faults

package spawn

// injectFault does nothing, except in the build with which a test makes each step fail in turn.
func injectFault(*Step, *op) {}
