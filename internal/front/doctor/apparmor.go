package doctor

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"cordon/internal/base/shell"
	"cordon/packaging"
)

// AppArmorProfile returns the packaged profile, changed to apply to the one file at binary.
// The path must hold no symlinks.
func AppArmorProfile(binary string) string {
	const shipped = "profile cordon /usr/bin/cordon "
	header := "profile " + profileName(binary) + ` "` + literalPattern(binary) + `" `
	return strings.Replace(packaging.AppArmor, shipped, header, 1)
}

// profileName depends on the binary's path, so that one user's profile does not replace another's.
func profileName(binary string) string {
	sum := sha256.Sum256([]byte(binary))
	return fmt.Sprintf("cordon-%x", sum[:4])
}

// literalPattern escapes each byte that AppArmor could read as a glob, a variable or the end of the string.
func literalPattern(path string) string {
	var pattern strings.Builder
	for _, b := range []byte(path) {
		isAlphanumeric := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
		if isAlphanumeric || strings.IndexByte("/._- ", b) >= 0 {
			pattern.WriteByte(b)
		} else {
			fmt.Fprintf(&pattern, `\x%02x`, b)
		}
	}
	return pattern.String()
}

// installProfile returns the shell command that installs and loads the profile.
func installProfile(binary string) string {
	file := "/etc/apparmor.d/" + profileName(binary)
	return shell.Quote(binary) + " doctor --apparmor-profile | sudo tee " + file +
		" > /dev/null && sudo apparmor_parser -r " + file
}
