// Package seccomp builds the system call wall: a seccomp filter that allows only listed calls, on amd64 and arm64.
//
// A refused call fails with an errno, because toolchains probe for features and must survive the answer. Only a
// call for another architecture, for which no answer would be of use, kills the process.
//
// The names and numbers of calls, and the ids of architectures, come from go-seccomp-bpf. Its compiler is not used.
// That compares all 64 bits of an argument of which the kernel reads 32, does not reload the call's number after
// checking an argument, and cannot install a filter with a listener.
//
// Start reading at the lists in calls_linux.go, then arguments_linux.go, and then program_linux.go, which joins
// them. host_linux.go has the stricter rules for a process that has no namespaces of its own.
package seccomp

import (
	"fmt"
	"runtime"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// Options adapts the filter to what the other walls leave open.
type Options struct {
	// Host is nil for a process in namespaces of its own.
	Host *Host
	// RefuseGroupKill refuses kill(0, …), which reaches the whole process group, even outside the pid namespace.
	RefuseGroupKill bool
	// RefuseDebugging refuses ptrace and the other calls that reach into another process.
	RefuseDebugging bool
	// FixAffinity refuses sched_setaffinity, so that every process stays on the CPUs that it was given.
	FixAffinity bool
	// KillOnRawSocket kills a process that asks for a raw or packet socket. With ReportRefusals the call is sent
	// to the listener instead, which must end the run.
	KillOnRawSocket bool
	// Traps selects allowed calls that are sent to the listener before the kernel carries them out.
	Traps []Trap
	// ReportRefusals sends refused calls to the listener too, which then fails them with the filter's errno.
	ReportRefusals bool
}

// usesListener reports whether the filter sends any call to a listener.
func (o Options) usesListener() bool { return o.Host != nil || o.ReportRefusals || len(o.Traps) > 0 }

// A Trap selects calls by their name, and perhaps by their arguments.
type Trap struct {
	Name string
	// First, unless it is 0, selects only the calls that have this value as their first argument.
	First uint32
	// Bits, unless it is 0, selects only the calls that have one of these bits set in the argument whose index,
	// counted from 0, is Argument.
	Bits     uint32
	Argument int
}

// A Filter is a seccomp program that is ready to install.
type Filter struct {
	target  *arch.Info
	program code
}

// New builds the filter for this machine's architecture.
func New(options Options) (*Filter, error) {
	var target *arch.Info
	switch runtime.GOARCH {
	case "amd64":
		target = arch.X86_64
	case "arm64":
		target = arch.AARCH64
	default:
		return nil, fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	return &Filter{target: target, program: compile(target, options)}, nil
}

// Program returns the filter's instructions. The caller must not change them.
func (f *Filter) Program() []bpf.Instruction { return f.program }

// CallName returns the name of the system call that has this number, or "" if there is none.
func (f *Filter) CallName(number uint32) string { return f.target.SyscallNumbers[int(number)] }

// Steps returns the steps that install the filter. The process must have no_new_privs set.
//
// Unless listener is nil, it receives the file descriptor of the filter's listener. The kernel gives none to a
// process that is under a filter with a listener already. The slot then receives -1, and the filter is installed
// with each notification replaced by its fallback: see [Notification].
func (f *Filter) Steps(listener *spawn.Slot) ([]spawn.Step, error) {
	raw, err := bpf.Assemble(f.program)
	if err != nil {
		return nil, fmt.Errorf("cannot assemble the system call filter: %w", err)
	}
	fallback := install(withoutListener(raw), 0)
	steps := []spawn.Step{fallback}
	if listener != nil {
		steps = install(raw, uintptr(KernelListenerFlags())).Into(listener).Else(fallback)
	}
	return spawn.For("install the system call filter", steps...), nil
}

// ListenerTrial returns a step that fails unless the process can have a listener. Its filter allows every call.
func ListenerTrial() spawn.Step {
	allowAll := []bpf.RawInstruction{{Op: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	return install(allowAll, uintptr(KernelListenerFlags()))
}

func install(raw []bpf.RawInstruction, flags uintptr) spawn.Step {
	// These two words are a struct sock_fprog. A raw instruction is laid out as a struct sock_filter.
	program := spawn.Words(spawn.Int(len(raw)), spawn.Ref("instructions", raw...))
	return spawn.Call("seccomp", unix.SYS_SECCOMP, spawn.Int(unix.SECCOMP_SET_MODE_FILTER), spawn.Flags(flags), program)
}
