// Package packaging holds the files that are installed beside the binary.
package packaging

import _ "embed" // for the profile

// AppArmor is the profile for a binary in /usr/bin, where the packages put it.
//
//go:embed apparmor/cordon
var AppArmor string
