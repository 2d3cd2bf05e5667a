//go:build !darwin && !macsim

package filetools

// checkOtherCases has nothing to do on Linux, where names that differ in case are different files.
func (*view) checkOtherCases(string, bool) error { return nil }
