// Package seatbelt is the tier for macOS. The command runs under a deny-by-default Seatbelt profile, which sandbox-exec
// applies. There are no namespaces, no mounts and no seccomp, so the profile is the only wall.
//
// Start reading at makePlan in plan.go. That file is built on every system, so that cordon explain --seatbelt works on
// Linux too. What runs a command is in the files named *_mac.go.
package seatbelt
