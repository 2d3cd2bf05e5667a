package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/base/shell"
)

// Claude Code wraps each command of the model's in a script of this form:
//
//	source SNAPSHOT && ... && eval 'COMMAND' < /dev/null && pwd -P >| /tmp/claude-ID-cwd
//
// It reads that last file afterwards, which is how a cd lasts from one command to the next.

// cwdRedirect comes just before the name of that file.
const cwdRedirect = "pwd -P >| "

// Issued returns the model's own command if script is Claude Code's wrapping of one, and otherwise script itself.
func Issued(script string) string {
	_, rest, hasEval := strings.Cut(script, " && eval ")
	end := strings.LastIndex(rest, " && "+cwdRedirect)
	if !hasEval || end < 0 {
		return script
	}
	word := strings.TrimSuffix(rest[:end], " < /dev/null")
	// Claude Code writes a single quote between double quotes, which unquote does not know.
	return shell.UnquotePortable(strings.ReplaceAll(word, `'"'"'`, `'\''`))
}

// cwdFileOf returns the file to which a script writes its last working directory, or "" if it names no such file.
func cwdFileOf(script string) string {
	start := strings.LastIndex(script, cwdRedirect)
	if start < 0 {
		return ""
	}
	path := shell.UnquotePortable(script[start+len(cwdRedirect):])
	name := filepath.Base(path)
	if filepath.IsAbs(path) && strings.HasPrefix(name, "claude-") && strings.HasSuffix(name, "-cwd") {
		return path
	}
	return ""
}

// shareCwdFile lets the script write that one file on the host, although its /tmp is private.
// The file must be new, so that a script cannot get access to an existing file by naming it.
func shareCwdFile(a *Agent, command *Command, _ *conversation) error {
	path := cwdFileOf(command.script())
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("cannot make the file by which cd persists: %w", err)
	}
	a.Set("CWD_FILE", path)
	command.Finish = func() {
		// A command that fails does not write the file, and without cordon it would then not exist.
		if info, err := os.Lstat(path); err == nil && info.Size() == 0 {
			_ = os.Remove(path)
		}
	}
	return file.Close()
}
