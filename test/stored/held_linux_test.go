package stored

import "testing"

func TestHeldChangesAreStillListedAndApplied(t *testing.T) {
	withoutState(t, "held").Cordon("review").Prints("no changes are pending\n")
	f := restored(t, "held")
	f.Cordon("review").Works().Says("modified  .claude/settings.json  (NEVER APPLIED").
		Says("added     .claude/skills/added\ndeleted   .claude/skills/deleted\n").
		Says("settings  .git/config\nmodified  .mcp.json\n")
	f.Cordon("allow", "--change", ".claude/skills", "--change", ".git", "--change", ".mcp.json").
		Works().Says("-old\n+new\n")
	f.Bare("cat .mcp.json .claude/settings.json .claude/skills/*").Prints("new\nmine\nwork\n")
	f.Bare("git config -f .git/config core.pager").Prints("less\n")
}

func TestARunStillSeesHeldChangesAndKnownVersions(t *testing.T) {
	f := restored(t, "held")
	if f.w.Tier() != "full" {
		t.Skip("only the full tier holds changes")
	}
	f.Cordon("--quiet", "-c", "cat .mcp.json .claude/settings.json .claude/skills/*; echo earlier >.mcp.json").
		Prints("new\nmine\nwork\n")
	f.Bare("cat .mcp.json").Prints("earlier\n")
}
