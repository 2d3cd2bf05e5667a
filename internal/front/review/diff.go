package review

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git's choice
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sys/unix"
)

// IsGits reports whether a change is in a .git folder, where git applies no patch.
func (c *Change) IsGits() bool { return strings.Contains("/"+strings.ToLower(c.Path)+"/", "/.git/") }

// Diff writes the changes as git diff --binary would. forEyes leaves the content of binary files out.
func (p *Pending) Diff(to io.Writer, changes []Change, forEyes bool) error {
	out := bufio.NewWriter(to) // whose Flush reports every error
	var err error
	for _, c := range changes {
		before, after := c.host, c.next
		if !before.hasContent() {
			before = node{}
		}
		if !after.hasContent() {
			after = node{}
		}
		switch {
		case err != nil, c.IsGits(), before.Mode == 0 && after.Mode == 0:
		case before.Mode != 0 && after.Mode != 0 && before.kind() != after.kind():
			err = errors.Join(p.diffFile(out, c.Path, before, node{}, forEyes), p.diffFile(out, c.Path, node{}, after, forEyes))
		default:
			err = p.diffFile(out, c.Path, before, after, forEyes)
		}
	}
	return errors.Join(err, out.Flush(), p.close())
}

func gitMode(n node) string {
	switch {
	case n.Mode == 0:
		return ""
	case n.kind() == unix.S_IFLNK:
		return "120000"
	case n.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// A side is one version of a file.
type side struct {
	content
	name, mode, id string
	// text is nil for a binary file.
	text []byte
}

func readSide(t *tree, prefix, path string, n node) (s side, err error) {
	const largestText = 8 << 20
	if s.content, err = t.open(path, n); err != nil {
		return s, err
	}
	if s.name, s.mode, s.id, s.text = "/dev/null", gitMode(n), strings.Repeat("0", 2*sha1.Size), []byte{}; n.Mode == 0 {
		return s, nil
	}
	var text bytes.Buffer
	sum := sha1.New() //nolint:gosec // git's choice
	_, _ = fmt.Fprintf(sum, "blob %d\x00", s.Size())
	to := io.Writer(sum)
	if s.Size() <= largestText {
		to = io.MultiWriter(sum, &text)
	}
	_, err = io.Copy(to, io.NewSectionReader(s, 0, s.Size()))
	s.name, s.id, s.text = quote(prefix+path), fmt.Sprintf("%x", sum.Sum(nil)), append(s.text, text.Bytes()...)
	if s.Size() > largestText || bytes.IndexByte(s.text, 0) >= 0 {
		s.text = nil
	}
	return s, err
}

func (p *Pending) diffFile(out *bufio.Writer, path string, before, after node, forEyes bool) error {
	a, errA := readSide(p.host, "a/", path, before)
	defer a.close()
	b, errB := readSide(p.copy, "b/", path, after)
	defer b.close()
	if err := errors.Join(errA, errB); err != nil || a.id == b.id && a.mode == b.mode {
		return err
	}
	line := func(words ...string) { _, _ = out.WriteString(strings.Join(words, " ") + "\n") }
	switch line("diff --git", quote("a/"+path), quote("b/"+path)); {
	case a.mode == "":
		line("new file mode", b.mode)
	case b.mode == "":
		line("deleted file mode", a.mode)
	case a.mode != b.mode:
		line("old mode", a.mode+"\nnew mode", b.mode)
	}
	switch {
	case a.id == b.id:
		return nil
	case a.mode == b.mode:
		line("index", a.id+".."+b.id, a.mode)
	default:
		line("index", a.id+".."+b.id)
	}
	switch {
	case a.text != nil && b.text != nil:
		if patch := diff.Diff(a.name, a.text, b.name, b.text); patch != nil {
			_, hunks, _ := bytes.Cut(patch, []byte("\n"))
			_, _ = out.Write(hunks)
		}
		return nil
	case forEyes:
		line("Binary files", a.name, "and", b.name, "differ")
		return nil
	}
	line("GIT binary patch\nliteral", fmt.Sprint(b.Size()))
	lines := bufio.NewWriterSize(base85Lines{out}, bytesPerLine)
	packer := zlib.NewWriter(lines)
	_, err := io.Copy(packer, io.NewSectionReader(b, 0, b.Size()))
	err = errors.Join(err, packer.Close(), lines.Flush())
	line()
	return err
}

const bytesPerLine = 52

// base85Lines writes as git does, whose alphabet is its own.
type base85Lines struct{ *bufio.Writer }

func (w base85Lines) Write(data []byte) (int, error) {
	const lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	const digits = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	for part := range slices.Chunk(data, bytesPerLine) {
		line := []byte{lengths[len(part)-1]}
		for group := range slices.Chunk(part, 4) {
			value := binary.BigEndian.Uint32(append(group, 0, 0, 0))
			for weight := uint32(85 * 85 * 85 * 85); weight > 0; weight /= 85 {
				line = append(line, digits[value/weight%85])
			}
		}
		if _, err := w.Writer.Write(append(line, '\n')); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// quote writes a path as git reads it, with nothing in it that could steer a terminal.
func quote(path string) string {
	var out strings.Builder
	for _, c := range []byte(path) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	if out.Len() == len(path) && !strings.Contains(path, " ") {
		return path
	}
	return `"` + out.String() + `"`
}
