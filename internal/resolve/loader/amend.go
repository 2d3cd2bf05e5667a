package loader

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// Amend adds grants to the policy file of workspace, and keeps all else in it.
// It trusts the result only if the grants are all that is new: a command may
// have written the rest.
func Amend(request Request, workspace string, grants []policy.Grant) (name string, trusted bool, err error) {
	// The workspace is not looked for again: the command may have planted a nearer one.
	r, err := newResolver(request)
	if r == nil {
		return "", false, err
	}
	path := hostfs.Join(workspace, projectFile)
	name, mode := r.short(path), os.FileMode(0o644)
	files := chain{{document: newDocument(name), at: hostfs.Location{Path: path}}}
	switch node := r.Lstat(path); {
	case hostfs.IsMissing(node.Err):
		trusted = true
	case node.Target != "":
		return name, false, policy.Mistake(policy.Origin{}, name+" is a symlink", "add the rules by hand")
	default:
		if files, err = r.readChain(entry{value: path}, workspace, workspace); err != nil {
			return name, false, err
		}
		if trusted, err = r.trusts(workspace, files); err != nil {
			return name, false, err
		}
		mode = os.FileMode(node.Mode).Perm()
	}

	own := &files[len(files)-1]
	for _, g := range grants {
		value, _ := config.TOMLFor(g, &policy.View{Spec: policy.Spec{Workspace: workspace, Home: r.home}})
		if own.text, err = withValue(own.text, string(g.Key), value); err != nil {
			return name, false, policy.Mistake(policy.Origin{Source: name}, err.Error(), "add the rules by hand")
		}
	}
	if err := hostfs.ReplaceAs(path, []byte(own.text), mode); err != nil {
		return name, false, fmt.Errorf("cannot write %s: %w", name, err)
	}
	if trusted {
		err = r.storePin(workspace, files)
	}
	return name, trusted, err
}

// withValue adds a TOML string to a key. It tries each place where that could
// go, and takes the first after which the file means the same and that value more.
func withValue(text, key, value string) (string, error) {
	before, err := parse("", text)
	if err != nil {
		return "", err
	}
	table, name, _ := strings.Cut(key, ".")
	line := name + " = [" + value + "]"
	if policy.GrantKey(key).TakesOne() {
		line = name + " = " + value
	}
	alone, err := parse("", "["+table+"]\n"+line)
	if err != nil {
		return "", err
	}
	want := valuesOf(before)
	if policy.GrantKey(key).TakesOne() {
		want[key] = nil
	}
	if slices.Contains(want[key], alone.entries[key][0].value) {
		return text, nil
	}
	want[key] = append(want[key], alone.entries[key][0].value)
	slices.Sort(want[key])

	for _, candidate := range placements(text, table, name, line, value) {
		if after, err := parse("", candidate); err == nil && maps.EqualFunc(valuesOf(after), want, slices.Equal) {
			return candidate, nil
		}
	}
	return "", errors.New("cannot find where " + key + " belongs in this file")
}

func placements(text, table, name, line, value string) []string {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	var candidates []string
	// rewrite replaces one match of pattern at a time, given its first two groups.
	rewrite := func(pattern string, with func(first, second string) string) {
		for _, at := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, 100) {
			candidates = append(candidates, text[:at[0]]+with(text[at[2]:at[3]], text[at[4]:at[5]])+text[at[1]:])
		}
	}
	const scalar = `("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\d.]+)`
	assignment := `\b` + name + `["']?\s*=\s*`
	rewrite(`(`+assignment+`\[[ \t]*\r?\n)([ \t]*)`, func(open, indent string) string { return open + indent + value + "," + newline + indent })
	rewrite(`(`+assignment+`\[)([ \t]*\])`, func(open, _ string) string { return open + value + "]" })
	rewrite(`(`+assignment+`\[)()`, func(open, _ string) string { return open + value + ", " })
	rewrite(`(`+assignment+`)`+scalar, func(key, old string) string { return key + "[" + old + ", " + value + "]" })
	rewrite(`(`+assignment+`)`+scalar, func(key, _ string) string { return key + value })
	rewrite(`(\[\s*`+table+`\s*\])([^\r\n]*)`, func(header, rest string) string { return header + rest + newline + line })
	rewrite(`(?m)^([ \t]*`+table+`\.)()`, func(dotted, _ string) string { return dotted + line + newline + dotted })
	rewrite(`(\b`+table+`\s*=\s*\{)()`, func(open, _ string) string { return open + " " + line + "," })
	if text != "" {
		text = strings.TrimRight(text, "\r\n") + newline + newline
	}
	return append(candidates, text+"["+table+"]"+newline+line+newline)
}

func valuesOf(doc *document) map[string][]string {
	values := map[string][]string{}
	for key, entries := range doc.entries {
		for _, e := range entries {
			values[key] = append(values[key], e.value)
		}
		slices.Sort(values[key])
	}
	return values
}
