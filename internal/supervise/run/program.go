package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// commandFor returns what to execute for a command line.
func commandFor(view *policy.View, argv []string) spawn.Command {
	command := spawn.Command{Programs: searchPaths(view, argv[0]), Argv: argv}
	for _, v := range view.Env {
		command.Env = append(command.Env, v.Name+"="+v.Value)
	}
	return command
}

// searchPaths lists the paths at which execvp would look for a program.
func searchPaths(view *policy.View, name string) []string {
	if name == "" || strings.Contains(name, "/") {
		return []string{name}
	}
	search, ok := view.Getenv("PATH")
	if !ok {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	var paths []string
	for dir := range strings.SplitSeq(search, string(filepath.ListSeparator)) {
		if dir == "" {
			dir = "."
		}
		paths = append(paths, dir+"/"+name)
	}
	return paths
}

// lookUp finds a program among the host's files. It returns the first one of that name that the command can see.
// If it can see none, it returns the real path of the first that is hidden, or "" if there is none at all.
func lookUp(view *policy.View, name string) (path string, isVisible bool) {
	for _, candidate := range searchPaths(view, name) {
		// If the working directory has been relocated, a file that is missing from it may be in the host's.
		usualDir := view.UsualPath(view.Dir)
		if usualDir != view.Dir && !hostfs.Exists(hostfs.Absolute(view.Dir, candidate)) {
			candidate = hostfs.Absolute(usualDir, candidate)
		}
		if info, err := os.Stat(candidate); err != nil || !info.Mode().IsRegular() {
			continue
		}
		realPath, rule := view.Explain(candidate)
		if rule.Access.ShowsHost() {
			return filepath.Clean(hostfs.Absolute(view.Dir, candidate)), true
		}
		if path == "" {
			path = realPath
		}
	}
	return path, false
}

// Shell returns the shell for a script: bash if the command can see one, and otherwise sh.
func Shell(spec *policy.Spec) string {
	if _, isVisible := lookUp(policy.NewView(spec), "bash"); isVisible {
		return "bash"
	}
	return "/bin/sh"
}

// explainExec returns the exit code and the error for a command whose execve has failed.
func explainExec(view *policy.View, name string, errno unix.Errno) (int, error) {
	code, err := ExitNotExecutable, fmt.Errorf("%s: cannot execute: %w", name, errno)
	if errno == unix.ENOENT {
		code, err = ExitNotFound, fmt.Errorf("%s: command not found", name)
	}
	switch path, isVisible := lookUp(view, name); {
	case path != "" && !isVisible:
		short := hostfs.Shorten(path, view.Home)
		remedy := "allow it with --read " + short
		if view.TakesGrants {
			remedy = "allow it with: cordon allow --read " + short
		}
		return code, hint.Wrap(err, short+" exists but is hidden; "+remedy)
	case path != "" && errno == unix.ENOENT:
		return code, hint.Wrap(err, "the file is there, but its interpreter is missing or hidden")
	}
	return code, err
}
