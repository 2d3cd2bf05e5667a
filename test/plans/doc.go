// Package plans compares what cordon would do in each tier with the golden files in testdata: the system calls that
// `cordon explain --steps` lists for the full and reduced tiers, and the profile for the seatbelt tier. A change that
// adds, drops, alters or reorders a call therefore shows in the diff of its commit.
//
// After a change that is meant to alter a plan, run this and read the diff:
//
//	go test ./test/plans -update
package plans
