package filetools

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/written"
)

// This file records what a model writes to a secret file, which is no secret from it or from its commands.
// Whatever goes wrong here leaves a value unrecorded, and so hidden.

// An edit is what a call does to the text of one file.
type edit struct {
	// path is the file's real path on the host.
	path string
	// apply returns the file's new text, and the part of it that the model has supplied.
	apply func(before string) (after, given string)
}

// recordEdits is for a call that will go ahead.
func (c *checker) recordEdits() {
	for _, e := range c.edits {
		kind, isSecret := mask.Recognize(filepath.Base(e.path))
		if !isSecret || c.view.Decide(e.path).Access != policy.Writable {
			continue
		}
		before, err := hostfs.ReadExactly(e.path, mask.MaxSize)
		if !before.IsWhole && !hostfs.IsMissing(err) {
			continue
		}
		change := written.Change{Path: e.path, Format: kind.Format, Before: before.Text}
		change.After, change.Given = e.apply(before.Text)
		if len(change.After) <= mask.MaxSize {
			_ = written.StoreChange(c.view.StateDir, change)
		}
	}
}

// addEdit takes a path that [checker.checkPath] has returned.
func (c *checker) addEdit(path string, apply func(before string) (after, given string)) {
	c.edits = append(c.edits, edit{hostfs.RealPath(hostfs.Absolute(c.Dir, path)), apply})
}

// applyArguments is [edit.apply] for a tool that takes a file's whole text, one replacement, or a list of them.
func (c *checker) applyArguments(before string) (after, given string) {
	fields := &c.Agent.Fields
	if content, isWhole := c.Input.firstText(fields.Contents.Values()); isWhole {
		return content, content
	}
	after = before
	for _, args := range c.replacements() {
		oldText, _ := args.firstText(fields.OldTexts.Values())
		newText, _ := args.firstText(fields.NewTexts.Values())
		count := 1
		isForAll := string(args["replace_all"]) == "true" || string(args["replaceAll"]) == "true"
		if isForAll {
			count = strings.Count(after, oldText)
		}
		if len(after)+count*len(newText) > mask.MaxSize {
			return "", ""
		}
		after = strings.Replace(after, oldText, newText, count)
		given += newText + "\n"
	}
	return after, given
}

// replacements returns the arguments of each replacement that the call may make.
func (c *checker) replacements() (list []Arguments) {
	if json.Unmarshal(c.Input["edits"], &list) != nil {
		return []Arguments{c.Input}
	}
	return list
}

// applyHunks returns an [edit.apply] for the lines of a patch that follow the line with a file's path.
// It gives only the added lines, which in most formats are settings by themselves.
func applyHunks(lines []string) func(string) (after, given string) {
	return func(string) (after, given string) {
		var added strings.Builder
		for _, line := range lines {
			if pathInPatchLine(line) != "" {
				break
			}
			if text, isAdded := strings.CutPrefix(line, "+"); isAdded {
				added.WriteString(text + "\n")
			}
		}
		return added.String(), added.String()
	}
}
