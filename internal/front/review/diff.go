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
	// A patch knows only regular files and symlinks.
	var before, after node
	if c.host.hasContent() {
		before = c.host
	}
	if c.next.hasContent() {
		after = c.next
	}
	switch {
	case c.IsGits(), !before.exists() && !after.exists():
		return nil
	case before.exists() && after.exists() && before.kind() != after.kind():
		// git writes a change between a file and a symlink as a deletion and an addition.
		deleteErr := p.diffFile(out, c.Path, before, node{}, omitBinary)
		addErr := p.diffFile(out, c.Path, node{}, after, omitBinary)
		return errors.Join(deleteErr, addErr)
	}
	return p.diffFile(out, c.Path, before, after, omitBinary)
}

// gitMode returns the mode that git would record, or "" if there is no file.
func gitMode(n node) string {
	switch {
	case !n.exists():
		return ""
	case n.isSymlink():
		return "120000"
	case n.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// A side is one version of a file.
type side struct {
	content
	// name is as the patch spells it, and id is git's object id.
	name, mode, id string
	// isBinary is also set for a file that is too large to compare by lines. text is then unused.
	isBinary bool
	text     []byte
}

// readSide reads one version of path. The caller closes it, even after an error.
func readSide(t *tree, prefix, path string, n node) (side, error) {
	const largestText = 8 << 20
	opened, err := t.open(path, n)
	s := side{content: opened, name: "/dev/null", mode: gitMode(n), id: strings.Repeat("0", 2*sha1.Size)}
	if err != nil || !n.exists() {
		return s, err
	}
	var text bytes.Buffer
	sum := sha1.New() //nolint:gosec // git's choice
	_, _ = fmt.Fprintf(sum, "blob %d\x00", s.Size())
	to := io.Writer(sum)
	if s.Size() <= largestText {
		to = io.MultiWriter(sum, &text)
	}
	_, err = io.Copy(to, s.fromStart())
	s.name = quote(prefix + path)
	s.id = fmt.Sprintf("%x", sum.Sum(nil))
	s.text = text.Bytes()
	s.isBinary = s.Size() > largestText || bytes.IndexByte(s.text, 0) >= 0
	return s, err
}

func (p *Pending) diffFile(out *bufio.Writer, path string, before, after node, omitBinary bool) error {
	a, errA := readSide(p.host, "a/", path, before)
	defer a.close()
	b, errB := readSide(p.upper, "b/", path, after)
	defer b.close()
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	if a.id == b.id && a.mode == b.mode {
		return nil
	}
	writeHeader(out, path, a, b)
	switch {
	case a.id == b.id:
		// Only the mode differs, which the header has said.
	case !a.isBinary && !b.isBinary:
		// The library's first line is a header of its own.
		_, hunks, _ := bytes.Cut(diff.Diff(a.name, a.text, b.name, b.text), []byte("\n"))
		_, _ = out.Write(hunks)
	case omitBinary:
		writeLine(out, "Binary files", a.name, "and", b.name, "differ")
	default:
		return writeBinary(out, b.content)
	}
	return nil
}

func writeLine(out *bufio.Writer, words ...string) {
	_, _ = out.WriteString(strings.Join(words, " ") + "\n")
}

func writeHeader(out *bufio.Writer, path string, a, b side) {
	writeLine(out, "diff --git", quote("a/"+path), quote("b/"+path))
	switch {
	case a.mode == "":
		writeLine(out, "new file mode", b.mode)
	case b.mode == "":
		writeLine(out, "deleted file mode", a.mode)
	case a.mode != b.mode:
		writeLine(out, "old mode", a.mode)
		writeLine(out, "new mode", b.mode)
	}
	if a.id == b.id {
		return
	}
	if a.mode == b.mode {
		writeLine(out, "index", a.id+".."+b.id, a.mode)
	} else {
		writeLine(out, "index", a.id+".."+b.id)
	}
}

// writeBinary writes a file's whole new content, compressed with zlib and encoded in base 85.
func writeBinary(out *bufio.Writer, c content) error {
	writeLine(out, "GIT binary patch")
	writeLine(out, "literal", fmt.Sprint(c.Size()))
	lines := bufio.NewWriterSize(base85Lines{out}, bytesPerLine)
	compressor := zlib.NewWriter(lines)
	_, err := io.Copy(compressor, c.fromStart())
	err = errors.Join(err, compressor.Close(), lines.Flush())
	writeLine(out)
	return err
}

const bytesPerLine = 52

// base85Lines writes the lines of a binary patch. Each starts with a letter that gives its length. git's alphabet
// differs from that of encoding/ascii85.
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
