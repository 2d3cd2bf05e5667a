package spawn

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Plan is everything that happens between fork and the command's first
// instruction. Three processes share the work:
//
//	supervisor ─fork─▶ helper ─fork─▶ pid 1 ─fork─▶ command
//	                   Enter          Init          Confine, then execve
//
// The helper exists because a pid namespace applies only to children. It hands
// pid 1 to the supervisor as a child and exits.
type Plan struct {
	// Enter makes or joins the namespaces, the pid namespace among them.
	Enter []Step
	// Init prepares what pid 1 and the command share.
	Init []Step
	// Confine applies to the command alone.
	Confine []Step

	// Programs are the paths to try for Argv[0], in order, as execvp does.
	Programs []string
	Argv     []string
	Env      []string
}

// A Stage is a run of steps, and the process that takes them.
type Stage struct {
	Process string
	Steps   []Step
}

// Stages returns every step in order, with those that pid 1 needs for itself.
func (p *Plan) Stages() [stageCount]Stage { return p.stages(new(Slot)) }

func (p *Plan) stages(signals *Slot) [stageCount]Stage {
	signals.name = "signals"
	childExited := uint64(1) << (unix.SIGCHLD - 1)
	return [stageCount]Stage{
		stageEnter: {"helper", p.Enter},
		stageInit:  {"pid 1", p.Init},
		stageServe: {"pid 1, before it forks the command", slices.Concat(
			For("tie pid 1 to cordon's life", Prctl(unix.PR_SET_PDEATHSIG, Int(int(unix.SIGKILL)))),
			For("listen for ended processes", Call("signalfd4", unix.SYS_SIGNALFD4, Int(-1),
				Ref(&childExited, "SIGCHLD"), Int(sigsetSize), Flags(unix.SFD_CLOEXEC|unix.SFD_NONBLOCK)).Into(signals)),
		)},
		stageConfine: {"command", p.Confine},
	}
}

// A StepError says which step failed. The command did not start.
type StepError struct {
	Step  Step
	Errno unix.Errno
}

func (e *StepError) Error() string {
	return fmt.Sprintf("cannot %s: %s: %v", e.Step.Purpose, e.Step.name, e.Errno)
}

func (e *StepError) Unwrap() error { return e.Errno }

// An ExecError says that the walls stood but no program could be executed.
type ExecError struct{ Errno unix.Errno }

func (e *ExecError) Error() string { return e.Errno.Error() }

// scriptShell runs an executable file that has no #! line.
const scriptShell = "/bin/sh"

// A program is one attempt at execve.
type program struct {
	path       *byte
	scriptArgv []*byte
}

// newChild lays the plan out in memory, since the child cannot allocate.
func newChild(plan *Plan) (*child, error) {
	c := &child{everySignal: ^uint64(0)}
	for i, stage := range plan.stages(&c.signals) {
		for j := range stage.Steps {
			if err := stage.Steps[j].check(); err != nil {
				return nil, err
			}
		}
		c.stages[i] = stage.Steps
	}
	if err := c.prepareExec(plan); err != nil {
		return nil, fmt.Errorf("an argument or a variable holds a NUL byte: %w", err)
	}
	return c, nil
}

// check refuses a step that the kernel would read differently than it prints.
func (s *Step) check() error {
	if len(s.args) > maxArgs || slices.ContainsFunc(s.args, func(a Arg) bool { return strings.Contains(a.text, "\x00") }) {
		return &StepError{Step: *s, Errno: unix.EINVAL}
	}
	return nil
}

func (c *child) prepareExec(plan *Plan) (err error) {
	if c.argv, err = syscall.SlicePtrFromStrings(plan.Argv); err != nil {
		return err
	}
	if c.env, err = syscall.SlicePtrFromStrings(plan.Env); err != nil {
		return err
	}
	shell, err := syscall.BytePtrFromString(scriptShell)
	if err != nil {
		return err
	}
	for _, name := range plan.Programs {
		path, err := syscall.BytePtrFromString(name)
		if err != nil {
			return err
		}
		c.programs = append(c.programs, program{path, append([]*byte{shell, path}, c.argv[1:]...)})
	}
	return nil
}
