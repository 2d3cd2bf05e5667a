//go:build linux

package approvals

import (
	"testing"

	"cordon/test/world"
)

func TestDeniedCommands(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write(".cordon.toml", `commands.deny = ["touch * no*", "kill *", "./bin/date *"]`)
		w.Cordon("env", "date").Exits(126)
		w.Cordon("touch", "nope").Exits(126).
			Says(`touch nope may not run: it matches "touch * no*" (commands.deny, ~/project/.cordon.toml:1)`)
		for _, script := range []string{
			"touch no", "/usr/bin/touch a no", `"to"uch 'no'`, `t\ouch no`, "X=1 touch no",
			"true && (false | touch no)", "echo $(touch no)", "f() { touch no; }",
			"exec touch no", "eval touch no", `bash -ec 'sh -c "touch no"'`, "cat <<END\n`touch no`\nEND", "kill -0 $$",
			"bash -euo pipefail -c -- 'touch no'",
		} {
			w.Confined("echo > began; " + script).Exits(126).Says("may not run")
		}
		w.Bare("ls").Prints("")
		w.Write("script", "#!/bin/sh\ntouch no\n")
		for _, script := range []string{
			"./script", "x=no; touch $x", "env touch no", "echo no | xargs touch", "exec -a other touch no",
		} {
			w.Confined(script).Exits(126).Says("touch no may not run")
			w.Bare("test ! -e no && (" + script + ") && rm no").Works()
		}
		w.Confined("echo touch no; touch yes # touch no").Prints("touch no\n")
		w.Confined("touch no", "--json").Exits(126).Says(`"kind":"command"`)
		w.Confined("if then").Exits(125).Says("cannot be held to the rules")
		w.Cordon("log", "--denied").Says("126")
		w.Cordon("explain").Says("touch * no*")
	})
}

func TestAllowedCommands(t *testing.T) {
	w := world.Ordinary(t)
	w.Write(usersPolicy, `commands.allow = ["ls *", "cat", "env *", "wc *"]`)
	w.Confined("f() { ls; }; cd .; [ -d . ] && f; echo a | cat | wc -l").Prints("1\n")
	for _, script := range []string{"cat file", "ls; date", "env date", "$x", "bash -c ls"} {
		w.Confined(script).Exits(126).Says("not on the list (commands.allow, ~/.config/cordon/policy.toml:1)")
	}
	w.Write(".cordon.toml", `commands.allow = ["ls *", "date *"]`)
	w.Cordon("ls").Works()
	w.Cordon("date").Exits(126)
	w.Cordon("env").Exits(126).Says(".cordon.toml")
	w.Write(".cordon.toml", "commands.allow = []")
	w.Cordon("ls").Exits(126)
}
