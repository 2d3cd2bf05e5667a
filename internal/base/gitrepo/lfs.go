package gitrepo

import (
	"slices"
	"strings"
	"unicode"
)

// IsLFSHook reports whether text is the hook of that name which git-lfs installs. Its versions differ only in the
// message for a missing git-lfs, so any message counts that the shell takes for plain text.
func IsLFSHook(name, text string) bool {
	if !slices.Contains([]string{"pre-push", "post-checkout", "post-commit", "post-merge"}, name) {
		return false
	}
	const start = "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { "
	report, hasStart := strings.CutPrefix(text, start)
	report, hasEnd := strings.CutSuffix(report, `"; exit 2; }`+"\ngit lfs "+name+` "$@"`+"\n")
	message, isPrinted := strings.CutPrefix(report, `echo >&2 "`)
	if !isPrinted {
		message, isPrinted = strings.CutPrefix(report, `printf >&2 "\n%s\n\n" "`)
	}
	isSpecial := func(r rune) bool {
		return r > unicode.MaxASCII || unicode.IsControl(r) || strings.ContainsRune("\"$`\\", r)
	}
	return hasStart && hasEnd && isPrinted && !strings.ContainsFunc(strings.ReplaceAll(message, `\n`, " "), isSpecial)
}

// IsLFSFilter reports whether the entry is one of those that git lfs install writes.
func (e Entry) IsLFSFilter() bool {
	if e.Section != "filter" || e.Subsection != "lfs" {
		return false
	}
	switch e.Name + "=" + e.Value {
	case "clean=git-lfs clean -- %f", "smudge=git-lfs smudge -- %f", "smudge=git-lfs smudge --skip -- %f",
		"process=git-lfs filter-process", "process=git-lfs filter-process --skip", "required=true":
		return true
	}
	return false
}
