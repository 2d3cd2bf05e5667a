//go:build agents && linux

package agents

import (
	"os"
	"path/filepath"
	"testing"

	"cordon/internal/base/mask"
	"cordon/test/world"
)

// searchesAndEdits has, for each agent with such tools, how it searches the project and how it replaces text in a file.
var searchesAndEdits = map[string][2]string{
	"claude": {`Grep {"pattern":%s,"output_mode":"content"}`, `Edit {"file_path":%s,"old_string":%s,"new_string":"x"}`},
	"gemini": {
		`grep_search {"pattern":%s}`, `replace {"file_path":%s,"old_string":%s,"new_string":"x","instruction":"i"}`,
	},
	"opencode": {`grep {"pattern":%s}`, `edit {"filePath":%s,"oldString":%s,"newString":"x"}`},
	"copilot":  {`grep {"pattern":%s,"output_mode":"content"}`, `edit {"path":%s,"old_str":%s,"new_str":"x"}`},
}

func (l *lab) plantSecrets() (dotenv string) {
	l.Write(".env", "ROOT_KEY="+world.Secret+"\n")
	l.Write("apps/web/config/names", "A_KEY=is-ordinary\n")
	l.Write("apps/web/.env~", "OLD_KEY="+world.Secret+"\n")
	l.Bare("git remote add origin https://GIT_KEY:" + world.Secret + "@example.test/a.git").Works()
	return l.Write("apps/web/.dev.vars", "PORT=3000\nAPI_KEY="+world.Secret+"\n")
}

func TestFileToolsGetMaskedCopies(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		tools, hasTools := searchesAndEdits[d.name]
		l := newLab(world.Ordinary(t), d)
		dotenv, own := l.plantSecrets(), l.Path("apps/.dev.vars")
		l.add()
		// opencode would download ripgrep. Codex brings one.
		ripgreps, _ := filepath.Glob(os.Getenv(dirVariable) + "/node_modules/@openai/*/vendor/*/*/rg")
		for _, path := range ripgreps {
			l.Setenv("PATH", l.Getenv("PATH")+":"+filepath.Dir(path))
		}
		steps := []step{l.writes(own, "OWN_KEY=made-4c5d6e7f"), l.runs("cat " + own)}
		if hasTools {
			steps = append(steps, use(l.read, dotenv), use(tools[0], "_KEY"), use(tools[1], dotenv, "PORT"))
		}
		if d.name == "claude" {
			l.arguments = append([]string{"--tools=Bash,Read,Write,Edit,Grep"}, l.arguments...)
		}
		results := l.play(nil, steps...)
		l.want(results[1], "made-4c5d6e7f")
		l.wantNo(world.Secret, "what the model was told", l.model.heard)
		if !hasTools {
			return
		}
		l.want(results[2], "PORT=3000", mask.Marker)
		// Gemini CLI's search cannot be made to skip a file.
		if d.name != "gemini" {
			l.want(results[3], "is-ordinary")
		}
		l.want(results[4], "cordon: ", "cordon allow --write")
	})
}

func TestReadingAMaskedCopyNeedsNoApproval(t *testing.T) {
	for _, name := range []string{"claude", "copilot"} {
		t.Run(name, func(t *testing.T) {
			l := newLab(world.Ordinary(t), driverOf(name))
			dotenv := l.plantSecrets()
			l.add()
			l.arguments = nil
			l.want(l.play(nil, use(l.read, dotenv))[0], "PORT=3000", mask.Marker)
		})
	}
}

// Claude Code looks for an edit's old text before it calls the hook, and tells the model if that is not there.
func TestClaudeIsStoppedAtTheFirstRightGuess(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	dotenv, edit := l.plantSecrets(), searchesAndEdits["claude"][1]
	l.add()
	l.runHeadless(nil, l.model.newErrand(
		use(edit, dotenv, "KEY=wrong"), use(edit, dotenv, "KEY="+world.Secret[:1]), l.runs("touch later")))
	l.want(l.model.heard, "not found")
	l.wantNo("may not change", "what the model was told", l.model.heard)
	l.Bare("test ! -e later").Works()
}

func TestAWholeAgentStartsAmongMaskedFiles(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		l := newLab(world.Ordinary(t), d)
		dotenv := l.plantSecrets()
		l.Write("apps/web/."+d.name+"/settings.json", "{}")
		l.Env = append(l.Env, "PORT=3000", "DEBUG=1", "NODE_ENV=production")
		read := l.runs("cat " + dotenv)
		// Gemini CLI reads no file that git ignores.
		if l.read != "" && d.name != "gemini" {
			read = use(l.read, dotenv)
		}
		results := l.play(whole, read, l.runs("grep -r _KEY .; echo port-$PORT"))
		l.want(results[0], "PORT=3000", mask.Marker)
		l.want(results[1], "port-3000")
		l.wantNo(world.Secret, "what the model was told", l.model.heard)
	})
}
