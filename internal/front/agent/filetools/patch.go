package filetools

import "strings"

// checkPatch checks the path in each line of a patch that an agent could take for naming a file.
func (c *checker) checkPatch() error {
	namesFile := false
	for _, name := range append(c.Agent.Fields.Patches.Values(), plainText) {
		patch, isText := c.Input.Text(name)
		if !isText {
			continue
		}
		lines := strings.Split(patch, "\n")
		for i, line := range lines {
			path := pathInPatchLine(line)
			if path == "" {
				continue
			}
			namesFile = true
			replacement, err := c.checkPath(path)
			if err != nil {
				return err
			}
			c.addEdit(replacement, applyHunks(lines[i+1:]))
			start := strings.LastIndex(line, path)
			lines[i] = line[:start] + replacement + line[start+len(path):]
		}
		c.Input.SetText(name, strings.Join(lines, "\n"))
	}
	if !namesFile {
		return refusal("cannot find a file in this patch; write lines such as *** Update File: PATH")
	}
	return nil
}

// pathInPatchLine returns the path in a line such as "*** Update File: PATH" or "*** Move to: PATH", or "".
// It is at least as lenient about spaces and case as any agent, since a line that it misses goes unchecked.
func pathInPatchLine(line string) string {
	head, path, _ := strings.Cut(line, ":")
	action, isHeader := strings.CutPrefix(trimBlank(head), "***")
	action = strings.ToLower(trimBlank(action))
	if isHeader && (strings.HasSuffix(action, "file") || strings.HasPrefix(action, "move")) {
		return trimBlank(path)
	}
	return ""
}

// trimBlank trims white space, and also the byte order mark, which JavaScript counts as white space.
func trimBlank(text string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(text), "\ufeff"))
}
