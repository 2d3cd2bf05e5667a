package doctor

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"cordon/internal/base/shell"
	"cordon/packaging"
)

// AppArmorProfile returns the shipped profile, attached to the binary at a real path and to nothing else.
func AppArmorProfile(binary string) string {
	const shipped = "profile cordon /usr/bin/cordon "
	return strings.Replace(packaging.AppArmor, shipped, "profile "+profileName(binary)+` "`+literalPattern(binary)+`" `, 1)
}

// profileName differs by path, or one user's profile would replace another's.
func profileName(binary string) string {
	sum := sha256.Sum256([]byte(binary))
	return fmt.Sprintf("cordon-%x", sum[:4])
}

// literalPattern spells out each byte that could be a glob, a variable or the end of the string.
func literalPattern(path string) string {
	var pattern strings.Builder
	for _, b := range []byte(path) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("/._- ", b) >= 0 {
			pattern.WriteByte(b)
		} else {
			fmt.Fprintf(&pattern, `\x%02x`, b)
		}
	}
	return pattern.String()
}

func installProfile(binary string) string {
	file := "/etc/apparmor.d/" + profileName(binary)
	return shell.Quote(binary) + " doctor --apparmor-profile | sudo tee " + file + " > /dev/null && sudo apparmor_parser -r " + file
}
