package watch

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/notify"
)

// execute judges a call that starts a program by the policy's rules on commands, and reports it.
func (w *watcher) execute(call *notify.Call) {
	// The guard first masks any protected file that the host has replaced. If it cannot, the run is about to end.
	if err := w.Guard.Executing(); err != nil {
		call.Skip(unix.EACCES)
		return
	}
	err := w.judgeProgram(call)
	if w.View.Commands.IsEmpty() {
		w.countOnError(call, err)
	} else {
		w.refuseOnError(call, err)
	}
}

// judgeProgram returns an error only if it cannot tell which program the call starts, or with which arguments.
func (w *watcher) judgeProgram(call *notify.Call) error {
	path, at, err := call.ResolveProgram()
	if err != nil {
		return err
	}
	if !at.Exists {
		w.Sink.Read(call, at, true) // The policy may be what hides it.
		return nil
	}
	if err := call.AdoptArgv(); err != nil {
		return err
	}
	if denial, isRefused := commandDenial(w.View, path, call.Argv()); isRefused {
		w.Sink.Guarded(call, denial)
		call.Skip(unix.EACCES)
		return nil
	}
	w.Sink.Ran(filepath.Clean(path))
	if len(call.Argv()) > 1 {
		if dir, err := call.WorkingDirectory(); err == nil {
			w.Sink.Passed(call, dir)
		}
	}
	return nil
}

// commandDenial judges the program at path, and its arguments, by the policy's rules on commands.
func commandDenial(view *policy.View, path string, argv []string) (denial event.Denial, isRefused bool) {
	if view.Commands.IsEmpty() {
		return event.Denial{}, false
	}
	// The program's file is judged, and not argv[0], which the caller can set to anything.
	words := []string{path}
	if len(argv) > 0 {
		words = append(words, argv[1:]...)
	}
	verdict := view.Commands.Decide(words, false)
	if verdict.Allowed() {
		return event.Denial{}, false
	}
	words[0] = event.ProgramOf(words)
	return event.RefusedCommand(words, verdict), true
}

// A launch recognises the first calls of a run, with which cordon's own child tries to execute the command in each
// directory of PATH. That child is not dumpable, so its arguments cannot be read, but they are all at one address.
type launch struct {
	// argv is the address of the argv in the first call.
	argv   uint64
	isOver bool
}

// includes must be given the run's calls in order. Once it has reported false, it always does.
func (l *launch) includes(call *notify.Call) bool {
	const pointerSize = 8
	if l.isOver {
		return false
	}
	if l.argv == 0 && call.Name == "chdir" {
		return true // The child enters the held version of its working directory.
	}
	argv := call.Operand(0)
	if l.argv == 0 {
		l.argv = argv
	}
	// For a script without "#!", the child tries again with the shell's name put before the same argv.
	hasSameArgv := argv == l.argv || argv == l.argv-pointerSize
	l.isOver = call.Name != "execve" || !hasSameArgv
	return !l.isOver
}
