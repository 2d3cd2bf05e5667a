package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const maxHookMS = 10

// hook times how long cordon hook takes to answer an agent, from the start of its process to its exit.
func hook(cordon, home string) error {
	project := home + "/small"
	for _, file := range slices.Concat(usualHome, []string{"small/.git/config", "small/.env", "small/main.go"}) {
		if err := writeFile(home+"/"+file, ""); err != nil {
			return err
		}
	}
	asking := func(name, agent, event, tool, input, answer string) *contender {
		payload := fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":%q,"tool_name":%q,"tool_input":%s}`,
			project, event, tool, input)
		return &contender{name: name, once: func() (time.Duration, error) {
			var out strings.Builder
			cmd := exec.Command(cordon, "hook", agent)
			cmd.Dir = project
			cmd.Env = append(environmentIn(home), "GEMINI_PROJECT_DIR="+project, "CLAUDE_PROJECT_DIR="+project)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(payload), &out, os.Stderr
			took, err := timed(cmd)
			if err == nil && !strings.Contains(out.String(), answer) {
				err = fmt.Errorf("it answered %q", out.String())
			}
			return took, err
		}}
	}
	contenders := []*contender{
		{name: "/bin/true", once: func() (time.Duration, error) { return timed(exec.Command("/bin/true")) }},
		asking("a command, rewritten", "gemini", "BeforeTool", "run_shell_command", `{"command":"go test ./..."}`,
			"hook gemini run"),
		asking("a write, allowed", "gemini", "BeforeTool", "write_file", `{"file_path":"main.go"}`, "{}"),
		asking("a write to /tmp, redirected", "claude", "PreToolUse", "Write",
			`{"file_path":"/tmp/x"}`, "updatedInput"),
		asking("a read, refused and logged", "claude", "PreToolUse", "Read", `{"file_path":"~/.ssh/id"}`, "deny"),
	}
	if err := race(contenders, warmUp, rounds); err != nil {
		return err
	}
	fmt.Printf("the hook, %d rounds\n%-36s %9s %9s %6s\n", rounds, "", "median", "p95", "ratio")
	var missed []error
	for _, c := range contenders {
		fmt.Printf("%-36s %6.2f ms %6.2f ms %6.2f\n", c.name, c.percentile(50), c.percentile(95),
			c.against(contenders[0]))
		missed = append(missed, atMost("the time in ms for "+c.name, c.percentile(50), maxHookMS))
	}
	fmt.Println()
	return errors.Join(missed...)
}
