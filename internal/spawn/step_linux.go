// Package spawn starts a command behind a list of prepared system calls.
//
// The walls describe their set-up as [Step] values. [Start] runs them in a
// forked child that never returns to the Go runtime, so Go boots only once and
// the child, being single-threaded, may make or enter a user namespace.
package spawn

import (
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Step is one system call with prepared arguments.
type Step struct {
	// Purpose completes the sentence "cannot …" when the call fails.
	Purpose string

	name      string
	trap      uintptr
	args      []Arg
	result    *Slot
	tolerated unix.Errno
}

// Call returns a step that makes the system call trap, known as name.
func Call(name string, trap uintptr, args ...Arg) Step {
	return Step{name: name, trap: trap, args: args}
}

// For gives steps their purpose.
func For(purpose string, steps ...Step) []Step {
	for i := range steps {
		steps[i].Purpose = purpose
	}
	return steps
}

// Into stores the call's result in slot, or -1 after a tolerated error.
func (s Step) Into(slot *Slot) Step {
	s.result = slot
	return s
}

// Tolerate lets the set-up go on when the call fails with errno.
func (s Step) Tolerate(errno unix.Errno) Step {
	s.tolerated = errno
	return s
}

// String shows the call much as strace would.
func (s Step) String() string {
	args := make([]string, len(s.args))
	for i, arg := range s.args {
		args[i] = arg.String()
	}
	text := s.name + "(" + strings.Join(args, ", ") + ")"
	if s.result != nil {
		text = s.result.name + " = " + text
	}
	if s.tolerated != 0 {
		text += " or " + unix.ErrnoName(s.tolerated)
	}
	return text
}

// A Slot carries one step's result, usually a descriptor, to later steps. Its
// first four bytes are the value, so it can end a struct that the kernel reads.
type Slot struct {
	value int32
	name  string
}

// NewSlot returns an empty slot that printed steps call name.
func NewSlot(name string) *Slot { return &Slot{value: -1, name: name} }

// An Arg is an argument of a step.
type Arg struct {
	pointer unsafe.Pointer
	value   uintptr
	text    string
	kind    argKind
}

type argKind uint8

const (
	argNumber argKind = iota
	argFlags
	argString
	argRef
	argSlot
)

// Int is a number.
func Int(n int) Arg { return Arg{value: uintptr(n)} }

// Flags is a set of bits.
func Flags(bits uintptr) Arg { return Arg{kind: argFlags, value: bits} }

// String is a pointer to a NUL-terminated copy of s.
func String(s string) Arg {
	terminated := make([]byte, len(s)+1)
	copy(terminated, s)
	return Arg{kind: argString, pointer: unsafe.Pointer(&terminated[0]), text: s}
}

// Ref is a pointer to a value that the kernel reads, printed as {text}.
func Ref[T any](value *T, text string) Arg {
	return Arg{kind: argRef, pointer: unsafe.Pointer(value), text: text}
}

// From is the result that an earlier step stored in slot.
func From(slot *Slot) Arg {
	return Arg{kind: argSlot, pointer: unsafe.Pointer(&slot.value), text: slot.name}
}

func (a Arg) String() string {
	const longest = 200
	switch a.kind {
	case argFlags:
		return "0x" + strconv.FormatUint(uint64(a.value), 16)
	case argString:
		if len(a.text) > longest {
			return strconv.Quote(a.text[:longest]) + "..."
		}
		return strconv.Quote(a.text)
	case argRef:
		return "{" + a.text + "}"
	case argSlot:
		return a.text
	default:
		return strconv.Itoa(int(a.value))
	}
}
