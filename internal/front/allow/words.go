package allow

import (
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/config"
)

// Meant returns advice for a person who has typed a word where "cordon allow" takes a flag.
func Meant(word string) string {
	isFlag := word == "list" || word == "remove"
	for _, flag := range config.GrantingFlags() {
		isFlag = isFlag || word == flag.Name
	}
	_, portErr := policy.ParsePort(word)
	_, hostErr := policy.ParseHostRule(word, policy.Origin{})
	quoted := shell.Quote(word)
	switch {
	case isFlag:
		return "write --" + word
	case portErr == nil:
		return "for a server on this machine write --host-port " + quoted + ", and for the command's own --publish " +
			quoted
	case strings.Contains(word, ".") && hostErr == nil && !hostfs.Exists(word):
		return "write --net " + quoted
	case strings.Contains(word, "/") && hostfs.Exists(word):
		return "write --read " + quoted + " or --write " + quoted
	}
	return "put --net before a host, --read or --write before a path, and each flag before one value; " +
		"a program named allow runs with: cordon -- allow"
}
