package recorder

import "cordon/internal/base/event"

// An assumedProcess is an [event.Process] that cannot be inspected, because it has yet to start or has ended.
// It is assumed to see the files as they are at the start of the run.
type assumedProcess struct {
	recorder *Recorder
	argv     []string
}

func (r *Recorder) assume(argv []string) event.Process { return assumedProcess{r, argv} }

// Gone returns a process of which only the program's name is known.
func (r *Recorder) Gone(program string) event.Process { return r.assume([]string{program}) }

func (p assumedProcess) Argv() []string { return p.argv }

func (p assumedProcess) Find(path string) event.Place {
	resolved, rule := p.recorder.view.Explain(path)
	return event.Place{Path: resolved, Exists: p.recorder.files.existsAtStart(resolved, rule)}
}
