// Package sbpl parses and evaluates the profile language of macOS's Seatbelt, so that tests on Linux can ask what a
// profile allows. It follows what is documented or reported of the language, including the surprises that a profile
// must work around. It is a model, and proves nothing about macOS itself. Start at Parse and Judge.
package sbpl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A form is an S-expression: a word, a string or a list.
type form struct {
	text             string
	isString, isList bool
	items            []form
}

// head returns the first word of a list, or "".
func (f form) head() string {
	if len(f.items) == 0 {
		return ""
	}
	return f.items[0].text
}

// read parses forms up to a closing parenthesis or the end of text, and returns the text from there on.
func read(text string) (forms []form, rest string, err error) {
	// The model rejects longer strings and rules, as Seatbelt may.
	const longestString, longestRule = 1025, 64 << 10
	for {
		text = strings.TrimLeft(text, " \t\n")
		switch {
		case text == "" || text[0] == ')':
			return forms, text, nil
		case text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '(':
			items, rest, err := read(text[1:])
			if err != nil || rest == "" || len(text)-len(rest) > longestRule {
				return nil, "", errors.Join(err, errors.New("a list is not closed, or too long"))
			}
			forms, text = append(forms, form{isList: true, items: items}), rest[1:]
		case text[0] == '"':
			content, rest, isClosed := strings.Cut(text[1:], `"`)
			// Versions of macOS read backslashes and control characters differently, so a profile must have none.
			isAmbiguous := strings.ContainsFunc(content, func(r rune) bool { return r < ' ' || r == '\\' })
			if !isClosed || len(content) > longestString || isAmbiguous {
				return nil, "", fmt.Errorf("systems differ on the string %.50q", content)
			}
			forms, text = append(forms, form{text: content, isString: true}), rest
		default:
			end := strings.IndexAny(text+" ", " \t\n();\"")
			forms, text = append(forms, form{text: text[:end]}), text[end:]
		}
	}
}

// operations are the names that a rule may use. Seatbelt rejects a profile with a name that it does not know.
var operations = strings.Fields(`default
	file-read* file-read-data file-read-metadata file-write* file-write-create file-write-data file-write-unlink
	file-ioctl file-map-executable process-exec process-fork process-info* process-info-pidinfo signal
	nvram* iokit-get-properties pseudo-tty ipc-posix-sem ipc-posix-shm ipc-sysv-sem
	system-socket system-fcntl sysctl-read sysctl-write mach-lookup lsopen appleevent-send
	network-bind network-inbound network-outbound`)

// A rule allows or denies some operations: always, or if one of its filters matches.
type rule struct {
	allows     bool
	operations []string
	filters    []filter
	message    string
}

// A Profile is a parsed profile that Seatbelt would accept.
type Profile struct{ rules []rule }

// Parse parses a profile. Each parameter is NAME=VALUE, as for the -D flag of sandbox-exec.
func Parse(text string, parameters []string) (*Profile, error) {
	forms, rest, err := read(text)
	isVersion1 := len(forms) > 0 && forms[0].head() == "version" && forms[0].items[1].text == "1"
	if err != nil || rest != "" || !isVersion1 {
		return nil, errors.Join(err, errors.New("it is no profile of version 1"))
	}
	c, p := compiler{}, new(Profile)
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		c[name] = value
	}
	for _, f := range forms[1:] {
		r := rule{allows: f.head() == "allow"}
		if !r.allows && f.head() != "deny" {
			return nil, fmt.Errorf("unbound variable: %s", f.head())
		}
		for _, item := range f.items[1:] {
			switch {
			case !item.isList && !slices.Contains(operations, item.text):
				return nil, fmt.Errorf("unbound variable: %s", item.text)
			case !item.isList:
				r.operations = append(r.operations, item.text)
			case item.head() == "with":
				r.message = item.items[len(item.items)-1].text
			default:
				compiled, err := c.filter(item)
				if err != nil {
					return nil, err
				}
				r.filters = append(r.filters, compiled)
			}
		}
		p.rules = append(p.rules, r)
	}
	return p, nil
}
