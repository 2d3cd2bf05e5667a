package event

import (
	"fmt"
	"strings"
)

// ListKeys names the first few hidden keys of a masked file, and counts the rest.
func ListKeys(keys []string) string {
	const maxListed, maxLength = 4, 80
	count := len(keys)
	if count > maxListed {
		count = maxListed - 1
	}
	shown := make([]string, count)
	for i := range shown {
		shown[i] = keys[i][:min(len(keys[i]), maxLength)]
	}
	text := strings.Join(shown, ", ")
	if count < len(keys) {
		text += fmt.Sprintf(" and %d more", len(keys)-count)
	}
	return text
}
