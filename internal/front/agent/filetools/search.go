package filetools

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
)

// checkWalk checks a tool that walks the directory dir. Its glob patterns must not lead out of dir,
// and a search must not read a hidden file in it.
func (c *checker) checkWalk(dir string) error {
	filters, err := c.filters()
	if err != nil {
		return err
	}
	for _, filter := range filters {
		if err := c.checkPattern(dir, filter); err != nil {
			return err
		}
	}
	if c.kind == List {
		return nil
	}
	hidden := c.hiddenPathsIn(dir, filters)
	if len(hidden) == 0 {
		return nil
	}
	// The tool has one argument for a filter, so it can be made to skip the hidden files only if that is still free.
	// An earlier spelling of the same directory may have put this very exclusion there.
	argument, exclusion := c.Agent.Tools.Excludes.Value, c.exclusionGlob(dir, hidden)
	isArgumentFree := len(filters) == 0 || slices.Equal(filters, []string{exclusion})
	if argument == "" || exclusion == "" || !isArgumentFree {
		return refusal(fmt.Sprintf("%s would search %s, which is hidden; "+
			"search a folder beside it, only files such as *.go, or with the shell",
			c.Tool, notes.Path(hidden[0], c.view.View)))
	}
	c.Input.SetText(argument, exclusion)
	c.verdict.IsRewritten = true
	return nil
}

// filters returns the glob patterns by which the call selects files.
func (c *checker) filters() (filters []string, err error) {
	names := c.Agent.Fields.Filters.Values()
	if c.kind == List {
		names = append(names, "pattern") // For a search, this argument is the text to look for.
	}
	for _, name := range names {
		texts, _, err := c.Input.texts(name)
		if err != nil {
			return nil, err
		}
		filters = append(filters, texts...)
	}
	return filters, nil
}

// hiddenPathsIn lists the host's files beneath dir that commands cannot read, and that the filters may select.
func (c *checker) hiddenPathsIn(dir string, filters []string) (hidden []string) {
	if c.view.isInSession(dir) {
		return nil
	}
	for _, rule := range c.view.Rules {
		isHidden := !rule.Access.ShowsHost() && !hidesNothing(rule)
		if !isHidden || !hostfs.Within(rule.Path, dir) || !hostfs.Exists(rule.Path) {
			continue
		}
		selects := func(filter string) bool { return maySelect(filter, rule, dir) }
		if len(filters) == 0 || slices.ContainsFunc(filters, selects) {
			hidden = append(hidden, rule.Path)
		}
	}
	return hidden
}

// checkPattern checks the directory in which a glob pattern starts, and refuses a pattern that may leave dir.
func (c *checker) checkPattern(dir, pattern string) error {
	prefix, mayEscape := splitPattern(pattern)
	if prefix == "" && !mayEscape {
		return nil
	}
	if strings.HasPrefix(prefix, "~/") {
		prefix = c.Home + prefix[1:]
	}
	start := hostfs.Absolute(dir, prefix)
	hostPath, err := c.hostPath(start)
	if err != nil {
		return err
	}
	// A pattern is not rewritten, so it cannot be redirected to the session.
	needsRedirect := hostPath != hostfs.RealPath(start)
	// Only dir is checked for hidden files.
	searchesElsewhere := c.kind == Search && !hostfs.Within(hostPath, dir)
	if mayEscape || needsRedirect || searchesElsewhere {
		return refusal(fmt.Sprintf("the pattern %q may lead out of the folder; give %s the folder as its path",
			pattern, c.Tool))
	}
	return nil
}

