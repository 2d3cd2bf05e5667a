package hostfs

import (
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"
)

// spellingOnDisk returns a path that exists with its last name as the disk has it, which ignores case.
func spellingOnDisk(path string) string {
	var reply struct {
		_              uint32
		offset, length int32
		name           [unix.PathMax]byte
	}
	wanted := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_NAME}
	text, err := unix.BytePtrFromString(path)
	if err != nil {
		return path
	}
	_, _, errno := unix.Syscall6(unix.SYS_GETATTRLIST, uintptr(unsafe.Pointer(text)), uintptr(unsafe.Pointer(&wanted)), //nolint:staticcheck // x/sys has no wrapper
		uintptr(unsafe.Pointer(&reply)), unsafe.Sizeof(reply), unix.FSOPT_NOFOLLOW, 0)
	// A volume's root or a hard link may give another name altogether.
	dir, name := filepath.Split(path)
	if own := unix.ByteSliceToString(reply.name[:]); errno == 0 && strings.EqualFold(norm.NFC.String(own), norm.NFC.String(name)) {
		return dir + own
	}
	return path
}
