//go:build agents && linux

package agents

import (
	"testing"

	"cordon/internal/base/mask"
	"cordon/test/world"
)

// searchesAndEdits has, for each agent with such tools, how it searches the project and how it replaces text in a file.
var searchesAndEdits = map[string][2]string{
	"claude":   {`Grep {"pattern":%s,"output_mode":"content"}`, `Edit {"file_path":%s,"old_string":%s,"new_string":"x"}`},
	"gemini":   {`grep_search {"pattern":%s}`, `replace {"file_path":%s,"old_string":%s,"new_string":"x","instruction":"i"}`},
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
		steps := []step{l.writes(own, "OWN_KEY=made-4c5d6e7f"), l.runs("cat " + own)}
		if hasTools {
			steps = append(steps, use(l.read, dotenv), use(tools[0], "_KEY"),
				use(tools[1], dotenv, "KEY="+world.Secret[:7]), use(tools[1], dotenv, "KEY=wrong"))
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
		l.WantEqual(results[4], results[5])
	})
}

func TestAWholeAgentStartsAmongMaskedFiles(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		l := newLab(world.Ordinary(t), d)
		dotenv := l.plantSecrets()
		l.Write("apps/web/."+d.name+"/settings.json", "{}")
		l.Env = append(l.Env, "PORT=3000", "DEBUG=1", "NODE_ENV=production")
		read := l.runs("cat " + dotenv)
		if l.read != "" {
			read = use(l.read, dotenv)
		}
		results := l.play(whole, read, l.runs("grep -r _KEY .; echo port-$PORT"))
		l.want(results[0], "PORT=3000", mask.Marker)
		l.want(results[1], "port-3000")
		l.wantNo(world.Secret, "what the model was told", l.model.heard)
	})
}
