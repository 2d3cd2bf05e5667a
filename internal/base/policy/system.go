package policy

// MacOSFile is the built-in file for macOS.
const MacOSFile = "data/macos"

// OnMac reports whether the seatbelt tier is the only one.
func OnMac() bool { return ThisSystem == MacOS }
