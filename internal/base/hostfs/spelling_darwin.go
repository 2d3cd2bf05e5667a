package hostfs

import (
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"
)

// spellingOnDisk returns an existing path with its last name spelled as the disk stores it. A Mac's disk ignores case
// and how accents are composed, whereas rules are compared byte by byte.
func spellingOnDisk(path string) string {
	stored, err := storedName(path)
	if err != nil {
		return path
	}
	// For the root of a volume or a hard link, the disk may give an altogether different name.
	dir, name := filepath.Split(path)
	if !strings.EqualFold(norm.NFC.String(stored), norm.NFC.String(name)) {
		return path
	}
	return dir + stored
}

// storedName asks getattrlist(2) for the name of the file at path, without following a symlink there.
func storedName(path string) (string, error) {
	cPath, err := unix.BytePtrFromString(path)
	if err != nil {
		return "", err
	}
	request := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_NAME}
	var reply struct {
		_    uint32   // the length of the reply
		_    [2]int32 // an attrreference_t that points to name
		name [unix.PathMax]byte
	}
	_, _, errno := unix.Syscall6(unix.SYS_GETATTRLIST, //nolint:staticcheck // x/sys has no wrapper
		uintptr(unsafe.Pointer(cPath)), uintptr(unsafe.Pointer(&request)),
		uintptr(unsafe.Pointer(&reply)), unsafe.Sizeof(reply), unix.FSOPT_NOFOLLOW, 0)
	if errno != 0 {
		return "", errno
	}
	return unix.ByteSliceToString(reply.name[:]), nil
}
