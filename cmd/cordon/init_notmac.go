//go:build !darwin && !macsim

package main

// actAsInit is only for macOS. On Linux a sandbox's init is a fork of the supervisor, and cordon is not started anew.
func actAsInit([]string) bool { return false }
