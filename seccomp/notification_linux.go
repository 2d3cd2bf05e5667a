package seccomp

import (
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The kernel ignores the low 16 bits of SECCOMP_RET_USER_NOTIF, so the filter puts its own verdict there. The kernel
// does not pass them on either: the listener learns them by running the same program in a BPF virtual machine.
const (
	// mediatedBit leaves the decision to the listener.
	mediatedBit = 1 << 15
	// killBit kills the process if there is no listener.
	killBit = 1 << 14
	// errnoMask covers the errno with which the call fails. With 0 it is carried out.
	errnoMask = 1<<12 - 1
)

// A Notification is the filter's verdict on a call that it sends to the listener. There are three kinds:
//   - A trapped call is allowed. The listener may still refuse it.
//   - A reported call is refused, and the listener only records that.
//   - A mediated call fails unless the listener allows it, or makes it in the caller's place.
//
// Without a listener, trapped and reported calls pass and fail just the same. A mediated call then falls back to
// passing or failing, as its rule says.
type Notification struct {
	// Refusal is the errno of a reported call, and 0 for the other kinds.
	Refusal    unix.Errno
	IsMediated bool
}

// ParseNotification decodes a value that the filter's program has returned. It reports false if that value does not
// send the call to the listener.
func ParseNotification(result uint32) (Notification, bool) {
	if result&unix.SECCOMP_RET_ACTION_FULL != unix.SECCOMP_RET_USER_NOTIF {
		return Notification{}, false
	}
	if result&mediatedBit != 0 {
		return Notification{IsMediated: true}, true
	}
	return Notification{Refusal: unix.Errno(result & errnoMask)}, true
}

func notify(verdict uint32) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF | verdict}
}

// rule sends the calls that the trap selects to the listener, and allows the others.
func (t Trap) rule() code {
	rule := code{notify(0)}
	if t.Bits != 0 {
		rule = join(loadArg(uint32(t.Argument)), ifAnyBit(t.Bits, rule), allow)
	}
	if t.First != 0 {
		rule = join(loadArg(0), ifEqual(t.First, rule), allow)
	}
	return rule
}

// reported returns a copy of rule in which every refusal goes by way of the listener.
func reported(rule code) code {
	rule = slices.Clone(rule)
	for i, instruction := range rule {
		ret, isReturn := instruction.(bpf.RetConstant)
		if isReturn && ret.Val&unix.SECCOMP_RET_ACTION_FULL == unix.SECCOMP_RET_ERRNO {
			rule[i] = notify(ret.Val & unix.SECCOMP_RET_DATA)
		}
	}
	return rule
}

// mediateOrAllow leaves a call to the listener, and allows it if there is none.
func mediateOrAllow() code { return code{notify(mediatedBit)} }

// mediateOrFail leaves a call to the listener, and fails it with errno if there is none.
func mediateOrFail(errno unix.Errno) code { return code{notify(mediatedBit | uint32(errno))} }

// withoutListener returns a copy of the program in which each notification is replaced by its fallback.
func withoutListener(program []bpf.RawInstruction) []bpf.RawInstruction {
	program = slices.Clone(program)
	for i, instruction := range program {
		if instruction.Op == unix.BPF_RET|unix.BPF_K {
			program[i].K = fallbackFor(instruction.K)
		}
	}
	return program
}

// fallbackFor returns the value that takes the place of one of the program's results if there is no listener.
func fallbackFor(result uint32) uint32 {
	errno := result & errnoMask
	switch {
	case result&unix.SECCOMP_RET_ACTION_FULL != unix.SECCOMP_RET_USER_NOTIF:
		return result
	case result&killBit != 0:
		return unix.SECCOMP_RET_KILL_PROCESS
	case errno == 0:
		return unix.SECCOMP_RET_ALLOW
	default:
		return unix.SECCOMP_RET_ERRNO | errno
	}
}
