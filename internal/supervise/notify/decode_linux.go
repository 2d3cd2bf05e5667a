package notify

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"cordon/internal/base/sockaddr"
)

// maxArguments is how many of a new program's arguments are read.
const maxArguments = 256

// arg returns an argument, or 0 if the call has no such argument.
func (c *Call) arg(a Arg) uint64 {
	if a == none {
		return 0
	}
	return c.Args[a.Index()]
}

// asInt converts an argument that is a C int. The kernel ignores its high 32 bits, so they are dropped here too.
func asInt(value uint64) int { return int(int32(value)) }

// Flags returns the call's flags, or 0 if it takes none.
func (c *Call) Flags() int { return asInt(c.arg(c.FlagsArg)) }

// Target returns the pid that the call acts on, or the key or the id of its System V object.
func (c *Call) Target() int { return asInt(c.arg(c.TargetArg)) }

// Operand returns one of the operands that the call's [Op] lists, counted from 0.
func (c *Call) Operand(n int) uint64 {
	if c.OperandsArg == none {
		return 0
	}
	return c.arg(c.OperandsArg + Arg(n))
}

// IntOperand is [Call.Operand] for a C int.
func (c *Call) IntOperand(n int) int { return asInt(c.Operand(n)) }

// Descriptor returns the caller's file descriptor that names the call's file, or the directory at which its path
// starts. It is AT_FDCWD for a call that takes none.
func (c *Call) Descriptor() int32 { return c.descriptorOf(c.File) }

func (c *Call) descriptorOf(file FileArgs) int32 {
	if file.FD == none {
		return unix.AT_FDCWD
	}
	return int32(c.arg(file.FD))
}

// HasNullPath reports whether the call's path is a null pointer, or the call takes no path.
func (c *Call) HasNullPath() bool { return c.arg(c.File.Path) == 0 }

// HasEmptyPath reports whether the call's path is the empty string.
func (c *Call) HasEmptyPath() bool {
	first, err := c.read(c.arg(c.File.Path), 1)
	return err == nil && first[0] == 0
}

// NamesDescriptor reports whether the call has a file descriptor and no path, or an empty one. If it acts on anything,
// it then acts on the file that the descriptor holds open.
func (c *Call) NamesDescriptor() bool {
	return c.File.FD != none && (c.HasNullPath() || c.HasEmptyPath())
}

// Lookup reads the path of the file that the call acts on.
func (c *Call) Lookup() (Lookup, error) { return c.lookupOf(c.File, c.followsSymlink()) }

// NewLookup reads the path that a link or a rename creates.
func (c *Call) NewLookup() (Lookup, error) { return c.lookupOf(c.NewFile, false) }

// lookupOf returns a lookup with an empty path if it fails.
func (c *Call) lookupOf(file FileArgs, follow bool) (Lookup, error) {
	path, err := c.ReadString(c.arg(file.Path))
	return Lookup{Dir: c.descriptorOf(file), Path: path, Follow: follow}, err
}

func (c *Call) followsSymlink() bool {
	switch c.follow {
	case always:
		return true
	case unlessFlag:
		return c.Flags()&unix.AT_SYMLINK_NOFOLLOW == 0
	case ifFlag:
		return c.Flags()&unix.AT_SYMLINK_FOLLOW != 0
	default:
		return false
	}
}

// OpenFlags returns the flags of an [Open] or an [OpenHow] call. inRoot is set for RESOLVE_IN_ROOT.
func (c *Call) OpenFlags() (flags int, inRoot bool, err error) {
	if c.Op != OpenHow {
		return c.Flags(), false, nil
	}
	// A struct open_how has three words: the flags, the mode, and how to resolve the path.
	how, err := c.read(c.Operand(0), unix.SizeofOpenHow)
	if err != nil {
		return 0, false, err
	}
	if len(how) < unix.SizeofOpenHow {
		return 0, false, unix.EFAULT
	}
	return asInt(wordAt(how, 0)), wordAt(how, 2)&unix.RESOLVE_IN_ROOT != 0, nil
}

// OpenFlagsAndMode returns the flags of an [Open], [OpenHow] or [Create] call, and the mode of a file that it creates.
func (c *Call) OpenFlagsAndMode() (flags int, mode uint32, err error) {
	switch c.Op {
	case Create:
		return unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, uint32(c.Operand(0)), nil
	case OpenHow:
		how := c.ReadBytes(c.Operand(0), unix.SizeofOpenHow)
		if len(how) < unix.SizeofOpenHow {
			return 0, 0, unix.EFAULT
		}
		return asInt(wordAt(how, 0)), uint32(wordAt(how, 1)), nil
	default:
		return c.Flags(), uint32(c.Operand(0)), nil
	}
}

// Times reads the access time and the modification time of a [SetTimes] call. It returns nil for a null pointer,
// which sets both to the present.
func (c *Call) Times() ([]unix.Timespec, error) {
	address := c.Operand(0)
	if address == 0 {
		return nil, nil
	}
	size := 4 * wordSize
	if c.times == utimbuf {
		size = 2 * wordSize
	}
	raw := c.ReadBytes(address, size)
	if len(raw) != size {
		return nil, unix.EFAULT
	}
	field := func(index int) int64 { return int64(wordAt(raw, index)) }
	switch c.times {
	case utimbuf:
		return []unix.Timespec{{Sec: field(0)}, {Sec: field(1)}}, nil
	case timeval:
		return []unix.Timespec{{Sec: field(0), Nsec: 1000 * field(1)}, {Sec: field(2), Nsec: 1000 * field(3)}}, nil
	default:
		return []unix.Timespec{{Sec: field(0), Nsec: field(1)}, {Sec: field(2), Nsec: field(3)}}, nil
	}
}

// SocketAddress reads the address of a [Bind] or a [Connect] call. It returns the zero address if it fails.
func (c *Call) SocketAddress() (sockaddr.Address, error) {
	// No family that the filter allows has a longer address than AF_UNIX.
	size := min(uint32(c.Operand(1)), unix.SizeofSockaddrUnix)
	raw, err := c.read(c.Operand(0), int(size))
	if err != nil {
		return sockaddr.Address{}, err
	}
	return sockaddr.Parse(raw), nil
}

// AdoptArgv reads the arguments of an [Execute] call, which [Call.Argv] returns from then on. So the caller counts as
// the program that it is about to become. An argument that is longer than a path can be comes out empty.
func (c *Call) AdoptArgv() error {
	argv := []string{}
	address := c.Operand(0)
	if address == 0 { // The kernel takes a null pointer for an empty list.
		c.argv = argv
		return nil
	}
	pointers := c.ReadBytes(address, maxArguments*wordSize)
	for i := range maxArguments {
		if len(pointers) < (i+1)*wordSize {
			return unix.EFAULT
		}
		pointer := wordAt(pointers, i)
		if pointer == 0 {
			break
		}
		argument, err := c.ReadString(pointer)
		if err != nil && !errors.Is(err, unix.ENAMETOOLONG) {
			return err
		}
		argv = append(argv, argument)
	}
	c.argv = argv
	return nil
}

// wordAt returns an element of an array of 64-bit words.
func wordAt(raw []byte, index int) uint64 { return binary.NativeEndian.Uint64(raw[index*wordSize:]) }
