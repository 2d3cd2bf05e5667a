//go:build !darwin && !macsim

package main

// actAsInit is only for macOS. On Linux init is a fork of the supervisor, and executes nothing.
func actAsInit([]string) bool { return false }
