package audit

import "fmt"

// A Verdict is what [Verify] found.
type Verdict struct {
	// Entries counts the intact entries.
	Entries int
	// Torn counts the lines that a crash left unfinished. They are not faults.
	Torn int
	// Last is the hash of the last entry, which vouches for all of them.
	Last string
	// Faults describes the first few signs of tampering, and FaultCount counts all.
	Faults     []string
	FaultCount int
}

// Verify checks that each entry is as it was written, that it follows the one before it, and that the log ends where
// its head says. Tampering shows in the verdict; the error is for a log that cannot be read.
func Verify(dir string) (Verdict, error) {
	log, err := takeSnapshot(dir)
	if err != nil {
		return Verdict{}, err
	}
	v := &verifier{stored: log.head}
	err = log.eachLine(v.checkLine)
	v.checkEnd()
	v.Last = v.tail.hash
	return v.Verdict, err
}

type verifier struct {
	Verdict
	stored head
	// tail is the end of what has been checked so far.
	tail tail
	// firstBroken is the position of the first line after the last intact entry.
	firstBroken string
}

const editedLine = "this line was edited or inserted"

func (v *verifier) checkLine(file string, l line) error {
	position := fmt.Sprintf("%s:%d", file, l.number)
	before := v.tail
	entry, isIntact := v.tail.advance(l)
	if !isIntact {
		// Whether this is a fault depends on the next entry, which says how many broken lines it found before it.
		if v.firstBroken == "" {
			v.firstBroken = position
		}
		return nil
	}
	switch {
	case entry.Version > version:
		return newerFormatError(entry.Version)
	case before.brokenLines > entry.Torn || before.isEdited:
		v.addFault(v.firstBroken, editedLine)
	case entry.Seq <= before.seq:
		v.addFault(position, fmt.Sprintf("entry %d comes after entry %d, so it was moved or repeated",
			entry.Seq, before.seq))
	case entry.Seq > before.seq+1:
		v.addFault(position, missingEntries(before.seq+1, entry.Seq-1)+" before this line")
	case entry.Prev != before.hash:
		v.addFault(position, "the entry before this one was replaced")
	case entry.Seq == v.stored.seq && entry.hash != v.stored.hash:
		v.addFault(position, "this entry was replaced")
	default:
		v.Torn += before.brokenLines
	}
	v.Entries++
	v.firstBroken = ""
	return nil
}

// checkEnd compares the end of the log with the stored head.
func (v *verifier) checkEnd() {
	end := v.tail
	fitsHead := end.fits(v.stored)
	// A line that a crash cut short has no newline until the next entry is appended.
	looksLikeCrash := end.lacksNewline && fitsHead
	switch {
	case end.brokenLines > 0 && !looksLikeCrash:
		v.addFault(v.firstBroken, editedLine)
	case end.seq < v.stored.seq && !fitsHead:
		v.addFault("the end", missingEntries(end.seq+1, v.stored.seq))
	case v.stored.seq == 0 && end.seq > 1: // only a crash in the very first append leaves entries and no head
		v.addFault("the end", "the file head is missing or damaged, so the last entries may be too")
	default:
		v.Torn += end.brokenLines
	}
}

func (v *verifier) addFault(position, text string) {
	const maxDescribed = 10
	v.FaultCount++
	if v.FaultCount <= maxDescribed {
		v.Faults = append(v.Faults, position+": "+text)
	}
}

func missingEntries(first, last int64) string {
	if first == last {
		return fmt.Sprintf("entry %d is missing", first)
	}
	return fmt.Sprintf("entries %d to %d are missing", first, last)
}
