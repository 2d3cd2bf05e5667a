package recorder

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// Reads are not watched, for speed. A hidden path is explained when a command line names it.

// A planned is a process that cannot be asked, as it has yet to start or is gone.
// It sees the files as they are at the start of a run.
type planned struct {
	spec *policy.View
	argv []string
}

// Gone returns a process of which only the program's name is known.
func (l *Recorder) Gone(program string) event.Process { return planned{l.spec, []string{program}} }

func (p planned) Argv() []string { return p.argv }

func (p planned) Find(path string) event.Place {
	end, rule := p.spec.Explain(path)
	if !p.spec.HasMounts || rule.Access != policy.Hidden && rule.Access != policy.Private {
		return event.Place{Path: end, Exists: onHost(end)}
	}
	masked := rule.Path == end && p.spec.Decide(filepath.Dir(end)).Access.ShowsHost()
	return event.Place{Path: end, Exists: masked || p.spec.LeadsSomewhere(end)}
}

// Started takes the caller's command line, before any call of the command's.
func (l *Recorder) Started(argv []string) { l.readCommand(argv, l.spec.Dir, 0) }

// guessChanges makes up for a watch that saw no file being changed.
func (l *Recorder) guessChanges() {
	for path := range l.denials.waitingFor {
		if !hostfs.Within(path, l.spec.Home) {
			l.made(path) // in /tmp it is as likely an output as an input
		}
	}
	for _, redirect := range l.redirects {
		redirect()
	}
}

// Passed takes the arguments of a program that was executed in dir.
func (l *Recorder) Passed(by event.Process, dir string) {
	l.copying(by, dir)
	l.eachPath(by.Argv(), func(path string) { l.Read(by, by.Find(hostfs.Absolute(dir, path)), true) })
}

// readCommand is Passed for a command that the caller wrote. dir is empty if it is not known.
func (l *Recorder) readCommand(argv []string, dir string, depth int) {
	if text, ok := shell.Of(argv); ok {
		l.readScript(argv[0], text, dir, depth)
		return
	}
	by := planned{l.spec, argv}
	l.eachPath(argv, func(path string) { l.name(by, dir, path, false) })
	for i := 1; i < len(argv); i++ {
		if filepath.Base(argv[0]) == "printenv" {
			l.mentionVariable(by, argv[i])
		} else if l.isCode(argv, i) && strings.Contains(strings.ToLower(argv[i]), "env") {
			for word := range strings.FieldsFuncSeq(argv[i], func(r rune) bool { return strings.ContainsRune(" \t\n\"'`.,;()[]{}", r) }) {
				if word == strings.ToUpper(word) {
					l.mentionVariable(by, word)
				}
			}
		}
	}
}

// name takes a path that the caller wrote, perhaps as the place for some output.
func (l *Recorder) name(by planned, dir, path string, output bool) {
	if dir == "" && !filepath.IsAbs(path) || !l.afford(effortOfAPath+len(path)) {
		return
	}
	at := by.Find(hostfs.Absolute(dir, path))
	if l.named[l.spec.UsualPath(at.Path)] = true; output {
		l.redirects = append(l.redirects, func() { l.reachesHost(by, event.Create, at) })
	} else {
		l.Read(by, at, true)
	}
}

func (l *Recorder) mentionVariable(by event.Process, name string) {
	if _, has := l.spec.Getenv(name); has {
		return
	}
	for _, v := range l.spec.Dropped {
		if v.Name == name && v.Value != "" {
			d := event.Denial{Kind: event.KindEnv, Target: name, Reason: event.ReasonHidden, Rule: "default", Grant: policy.Grant{Key: policy.GrantEnv, Value: name}}
			if v.IsSecret() {
				d.Reason = event.ReasonSecret
			}
			l.deny(by, d)
		}
	}
}

// eachPath visits whatever in a program's arguments may be a path.
func (l *Recorder) eachPath(argv []string, visit func(string)) {
	offer := func(path string) {
		// A pattern that matched nothing is passed on as it is.
		if wild := strings.IndexAny(path, "*?"); wild >= 0 {
			path = path[:strings.LastIndexByte(path[:wild], '/')+1]
		}
		if path != "" && len(path) < unix.PathMax && !strings.Contains(path, "\n") {
			visit(path)
		}
	}
	pattern := l.patternAt(argv)
	for i := 1; i < len(argv); i++ {
		arg := argv[i]
		option, value, hasValue := strings.Cut(arg, "=")
		switch {
		case i == pattern, strings.HasPrefix(argv[i-1], "-") && l.hints().TakesText(argv[i-1]):
		case l.isCode(argv, i):
			for _, literal := range append(quotedPaths(arg), arg) {
				if literal = l.expandHome(literal); !l.hints().TooBroad(filepath.Clean(literal)) {
					offer(literal)
				}
			}
		case hasValue && !strings.Contains(option, "/"):
			if !l.hints().TakesText(option) {
				offer(l.expandHome(strings.TrimPrefix(value, "@")))
			}
		case strings.HasPrefix(arg, "-"):
			if len(arg) > 2 && arg[2] == '/' { // as in -I/usr/include
				offer(arg[2:])
			}
		default:
			offer(l.expandHome(strings.TrimPrefix(strings.TrimPrefix(arg, "@"), "file://")))
		}
	}
}

// patternAt returns which argument is the pattern of a program such as grep, or 0.
func (l *Recorder) patternAt(argv []string) int {
	for i := 1; i < len(argv) && argv[i] != "-f" && argv[i] != "--file"; i++ {
		isCount := strings.Trim(argv[i], "0123456789") == ""
		if strings.HasPrefix(argv[i], "-") || isCount || argv[i] == "grep" {
			continue
		}
		if l.hints().TakesPattern(argv[0]) || argv[1] == "grep" {
			return i
		}
		break
	}
	return 0
}

func (l *Recorder) isCode(argv []string, i int) bool {
	return strings.HasPrefix(argv[i-1], "-") && strings.ContainsAny(argv[i], `"'({;`) && l.hints().TakesCode(argv[i-1]) && !shell.IsShell(argv[0])
}

// quotedPaths finds the string literals in source code that are whole paths.
func quotedPaths(code string) []string {
	var paths []string
	for {
		start := strings.IndexAny(code, `"'`)
		if start < 0 {
			return paths
		}
		var literal string
		literal, code, _ = strings.Cut(code[start+1:], code[start:start+1])
		if strings.HasPrefix(literal, "/") || strings.HasPrefix(literal, "~/") || strings.HasPrefix(literal, ".") {
			paths = append(paths, literal)
		}
	}
}

func (l *Recorder) expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return l.spec.RelocatedPath(l.spec.Home) + path[1:]
	}
	return path
}
