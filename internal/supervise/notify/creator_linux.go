package notify

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

var _ event.Creator = (*Call)(nil)

// CreatesExclusively is part of [event.Creator].
func (c *Call) CreatesExclusively() bool {
	if c.Op != Open && c.Op != OpenHow {
		return false
	}
	const exclusive = unix.O_CREAT | unix.O_EXCL
	flags, _, err := c.OpenFlags()
	return err == nil && flags&exclusive == exclusive
}
