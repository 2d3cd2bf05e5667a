package draft

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
)

// Unconfined prepares a command that cordon is to run outside the sandbox, such as one that prints a credential.
// It fails if the program or an argument leads to something that a confined command can change, and it leaves such
// variables out of the environment.
func (d *Draft) Unconfined(argv []string) (policy.UnconfinedCommand, error) {
	searchPath := slices.DeleteFunc(filepath.SplitList(d.Env["PATH"]), func(dir string) bool {
		return !filepath.IsAbs(dir) || d.mentionsWritable(dir)
	})
	program, err := d.findProgram(argv[0], searchPath)
	if err != nil {
		return policy.UnconfinedCommand{}, err
	}
	for _, word := range slices.Concat([]string{program}, argv[1:]) {
		if d.mentionsWritable(d.ExpandHome(word)) {
			return policy.UnconfinedCommand{}, fmt.Errorf("%s leads to what a confined command can change", word)
		}
	}
	return policy.UnconfinedCommand{Argv: argv, Program: program, Environ: d.unconfinedEnviron(searchPath)}, nil
}

// mentionsWritable reports whether an argument or a variable's value may name something that commands can change.
// The text may be a script or an option, so the name of a writable directory counts wherever it appears.
func (d *Draft) mentionsWritable(text string) bool {
	mentions := func(dir string) bool { return dir != "" && strings.Contains(text+"/", dir+"/") }
	if mentions(d.Workspace) || slices.ContainsFunc(d.Projects, mentions) {
		return true
	}
	if d.Candidates.Any(func(c *candidate.Candidate) bool { return c.Access == policy.Writable && mentions(c.Path) }) {
		return true
	}
	return slices.ContainsFunc(filepath.SplitList(text), func(path string) bool {
		return filepath.IsAbs(path) && d.CommandsCanChange(path)
	})
}

func (d *Draft) findProgram(word string, searchPath []string) (string, error) {
	name := d.ExpandHome(word)
	switch {
	case filepath.IsAbs(name):
		if d.isProgram(name) {
			return name, nil
		}
	case strings.Contains(name, "/"):
		return "", fmt.Errorf("%s lies in the project, where a command can change it", name)
	default:
		for _, dir := range searchPath {
			if path := hostfs.Join(dir, name); d.isProgram(path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("there is no program %s, leaving aside the folders that commands can write", word)
}

func (d *Draft) isProgram(path string) bool {
	return d.Resolve(path).Is(unix.S_IFREG) && unix.Access(path, unix.X_OK) == nil
}

func (d *Draft) unconfinedEnviron(searchPath []string) []string {
	var environ []string
	for name, value := range d.Env {
		switch {
		case name == "PATH":
			environ = append(environ, "PATH="+strings.Join(searchPath, string(filepath.ListSeparator)))
		case name == "PWD":
			// The command starts in the root directory.
		case name == "HOME" || !d.mentionsWritable(value):
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}
