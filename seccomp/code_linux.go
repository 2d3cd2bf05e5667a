package seccomp

import (
	"math"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// code is a piece of a BPF program. A piece that is run on a condition always returns. So the code after a failed
// condition still finds the accumulator as it was.
type code []bpf.Instruction

// These are the offsets of the fields of struct seccomp_data, which is the program's input.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16
)

var (
	allow          = code{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}}
	kill           = code{bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS}}
	refuse         = fail(unix.EPERM)
	notImplemented = fail(unix.ENOSYS)
	// ignore makes a call return 0 without the kernel carrying it out.
	ignore = fail(0)
)

func fail(errno unix.Errno) code {
	return code{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// join puts pieces of code one after another.
func join(pieces ...code) code { return slices.Concat(pieces...) }

func loadWord(offset uint32) code { return code{bpf.LoadAbsolute{Off: offset, Size: 4}} }

// loadArg loads the low 32 bits of an argument into the accumulator. Of every argument that the filter checks, the
// kernel uses no more than those. Comparing all 64 would let a caller disguise a value by setting high bits.
func loadArg(index uint32) code { return loadWord(offsetArgs + 8*index) }

// loadArgBits loads only the bits of an argument that are set in mask.
func loadArgBits(index, mask uint32) code {
	return append(loadArg(index), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask})
}

// ifEqual runs then if the accumulator equals value.
func ifEqual(value uint32, then code) code { return branch(bpf.JumpEqual, value, then) }

// ifAnyBit runs then if the accumulator has one of bits set.
func ifAnyBit(bits uint32, then code) code { return branch(bpf.JumpBitsSet, bits, then) }

// ifOneOf runs then if the accumulator equals one of values.
func ifOneOf(values []uint32, then code) code {
	last := len(values) - 1
	lastBranch := ifEqual(values[last], then)
	lastTestLength := len(lastBranch) - len(then)

	// A match with an earlier value jumps over the remaining tests, to the same copy of then.
	var tests code
	for i, value := range values[:last] {
		remainingTests := last - 1 - i + lastTestLength
		tests = append(tests, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(remainingTests)})
	}
	return join(tests, lastBranch)
}

// branch runs then if the test of the accumulator against value holds, and otherwise continues after it.
func branch(test bpf.JumpTest, value uint32, then code) code {
	return join(skipUnless(test, value, len(then)), then)
}

// skipUnless skips the next length instructions, unless the test of the accumulator against value holds.
func skipUnless(test bpf.JumpTest, value uint32, length int) code {
	if length > math.MaxUint8 {
		// A conditional jump has only 8 bits for its distance, so it is combined with an unconditional one.
		return code{bpf.JumpIf{Cond: test, Val: value, SkipTrue: 1}, bpf.Jump{Skip: uint32(length)}}
	}
	return code{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(length)}}
}
