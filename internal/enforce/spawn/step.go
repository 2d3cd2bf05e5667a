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
	// toleratesMissing is set if ENOENT is tolerated too.
	toleratesMissing bool
	// hasFallback is set if the next step runs only when this one fails.
	hasFallback bool
}

// Call returns a step that makes the system call trap, known as name.
func Call(name string, trap uintptr, args ...Arg) Step {
	return Step{name: name, trap: trap, args: args}
}

// For sets the Purpose of each step, and returns the steps.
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

// Else returns s, and a fallback that runs only if s fails. Then s stores -1.
func (s Step) Else(fallback Step) []Step {
	s.hasFallback = true
	return []Step{s, fallback}
}

// String shows the call much as strace would.
func (s Step) String() string {
	text := s.name + "(" + join(s.args) + ")"
	if s.result != nil {
		text = s.result.name + " = " + text
	}
	if s.tolerated != 0 {
		text += " or " + unix.ErrnoName(s.tolerated)
	}
	if s.toleratesMissing {
		text += " or ENOENT"
	}
	if s.hasFallback {
		text += " or else"
	}
	return text
}

// A Slot carries one step's result, usually a descriptor, to later steps.
type Slot struct{ name string }

// NewSlot returns a slot that printed steps call name.
func NewSlot(name string) *Slot { return &Slot{name} }

// An Arg is an argument of a step.
type Arg struct {
	kind   argKind
	value  uintptr
	text   string
	slot   *Slot
	memory *memory
}

// memory is what a pointer argument points to: bytes, or a row of words.
type memory struct {
	bytes []byte
	words []Arg
}

type argKind uint8

const (
	argNumber argKind = iota
	argFlags
	argSlot
	argString
	argBytes
	argWords
)

// Int is a number.
func Int(n int) Arg { return Arg{value: uintptr(n)} }

// Flags is a set of bits.
func Flags(bits uintptr) Arg { return Arg{kind: argFlags, value: bits} }

// From is the result that an earlier step stored in slot.
func From(slot *Slot) Arg { return Arg{kind: argSlot, slot: slot} }

// String is a pointer to s, terminated by a NUL.
func String(s string) Arg { return Arg{kind: argString, text: s} }

// Ref is a pointer to a copy of values, which must hold no pointers. It prints as {text}.
func Ref[T any](text string, values ...T) Arg {
	size := len(values) * int(unsafe.Sizeof(values[0]))
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size)
	return Arg{kind: argBytes, text: text, memory: &memory{bytes: bytes}}
}

// Words is a pointer to a struct or an array whose fields each take one machine
// word. On a little-endian machine a word also serves for a narrower last field.
func Words(fields ...Arg) Arg { return Arg{kind: argWords, memory: &memory{words: fields}} }

func (a Arg) String() string {
	const longest = 200
	switch a.kind {
	case argFlags:
		return "0x" + strconv.FormatUint(uint64(a.value), 16)
	case argSlot:
		return a.slot.name
	case argString:
		if len(a.text) > longest {
			return strconv.Quote(a.text[:longest]) + "..."
		}
		return strconv.Quote(a.text)
	case argBytes:
		return "{" + a.text + "}"
	case argWords:
		return "{" + join(a.memory.words) + "}"
	default:
		return strconv.Itoa(int(a.value))
	}
}

func join(args []Arg) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.String()
	}
	return strings.Join(texts, ", ")
}
