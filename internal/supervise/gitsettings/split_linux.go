package gitsettings

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/held"
)

// A Cause says why a setting needs the user's consent.
type Cause uint8

// The causes, of which the highest is the one to tell the user of.
const (
	// Belongs is for a setting that makes no sense without another one that needs consent.
	Belongs Cause = iota + 1
	// Redirects is for one that would send the user's next push elsewhere.
	Redirects
	// Unknown is for one that is not known to be harmless.
	Unknown
)

// A Split is a change to a config, in two parts.
type Split struct {
	// ForHost has the harmless edits, and Held the others.
	ForHost gitrepo.Values
	Held    []held.Setting
	// Key is the held setting that best explains the others, and Cause is its cause.
	Key   string
	Cause Cause
	// Facts must be stored for the common git directory before the host gets its part.
	Facts []held.Fact
}

// A change is one that is being split.
type change struct {
	Judge
	path          string
	before, after gitrepo.Values
	// edits has the new values of the keys that differ, and are not held so far.
	edits  gitrepo.Values
	causes map[string]Cause
}

// Split divides the change from the host's text of the config at path to the wanted one.
func (j Judge) Split(path, onHost, wanted string) (Split, error) {
	before, _ := gitrepo.ParseConfig(onHost)
	after, isExact := gitrepo.ParseConfig(wanted)
	if !isExact && wanted != onHost {
		return Split{}, gitrepo.ErrCannotEdit
	}
	c := &change{
		Judge: j, path: path, before: gitrepo.ValuesOf(before), after: gitrepo.ValuesOf(after), causes: map[string]Cause{},
	}
	c.edits = c.before.ChangesTo(c.after)
	isHarmless := j.Harmless(filepath.Dir(path), before, after)
	for _, e := range slices.Concat(before, after) {
		if _, isEdited := c.edits[e.Key()]; isEdited && (!isHarmless(e) || hasOddCharacter(e)) {
			c.hold(e.Key(), Unknown)
		}
	}
	c.holdWholeRemotes()
	facts, err := c.holdRedirections()
	c.holdWholeUpstreams()

	split := Split{ForHost: c.edits, Facts: facts}
	for _, key := range slices.Sorted(maps.Keys(c.causes)) {
		split.Held = append(split.Held, held.Setting{Key: key, Was: c.before[key], Now: c.after[key]})
		if c.causes[key] > split.Cause {
			split.Key, split.Cause = key, c.causes[key]
		}
	}
	return split, err
}

// hasOddCharacter reports whether an entry needs a line that other programs may read differently than git does.
func hasOddCharacter(e gitrepo.Entry) bool {
	isOdd := func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' }
	return strings.ContainsFunc(e.Subsection+e.Value, isOdd)
}

func (c *change) hold(key string, cause Cause) {
	c.causes[key] = cause
	delete(c.edits, key)
}

// keys returns those of the edits for the host that match.
func (c *change) keys(matches func(gitrepo.Entry) bool) (keys []string) {
	for key := range c.edits {
		if matches(gitrepo.EntryOf(key)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// afterOnHost returns the values that the host would have with the edits that are not held so far.
func (c *change) afterOnHost() gitrepo.Values {
	values := maps.Clone(c.before)
	maps.Copy(values, c.edits)
	return values
}

// holdWholeRemotes keeps the host from getting, or being left with, half of a remote that is added or removed.
func (c *change) holdWholeRemotes() {
	isHeld := map[string]bool{}
	for key := range c.causes {
		e := gitrepo.EntryOf(key)
		url := "remote." + e.Subsection + ".url"
		if e.Section == "remote" && (len(c.before[url]) == 0) != (len(c.after[url]) == 0) {
			isHeld[e.Subsection] = true
		}
	}
	for key, values := range c.edits {
		e := gitrepo.EntryOf(key)
		namesOne := slices.ContainsFunc(slices.Concat(values, c.before[key]), func(name string) bool { return isHeld[name] })
		if e.Section == "remote" && isHeld[e.Subsection] || choosesRemote(e) && namesOne {
			c.hold(key, Belongs)
		}
	}
}

// holdWholeUpstreams keeps a branch from following the new remote's branch at the old remote.
func (c *change) holdWholeUpstreams() {
	for _, key := range c.keys(func(e gitrepo.Entry) bool { return e.Section == "branch" && e.Name == "merge" }) {
		if c.causes[strings.TrimSuffix(key, "merge")+"remote"] != 0 {
			c.hold(key, Belongs)
		}
	}
}
