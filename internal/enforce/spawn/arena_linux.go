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
	arenaSize = 64 << 20 // address space; only what is written takes memory
	wordSize  = unsafe.Sizeof(uintptr(0))
)

// An arena is memory that the supervisor shares with its children, at the same
// address, until the command is executed. Steps reach them by being compiled into it.
type arena struct {
	memory []byte
	used   uintptr
	// writers has the op that last filled each slot.
	writers map[*Slot]*op
	batches [][]Step
	count   uint32
}

func newArena() (*arena, error) {
	memory, err := unix.Mmap(-1, 0, arenaSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("cannot map memory for the steps: %w", err)
	}
	return &arena{memory: memory, writers: map[*Slot]*op{}}, nil
}

// free drops the supervisor's mapping. A second call does nothing, because another arena may have that address by then.
func (a *arena) free() {
	if a.memory != nil {
		_ = unix.Munmap(a.memory) // it cannot fail for a whole mapping
		a.memory = nil
	}
}

var (
	errFull    = errors.New("the policy and the command line are too large")
	errNUL     = errors.New("a string holds a NUL byte")
	errMisused = errors.New("the step is malformed")
)

// take returns n zeroed values.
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

func (a *arena) compile(steps []Step) ([]op, error) {
	if len(steps) > 0 && steps[len(steps)-1].hasFallback {
		return nil, errMisused
	}
	ops, err := take[op](a, len(steps))
	if err != nil {
		return nil, err
	}
	for i := range steps {
		if err := a.compileStep(&steps[i], &ops[i]); err != nil {
			return nil, fmt.Errorf("cannot %s: %w", steps[i].Purpose, err)
		}
	}
	a.batches = append(a.batches, steps)
	return ops, nil
}

func (a *arena) compileStep(step *Step, o *op) (err error) {
	if len(step.args) > maxArgs {
		return errMisused
	}
	o.trap, o.tolerated, o.hasFallback, o.number = step.trap, uint16(step.tolerated), step.hasFallback, a.count
	a.count++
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

// place returns an argument's value. For a slot that is where its value will be.
func (a *arena) place(arg Arg) (uintptr, error) {
	switch arg.kind {
	case argSlot:
		if writer := a.writers[arg.slot]; writer != nil {
			return addressOf(&writer.result), nil
		}
		return 0, errMisused
	case argString:
		if strings.Contains(arg.text, "\x00") {
			return 0, errNUL // the kernel would read less than was meant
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

// placeWords adds a final 0, which ends an array of strings.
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
		// The writer must be of this batch, or it may have run already, and serves one field only.
		writer := a.writers[field.slot]
		if writer == nil || writer.copyTo != 0 || writer.number < a.countBeforeBatch() {
			return 0, errMisused
		}
		writer.copyTo = addressOf(&words[i])
	}
	return addressOf(&words[0]), nil
}

func (a *arena) countBeforeBatch() (count uint32) {
	for _, batch := range a.batches {
		count += uint32(len(batch))
	}
	return count
}

func (a *arena) compileCommand(command Command) (execution, error) {
	var addresses [3]uintptr
	for i, texts := range [][]string{command.Programs, append([]string{"/bin/sh"}, command.Argv...), command.Env} {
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

// step returns the step that an op's number stands for.
func (a *arena) step(number uint32) Step { return slices.Concat(a.batches...)[number] }
