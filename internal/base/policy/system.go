package policy

// OnMac reports whether cordon was built for macOS, where the seatbelt tier is the only one.
func OnMac() bool { return ThisSystem == MacOS }
