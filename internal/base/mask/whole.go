package mask

import (
	"slices"
	"strings"

	"cordon/internal/base/secret"
	"cordon/policies"
)

const (
	pemStart = "-----BEGIN "
	pemEnd   = "-----END "
	// zipStart begins a Keynote presentation, whose name ends in .key.
	zipStart = "PK\x03\x04"
)

// mayHoldKey is true unless text is plainly something else, since a key may be any bytes at all.
// isPartial says that the file may go on after text.
func mayHoldKey(text string, isPartial bool) bool {
	if strings.HasPrefix(text, zipStart) {
		return false
	}
	if isPartial || strings.Contains(text, "PRIVATE KEY") {
		return true
	}
	content := &policies.SecretFiles.Content
	blocks := strings.Split(text, pemStart)[1:]
	if len(blocks) == 0 {
		startsText := func(start policies.Entry) bool { return strings.HasPrefix(text, start.Value) }
		return !slices.ContainsFunc(content.PublicStarts, startsText)
	}
	return slices.ContainsFunc(blocks, func(block string) bool {
		label, _, _ := strings.Cut(block, "-----")
		return !content.PublicLabels.Contains(label)
	})
}

// holdsAccount looks for a field with a secret. It does not parse the JSON, which may be cut short or broken.
func holdsAccount(text string) bool {
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "\x00") {
		return true
	}
	pieces := strings.Split(text, `"`)
	for i := 0; i+2 < len(pieces); i++ {
		if strings.TrimSpace(pieces[i+1]) != ":" {
			continue
		}
		name := bareName(pieces[i])
		endsName := func(field policies.Entry) bool { return strings.HasSuffix(name, field.Value) }
		isSecretField := slices.ContainsFunc(policies.SecretFiles.Content.AccountFields, endsName)
		if isSecretField && !secret.IsHarmless(name, pieces[i+2]) {
			return true
		}
	}
	return false
}

// bareName makes private_key, private-key and privateKey the same.
func bareName(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}
