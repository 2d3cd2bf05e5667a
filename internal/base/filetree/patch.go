package filetree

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

// WritePatch writes the difference between two versions of path as git diff --binary would. With omitBinary it only
// says that binary files differ. Errors in writing are left for out.Flush to report.
func WritePatch(out *bufio.Writer, path string, before, after Content, omitBinary bool) error {
	switch {
	case !before.Node.Exists() && !after.Node.Exists():
		return nil
	case before.Node.Exists() && after.Node.Exists() && before.Node.Kind() != after.Node.Kind():
		// git writes a change between a file and a symlink as a deletion and an addition.
		nothing := NewContent(0, "")
		deleteErr := diffFile(out, path, before, nothing, omitBinary)
		addErr := diffFile(out, path, nothing, after, omitBinary)
		return errors.Join(deleteErr, addErr)
	}
	return diffFile(out, path, before, after, omitBinary)
}

// gitMode returns the mode that git would record, or "" if there is no file.
func gitMode(n Node) string {
	switch {
	case !n.Exists():
		return ""
	case n.IsSymlink():
		return "120000"
	case n.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// A side is one version of a file.
type side struct {
	Content
	// name is as the patch spells it, and id is git's object id.
	name, mode, id string
	// isBinary is also set for a file that is too large to compare by lines. text is then unused.
	isBinary bool
	text     []byte
}

// readSide reads one version of path.
func readSide(prefix, path string, c Content) (side, error) {
	const largestText = 8 << 20
	s := side{Content: c, name: "/dev/null", mode: gitMode(c.Node), id: strings.Repeat("0", 2*sha1.Size)}
	if !c.Node.Exists() {
		return s, nil
	}
	var text bytes.Buffer
	sum := sha1.New() //nolint:gosec // git's choice
	_, _ = fmt.Fprintf(sum, "blob %d\x00", s.Size())
	to := io.Writer(sum)
	if s.Size() <= largestText {
		to = io.MultiWriter(sum, &text)
	}
	_, err := io.Copy(to, s.FromStart())
	s.name = quote(prefix + path)
	s.id = fmt.Sprintf("%x", sum.Sum(nil))
	s.text = text.Bytes()
	s.isBinary = s.Size() > largestText || bytes.IndexByte(s.text, 0) >= 0
	return s, err
}

func diffFile(out *bufio.Writer, path string, before, after Content, omitBinary bool) error {
	a, errA := readSide("a/", path, before)
	b, errB := readSide("b/", path, after)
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
		return writeBinary(out, b.Content)
	}
	return nil
}

// Hunks returns the lines that differ, with those around them, and without the names of the files.
func Hunks(before, after []byte) []byte {
	const headers = 3
	lines := bytes.SplitAfterN(diff.Diff("", before, "", after), []byte("\n"), headers+1)
	if len(lines) <= headers {
		return nil
	}
	return lines[headers]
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
func writeBinary(out *bufio.Writer, c Content) error {
	writeLine(out, "GIT binary patch")
	writeLine(out, "literal", fmt.Sprint(c.Size()))
	lines := bufio.NewWriterSize(base85Lines{out}, bytesPerLine)
	compressor := zlib.NewWriter(lines)
	_, err := io.Copy(compressor, c.FromStart())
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
