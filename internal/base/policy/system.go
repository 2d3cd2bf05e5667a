package policy

import "runtime"

const MacOSFile = "data/macos"

// system is the one that cordon runs on. Tests link in the other, to run macOS's code on Linux.
var system = runtime.GOOS

// OnMac reports whether the seatbelt tier is the only one.
func OnMac() bool { return system == "darwin" }
