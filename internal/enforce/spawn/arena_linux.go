package spawn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	arenaSize = 64 << 20 // This is address space. Only the pages that are written take memory.
	wordSize  = unsafe.Sizeof(uintptr(0))
)

// An arena is memory that the supervisor shares with its children, at the same
// address, until the command is executed. Steps reach them by being compiled into it.
type arena struct {
	memory []byte
	used   uintptr
	// writers has the op that last filled each slot.
	writers map[*Slot]*op
	// batches have all the steps that have been compiled, and count says how many. Their ops are numbered in order.
	batches [][]Step
	count   int
}

func newArena() (*arena, error) {
	const flags = unix.MAP_SHARED | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	memory, err := unix.Mmap(-1, 0, arenaSize, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return nil, fmt.Errorf("cannot map memory for the steps: %w", err)
	}
	return &arena{memory: memory, writers: map[*Slot]*op{}}, nil
}

// free drops the supervisor's mapping.
// A second call does nothing, because another arena may have that address by then.
func (a *arena) free() {
	if a.memory != nil {
		_ = unix.Munmap(a.memory) // This cannot fail for a whole mapping.
		a.memory = nil
	}
}

var (
	errFull    = errors.New("the policy and the command line are too large")
	errNUL     = errors.New("a string holds a NUL byte")
	errMisused = errors.New("the step is malformed")
)

// take allocates n zeroed values in the arena.
func take[T byte | uintptr | op](a *arena, n int) ([]T, error) {
	var one T
	start := a.used
	end := start + (uintptr(n)*unsafe.Sizeof(one)+wordSize-1)&^(wordSize-1)
	if end >= arenaSize {
		return nil, errFull
	}
	a.used = end
	return unsafe.Slice((*T)(unsafe.Pointer(&a.memory[start])), n), nil
}

func addressOf[T byte | uintptr](value *T) uintptr { return uintptr(unsafe.Pointer(value)) }

// wordAt is the inverse of addressOf, for the children.
//
//go:nosplit
//go:norace
//go:nocheckptr
func wordAt(address uintptr) *uintptr { return (*uintptr)(unsafe.Add(nil, address)) }

// compile lays a batch of steps out as the children read them.
func (a *arena) compile(steps []Step) ([]op, error) {
	if len(steps) > 0 && steps[len(steps)-1].hasFallback {
		return nil, errMisused
	}
	ops, err := take[op](a, len(steps))
	if err != nil {
		return nil, err
	}
	for i := range steps {
		ops[i].number = uint32(a.count + i)
		if err := a.compileStep(&steps[i], &ops[i]); err != nil {
			return nil, fmt.Errorf("cannot %s: %w", steps[i].Purpose, err)
		}
	}
	a.batches = append(a.batches, steps)
	a.count += len(steps)
	return ops, nil
}

// step returns the step from which the op with this number was compiled.
func (a *arena) step(number uint32) Step { return slices.Concat(a.batches...)[number] }

func (a *arena) compileStep(step *Step, o *op) (err error) {
	if len(step.args) > maxArgs {
		return errMisused
	}
	o.trap = step.trap
	o.tolerated = [2]uint8{uint8(step.tolerated)}
	if step.toleratesMissing {
		o.tolerated[1] = uint8(unix.ENOENT)
	}
	o.hasFallback = step.hasFallback
	injectFault(step, o)
	for i, arg := range step.args {
		if o.args[i], err = a.place(arg); err != nil {
			return err
		}
		if arg.kind == argSlot {
			o.indirect |= 1 << i
		}
	}
	if step.result != nil {
		a.writers[step.result] = o
	}
	return nil
}

// place copies an argument into the arena if need be, and returns the word to pass to the kernel.
// For a slot it returns the address at which the child will find that word.
func (a *arena) place(arg Arg) (uintptr, error) {
	switch arg.kind {
	case argSlot:
		if writer := a.writers[arg.slot]; writer != nil {
			return addressOf(&writer.result), nil
		}
		return 0, errMisused
	case argString:
		if strings.Contains(arg.text, "\x00") {
			return 0, errNUL // The kernel would read a shorter string than was meant.
		}
		return placeBytes(a, arg.text)
	case argBytes:
		return placeBytes(a, arg.memory.bytes)
	case argWords:
		return a.placeWords(arg.memory.words)
	default:
		return arg.value, nil
	}
}

func placeBytes[T string | []byte](a *arena, data T) (uintptr, error) {
	space, err := take[byte](a, len(data)+1)
	if err != nil {
		return 0, err
	}
	copy(space, data)
	return addressOf(&space[0]), nil
}

// placeWords lays out a struct or an array, and adds a final 0, which ends an array of strings.
func (a *arena) placeWords(fields []Arg) (uintptr, error) {
	words, err := take[uintptr](a, len(fields)+1)
	if err != nil {
		return 0, err
	}
	for i, field := range fields {
		if field.kind != argSlot {
			if words[i], err = a.place(field); err != nil {
				return 0, err
			}
			continue
		}
		// The op that fills the slot will copy its result here. It can do that for one field only,
		// and only if it belongs to this batch, as an earlier one may have run already.
		writer := a.writers[field.slot]
		if writer == nil || writer.copyTo != 0 || int(writer.number) < a.count {
			return 0, errMisused
		}
		writer.copyTo = addressOf(&words[i])
	}
	return addressOf(&words[0]), nil
}

// compileCommand lays out the arrays that execve needs.
func (a *arena) compileCommand(command Command) (execution, error) {
	var addresses [3]uintptr
	shellAndArgv := append([]string{"/bin/sh"}, command.Argv...)
	for i, texts := range [][]string{command.Programs, shellAndArgv, command.Env} {
		fields := make([]Arg, len(texts))
		for j, text := range texts {
			fields[j] = String(text)
		}
		var err error
		if addresses[i], err = a.placeWords(fields); err != nil {
			return execution{}, fmt.Errorf("cannot pass the command line: %w", err)
		}
	}
	return execution{programs: addresses[0], argv: addresses[1] + wordSize, env: addresses[2]}, nil
}
