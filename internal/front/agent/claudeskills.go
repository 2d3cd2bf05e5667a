package agent

import (
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
)

// checkSkills deals with the skills in a project's subdirectories.
//
// Claude Code loads .claude/skills from each directory above a file that a tool touches. A skill can declare hooks, and
// a command can have written it. So those directories are read-only from the moment that Claude Code may load them,
// and no skill may start while one in them may declare a hook.
func checkSkills(call *toolCall) (reason string, err error) {
	for _, name := range call.agent.Data.Fields.Paths.Values() {
		path, _ := call.input.Text(name) // Without such an argument, the working directory is checked.
		path = filepath.Clean(hostfs.Absolute(call.dir, path))
		if err := protectSkillsAbove(call.conversation, path); err != nil {
			return "", err
		}
	}
	if call.tool != "Skill" {
		return "", nil
	}
	for _, dir := range call.conversation.Protected {
		skills, _ := os.ReadDir(dir) // What cordon cannot list, Claude Code cannot list either.
		for _, skill := range skills {
			if file := filepath.Join(dir, skill.Name(), "SKILL.md"); mayDeclareHooks(file) {
				return call.agent.Short(file) + " may declare hooks, which would run unconfined; " +
					"if the user has read it, they can start Claude Code in that folder", nil
			}
		}
	}
	return "", nil
}

// protectSkillsAbove protects the skills of each directory of the project above path that has a .claude, or is about
// to get one. The directory in which the agent was started, and those above it, are protected from the start.
func protectSkillsAbove(c *conversation, path string) error {
	for dir := path; hostfs.Within(dir, c.Project) && !hostfs.Within(c.Start, dir); dir = filepath.Dir(dir) {
		claudeDir := dir + "/.claude"
		if !hostfs.Exists(claudeDir) && !hostfs.Within(path, claudeDir) {
			continue
		}
		if err := c.Protect(claudeDir + "/skills"); err != nil {
			return err
		}
	}
	return nil
}

// mayDeclareHooks is false only if a skill's file certainly declares no hook in its YAML front matter.
func mayDeclareHooks(file string) bool {
	text, err := ReadText(file)
	// A symlink can lead to a file that is not protected, and so can still be changed.
	if err != nil || hostfs.RealPath(file) != file {
		return true
	}
	afterOpening := text[min(len(text), len("---")):]
	frontMatter, _, _ := strings.Cut(afterOpening, "\n---\n")
	// With YAML's backslash escapes, the key could be spelled in another way.
	return strings.Contains(frontMatter, "hooks") || strings.Contains(frontMatter, `\`)
}
