package notify

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/supervise/guard"
)

// A metadataCheck asks the guard about one kind of change to a file's metadata.
type metadataCheck func(p *process, at event.Place) guard.Verdict

func anyMetadata(p *process, at event.Place) guard.Verdict {
	return p.guard.Change(event.Adjust, at)
}

// modeIn is for the calls that set a mode, which is in this argument.
func modeIn(argument int) metadataCheck {
	return func(p *process, at event.Place) guard.Verdict {
		return p.guard.Chmod(at, uint32(p.Args[argument]))
	}
}

// attribute is for the calls that set an extended attribute. An access control list is one, and sets the mode too.
func attribute(p *process, at event.Place) guard.Verdict { return p.guard.SetAttribute(at) }

func (p *process) adjust(n name, follow bool, check metadataCheck) error {
	if p.namesDescriptor(n) {
		return p.adjustOpenFile(int32(p.Args[n.dir]), check)
	}
	at, err := p.place(n, follow)
	if err != nil {
		return err
	}
	if p.Name == "utimensat" && p.ledger.Needless(p, at) {
		p.Skip(0)
	} else if p.obey(check(p, at), event.Adjust) {
		p.ledger.Changed(p, event.Adjust, at)
	}
	return nil
}

// adjustOpenFile leaves the record out, which has the file already if it was opened for writing.
func (p *process) adjustOpenFile(fd int32, check metadataCheck) error {
	at, err := p.placeOfDescriptor(fd)
	if err != nil {
		return err
	}
	p.obey(check(p, at), event.Adjust)
	return nil
}

func onDescriptor(check metadataCheck) func(*process) error {
	return func(p *process) error {
		fd := int32(p.Args[0])
		if fd < 0 {
			return unix.EBADF
		}
		return p.adjustOpenFile(fd, check)
	}
}
