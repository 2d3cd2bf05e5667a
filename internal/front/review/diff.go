package review

import (
	"bufio"
	"errors"
	"io"

	"cordon/internal/base/filetree"
)

// Diff writes the changes as git diff --binary would. With omitBinary it only names the binary files that differ.
func (p *Pending) Diff(to io.Writer, changes []Change, omitBinary bool) error {
	// A bufio.Writer keeps its first error for Flush, so the single writes need no checks.
	out := bufio.NewWriter(to)
	var err error
	for _, c := range changes {
		err = p.diffChange(out, c, omitBinary)
		if err != nil {
			break
		}
	}
	return errors.Join(err, out.Flush(), p.close())
}

func (p *Pending) diffChange(out *bufio.Writer, c Change, omitBinary bool) error {
	if c.IsGits() {
		return nil
	}
	before, err := p.host.Open(c.Path, c.host)
	if err != nil {
		return err
	}
	defer before.Close()
	after, err := p.upper.Open(c.Path, c.next)
	if err != nil {
		return err
	}
	defer after.Close()
	return filetree.WritePatch(out, c.Path, before, after, omitBinary)
}