// splitPattern returns the directories of a glob pattern that come before its first special character.
// mayEscape is set if the rest can lead out of them: by "..", or by an alternative in braces that is absolute.
func splitPattern(pattern string) (prefix string, mayEscape bool) {
	special := strings.IndexAny(pattern, `*?[{(\`)
	if special < 0 {
		special = len(pattern)
	}
	prefix = pattern[:strings.LastIndexByte(pattern[:special], '/')+1]
	for _, escape := range []string{"..", "{/", ",/", "{~", ",~"} {
		if strings.Contains(pattern[special:], escape) {
			return prefix, true
		}
	}
	return prefix, false
}

// maySelect reports whether a search in dir with this filter may read a hidden path. Tools differ in their glob
// syntax, so it is false only for a filter that selects files by endings, such as *.go, which the path does not have.
func maySelect(filter string, hidden policy.Rule, dir string) bool {
	endings, isUnderstood := endingsOf(filter)
	if hidden.IsDir || !isUnderstood {
		return true
	}
	// A filter that matches a directory selects everything in it, so each name in the path counts.
	path := strings.ToLower(strings.TrimPrefix(hidden.Path, dir)) + "/"
	return slices.ContainsFunc(endings, func(ending string) bool {
		return !isPlainName(ending) || strings.Contains(path, strings.ToLower(ending)+"/")
	})
}

// endingsOf returns what follows a filter's last *, or all of a plain name. For *.{c,h} it returns .c and .h.
func endingsOf(filter string) (endings []string, isUnderstood bool) {
	star := strings.LastIndexByte(filter, '*')
	if star < 0 {
		return []string{filter}, isPlainName(filter) && strings.Trim(filter, ".") != ""
	}
	// Before the star, these characters negate the filter, or make several filters of it.
	if strings.ContainsAny(filter[:star], "!{,\\ \t\n") {
		return nil, false
	}
	ending := filter[star+1:]
	stem, choices, hasChoices := strings.Cut(ending, "{")
	choices, isClosed := strings.CutSuffix(choices, "}")
	if !hasChoices || !isClosed {
		return []string{ending}, true
	}
	if strings.Contains(stem, ",") {
		return nil, false
	}
	for choice := range strings.SplitSeq(choices, ",") {
		endings = append(endings, stem+choice)
	}
	return endings, true
}

// plainCharacters are special in no tool's glob syntax.
const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:"

// isPlainName reports whether name is short, and has only plainCharacters.
func isPlainName(name string) bool {
	return name != "" && len(name) < 100 && strings.Trim(name, plainCharacters) == ""
}

// exclusionGlob returns a glob with which ripgrep, in searching dir, skips every file that is named like one of paths.
// It returns "" if that would skip everything.
//
// It goes by names, because ripgrep matches a glob that has a slash against a path that depends on where it is run.
func (c *checker) exclusionGlob(dir string, paths []string) string {
	var patterns []string
	for _, path := range paths {
		pattern := patternFor(c.nameToSkip(dir, path))
		if pattern == "*" {
			return ""
		}
		patterns = append(patterns, pattern)
	}
	slices.Sort(patterns)
	return "!{" + strings.Join(slices.Compact(patterns), ",") + "}"
}

// nameToSkip returns the name by which a search of dir can leave path out. For a file in a git directory that is .git,
// since a project's own files and directories may be named config too.
func (c *checker) nameToSkip(dir, path string) string {
	for _, above := range hostfs.Upward(path) {
		// ripgrep matches no glob against the directory that it searches, nor against its working directory.
		if hostfs.Within(dir, above) || hostfs.Within(hostfs.RealPath(c.Dir), above) {
			break
		}
		if filepath.Base(above) == gitrepo.DotGit {
			return gitrepo.DotGit
		}
	}
	return filepath.Base(path)
}

// patternFor returns a glob that matches name. It has a * for each run of characters that are not plain.
func patternFor(name string) string {
	var pattern []byte
	for _, char := range []byte(name) {
		if strings.IndexByte(plainCharacters, char) >= 0 {
			pattern = append(pattern, char)
		} else if !bytes.HasSuffix(pattern, []byte("*")) {
			pattern = append(pattern, '*')
		}
	}
	return string(pattern)
}
