package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

const (
	// commandLineBudget bounds the bytes that are parsed or produced while the caller's command line is read.
	commandLineBudget = 1 << 20
	// lookupCost is what resolving one path counts for, on top of its length.
	lookupCost = 100
	// maxNestedScripts is how many shells deep scripts are read, as in sh -c "eval '...'".
	maxNestedScripts = 3
)

// An output is a file to which the caller's script redirects.
type output struct {
	by event.Process
	at event.Place
}

// Started reads the caller's command line, before the command runs. A hidden path or variable that it names gets a
// denial. No system call would show a shell's own reads, or its use of a variable.
func (r *Recorder) Started(argv []string) {
	r.trackSearch(argv)
	r.trackGit(argv, r.view.Dir)
	r.readCommand(argv, r.view.Dir, 0)
}

// readCommand reads a command that the caller wrote. dir is its working directory, or "" if that is not known.
// depth counts the scripts around it.
func (r *Recorder) readCommand(argv []string, dir string, depth int) {
	if script, isScript := shell.Of(argv); isScript {
		r.readScript(argv[0], script, dir, depth)
		return
	}
	by := r.assume(argv)
	for _, path := range r.pathsIn(argv) {
		r.namedInput(by, dir, path)
	}
	for _, name := range variablesIn(argv) {
		r.namedVariable(by, name)
	}
}

// A scriptReader finds the paths and the variables that one script uses.
type scriptReader struct {
	*Recorder
	// program is the shell that runs the script.
	program string
	// dir is the working directory, or "" once the script may have changed it.
	dir string
	// depth counts the scripts around this one.
	depth int
}

func (r *Recorder) readScript(program, script, dir string, depth int) {
	if depth >= maxNestedScripts || !r.budget.Spend(len(script)) {
		return
	}
	s := &scriptReader{Recorder: r, program: program, dir: dir, depth: depth}
	guess := &shell.Guess{Home: r.commandsHome(), Getenv: s.getenv, Budget: &r.budget}
	// The shell itself reports a syntax error. It runs the lines before that, and those have been read.
	_ = shell.Walk(script, guess, shell.Visitor{
		Command:  s.command,
		Redirect: s.redirect,
		FileTest: func(path string) { s.command([]string{"test", path}) },
		Variable: func(name string) { r.namedVariable(s.shell(), name) },
	})
}

func (s *scriptReader) shell() event.Process { return s.Gone(s.program) }

func (s *scriptReader) getenv(name string) string {
	if name == "PWD" && s.dir == "" {
		return ""
	}
	value, _ := s.view.Getenv(name)
	return value
}

func (s *scriptReader) command(words []string) {
	// A word that is known only in part names nothing, but keeps its position among the arguments.
	argv := slices.Clone(words)
	for i, word := range argv {
		if !shell.IsKnown(word) {
			argv[i] = ""
		}
	}
	if strings.Contains(argv[0], "/") {
		s.namedInput(s.shell(), s.dir, argv[0])
	}
	switch argv[0] {
	case "eval": // Claude Code runs each command this way
		argv = []string{s.program, "-c", strings.Join(argv[1:], " ")}
	case ".", "source": // it is the shell that opens the file
		argv[0] = filepath.Base(s.program)
	}
	s.readCommand(argv, s.dir, s.depth+1)
	if argv[0] == "cd" || argv[0] == "pushd" || argv[0] == "popd" {
		s.dir = ""
	}
}

func (s *scriptReader) redirect(path string, isOutput bool) {
	if path == "" || !shell.IsKnown(path) {
		return
	}
	if !isOutput {
		s.namedInput(s.shell(), s.dir, path)
		return
	}
	if at, isFound := s.findNamed(s.shell(), s.dir, path); isFound {
		s.outputs = append(s.outputs, output{s.shell(), at})
	}
}

// namedInput treats a path that the caller wrote as an attempt to read it.
func (r *Recorder) namedInput(by event.Process, dir, path string) {
	if at, isFound := r.findNamed(by, dir, path); isFound {
		r.Read(by, at, true)
	}
}

// findNamed resolves a path that the caller wrote, and remembers that it was named. It gives up on a relative path
// in an unknown directory, and when the budget is spent.
func (r *Recorder) findNamed(by event.Process, dir, path string) (at event.Place, isFound bool) {
	if dir == "" && !filepath.IsAbs(path) {
		return at, false
	}
	if !r.budget.Spend(lookupCost + len(path)) {
		return at, false
	}
	at = by.Find(hostfs.Absolute(dir, path))
	r.named[r.view.UsualPath(at.Path)] = true
	return at, true
}

// namedVariable records a denial if the caller has a value for a variable and the command has none.
func (r *Recorder) namedVariable(by event.Process, name string) {
	if _, isPassed := r.view.Getenv(name); isPassed {
		return
	}
	for _, variable := range r.view.Dropped {
		if variable.Name != name || variable.Value == "" {
			continue
		}
		d := event.Denial{
			Kind:   event.KindEnv,
			Target: name,
			Reason: event.ReasonHidden,
			Rule:   defaultRule,
			Grant:  policy.Grant{Key: policy.GrantEnv, Value: name},
		}
		if variable.IsSecret() {
			d.Reason = event.ReasonSecret
		}
		r.deny(by, d)
	}
}

// guessChanges is for a run whose changes to files were not watched. It assumes that the script's redirections
// were all attempted.
func (r *Recorder) guessChanges() {
	for path := range r.denials.untilCreated {
		// Outside the home, as in /tmp, a named path is as likely an output as an input.
		if !hostfs.Within(path, r.view.Home) {
			r.denials.created(path)
		}
	}
	for _, out := range r.outputs {
		r.recordAttempt(out.by, event.Create, out.at)
	}
}
