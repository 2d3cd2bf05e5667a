package notify

import (
	"os"
	"slices"
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

func TestEachRowIsWellFormed(t *testing.T) {
	isListed := map[string]bool{}
	for row := range Signatures() {
		_, isOnAMD64 := arch.X86_64.SyscallNames[row.Name]
		_, isOnARM64 := arch.AARCH64.SyscallNames[row.Name]
		if !isOnAMD64 && !isOnARM64 {
			t.Errorf("%s is no system call", row.Name)
		}
		if isListed[row.Name] || row.Op == Unknown {
			t.Errorf("%s has two rows, or no operation", row.Name)
		}
		isListed[row.Name] = true

		args := []Arg{
			row.File.FD, row.File.Path, row.NewFile.FD, row.NewFile.Path, row.FlagsArg, row.OperandsArg, row.TargetArg,
		}
		args = slices.DeleteFunc(args, func(a Arg) bool { return a == none })
		slices.Sort(args)
		if len(slices.Compact(slices.Clone(args))) != len(args) {
			t.Errorf("%s has one argument in two roles", row.Name)
		}
	}
}

// The kernel is the judge of the table here. Each call is made with its arguments where its row says that they are,
// on a symlink that leads nowhere. It must fail with ENOENT if, and only if, the decoder says that it follows that.
func TestTheKernelAgreesWithTheTable(t *testing.T) {
	native, err := arch.GetInfo("")
	must(t, err)
	for row := range Signatures() {
		number, isNative := native.SyscallNames[row.Name]
		// The opening calls have rules of their own, and setxattrat needs a struct that the table does not describe.
		if !isNative || row.File.Path == none || row.Op == Open || row.Op == OpenHow || row.Name == "setxattrat" {
			continue
		}
		t.Run(row.Name, func(t *testing.T) {
			_, errno := callByRow(t, row, number, "missing/link", 0)
			if errno == unix.ENOSYS {
				return // This kernel is older than the call.
			}
			if errno != unix.ENOENT {
				t.Fatalf("a path through a missing directory gives %v", errno)
			}
			for _, flags := range flagsToTry(row) {
				call, errno := callByRow(t, row, number, "link", flags)
				if follows := call.followsSymlink(); follows != (errno == unix.ENOENT) {
					t.Errorf("with flags %#x, following is %v by the table, but the kernel says %v", flags, follows, errno)
				}
			}
		})
	}
}

func flagsToTry(row Signature) []uint64 {
	switch row.follow {
	case unlessFlag:
		return []uint64{0, unix.AT_SYMLINK_NOFOLLOW}
	case ifFlag:
		return []uint64{0, unix.AT_SYMLINK_FOLLOW}
	default:
		return []uint64{0}
	}
}

// callByRow makes a call on a path in a new directory, which holds only a dangling symlink named "link".
func callByRow(t *testing.T, row Signature, number int, path string, flags uint64) (*Call, unix.Errno) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Symlink("missing/target", dir+"/link"))

	call := &Call{Signature: row}
	set := func(arg Arg, value uint64) {
		if arg != none {
			call.Args[arg.Index()] = value
		}
	}
	setFile := func(file FileArgs, name string) {
		if file.FD == none {
			name = dir + "/" + name
		}
		set(file.FD, uint64(openPath(t, dir)))
		set(file.Path, cString(t, name))
	}
	if row.Op == MakeNode {
		set(arg0, cString(t, "target")) // Only the calls that make a symlink keep this.
	}
	if row.Op == SetAttribute || row.Op == RemoveAttribute {
		set(row.OperandsArg, cString(t, "user.test"))
	}
	setFile(row.File, path)
	setFile(row.NewFile, "new")
	set(row.FlagsArg, flags)

	a := call.Args
	_, _, errno := unix.Syscall6(uintptr(number),
		uintptr(a[0]), uintptr(a[1]), uintptr(a[2]), uintptr(a[3]), uintptr(a[4]), uintptr(a[5]))
	return call, errno
}
