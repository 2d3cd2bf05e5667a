package notify

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// execute takes execve or execveat. argv is the number of the argument that holds the command line.
func (p *process) execute(program name, argv int) error {
	if p.guard.Executing() != nil {
		p.Skip(unix.EACCES)
		return nil
	}
	err := p.judgeProgram(program, argv)
	if err != nil && p.ledger.HasRulesOnCommands() {
		p.refuseUnresolved(err)
		return nil
	}
	return err
}

func (p *process) judgeProgram(program name, argv int) error {
	path, at, err := p.program(program)
	if err != nil {
		return err
	}
	if !at.Exists {
		p.ledger.Read(p, at, true)
		return nil
	}
	words, err := p.strings(p.Args[argv])
	if err != nil {
		return err
	}
	// From here on the process is the program that it is about to become.
	p.argv = words
	if !p.ledger.MayRun(p, path) {
		p.Skip(unix.EACCES)
		return nil
	}
	p.ledger.Ran(filepath.Clean(path))
	if dir, err := p.pathOfDescriptor(unix.AT_FDCWD); err == nil && len(words) > 1 {
		p.ledger.Passed(p, dir)
	}
	return nil
}

// program returns the name by which a program is recorded and judged, and where that leads. The name is
// the one that the caller gave, as many programs are symlinks. A descriptor has none, so its file's path serves.
func (p *process) program(n name) (path string, at event.Place, err error) {
	if p.namesDescriptor(n) {
		path, err = p.pathOfDescriptor(int32(p.Args[n.dir]))
		return path, event.Place{Path: path, Exists: true}, err
	}
	l, err := p.lookupOf(n, true)
	if err != nil {
		return "", at, err
	}
	end, err := p.follow(l)
	if err != nil || end.isReopened {
		return end.Path, end.Place, err
	}
	path, err = p.absolute(l)
	if errors.Is(err, errTooDeep) || errors.Is(err, errPrivate) {
		return end.Path, end.Place, nil
	}
	return path, end.Place, err
}
