package survey

import (
	"encoding/binary"
	"io/fs"
	"strings"

	"cordon/internal/base/store"
)

// A cache file starts with two lines: the checksum of all that follows the first, and the key of the request. Then
// come the number of directories and the root's record. Numbers are unsigned varints, and a name is its length and
// its bytes. A record has:
//
//   - the directory's name;
//   - the device, inode and ctime of its stamp, and the number of its entries;
//   - the number of matches, and the name and fs.FileMode of each;
//   - the number of subdirectories, and the record of each.
//
// formatVersion is part of the key. It must change with the format, and with what the patterns mean.
const formatVersion = "survey " + store.VersionText

func encode(key string, tree *dir) string {
	var e encoder
	e.dir(tree)
	body := key + "\n" + string(binary.AppendUvarint(nil, e.dirs)) + string(e.out)
	return store.LongName(body) + "\n" + body
}

type encoder struct {
	out  []byte
	dirs uint64
}

func (e *encoder) numbers(numbers ...uint64) {
	for _, number := range numbers {
		e.out = binary.AppendUvarint(e.out, number)
	}
}

func (e *encoder) name(name string) {
	e.numbers(uint64(len(name)))
	e.out = append(e.out, name...)
}

func (e *encoder) dir(d *dir) {
	e.dirs++
	entries, matches := d.entries, d.matches
	if d.stamp == (stamp{}) {
		// It is listed again in any case, so a change in it is no reason to write the file.
		entries, matches = 0, nil
	}
	e.name(d.name)
	e.numbers(d.stamp.device, d.stamp.inode, uint64(d.stamp.ctime), uint64(entries), uint64(len(matches)))
	for _, m := range matches {
		e.name(m.name)
		e.numbers(uint64(m.fileType))
	}
	e.numbers(uint64(len(d.subdirs)))
	for i := range d.subdirs {
		e.dir(&d.subdirs[i])
	}
}

// decode returns nil unless text is whole and was written for this key.
func decode(key, text string) *dir {
	checksum, body, _ := strings.Cut(text, "\n")
	records, hasKey := strings.CutPrefix(body, key+"\n")
	if !hasKey || store.LongName(body) != checksum {
		return nil
	}
	d := decoder{rest: records}
	d.spare = make([]dir, d.count(MaxDirs))
	root := d.dirs(1)
	if d.isDamaged || d.rest != "" {
		return nil
	}
	return &root[0]
}

type decoder struct {
	rest string
	// spare is one allocation that all the directories are cut from.
	spare     []dir
	isDamaged bool
}

func (d *decoder) number() (number uint64) {
	for i := range min(len(d.rest), binary.MaxVarintLen64) {
		number |= uint64(d.rest[i]&0x7f) << (7 * i)
		if d.rest[i] < 0x80 {
			d.rest = d.rest[i+1:]
			return number
		}
	}
	d.isDamaged = true
	return 0
}

// count reads the number of things that follow, each of which takes at least a byte.
func (d *decoder) count(limit int) int {
	number := d.number()
	if d.isDamaged || number > uint64(min(limit, len(d.rest))) {
		d.isDamaged = true
		return 0
	}
	return int(number)
}

func (d *decoder) name() string {
	length := d.count(len(d.rest))
	name := d.rest[:length]
	d.rest = d.rest[length:]
	return name
}

func (d *decoder) dirs(count int) []dir {
	if count > len(d.spare) {
		d.isDamaged = true
		return nil
	}
	dirs := d.spare[:count:count]
	d.spare = d.spare[count:]
	for i := range dirs {
		next := &dirs[i]
		next.name = d.name()
		next.stamp = stamp{device: d.number(), inode: d.number(), ctime: int64(d.number())}
		next.entries = int(d.number())
		for range d.count(MaxMatches) {
			next.matches = append(next.matches, match{name: d.name(), fileType: fs.FileMode(d.number())})
		}
		next.subdirs = d.dirs(d.count(MaxDirs))
	}
	return dirs
}
