package gitrepo

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// commentKey and invalidKey name the pieces that belong to no setting.
const (
	commentKey = "a comment"
	invalidKey = "an invalid line"
)

// MaskConfig returns the text of a config file, line for line, with a [Placeholder] for each credential. keys names
// the settings that have one, and holds no credential itself. If there are none, masked is text.
func MaskConfig(text string) (masked string, keys []string) {
	pieces := splitConfig(text)
	spellings := map[int]string{}
	isListed := map[string]bool{}
	for i, shown := range maskPieces(pieces) {
		if shown.text() != pieces[i].text() {
			spellings[i] = pieces[i].spell(shown.text())
			if key := shown.key(); !isListed[key] {
				isListed[key] = true
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 {
		return text, nil
	}
	return respell(text, pieces, spellings), keys
}

// maskPieces returns the pieces as the masked text has them, except for their places and spellings.
//
// Pieces that would look the same get numbers, so that each leads back to one credential. They do even if their
// credentials are equal, because otherwise a command could add a guess and see whether it is right.
func maskPieces(pieces []piece) []piece {
	masked := slices.Clone(pieces)
	uses := map[string]int{}
	subsection := ""
	for i := range masked {
		p := &masked[i]
		text := hide(*p)
		if strings.Contains(text, Placeholder) {
			plain := text
			for uses[text] > 0 {
				uses[plain]++
				text = strings.Replace(plain, Placeholder, Placeholder+"-"+strconv.Itoa(uses[plain]), 1)
			}
			uses[text]++
		}
		switch p.kind {
		case headerPiece:
			subsection = text
			p.entry.Subsection = subsection
		case valuePiece:
			p.entry.Subsection, p.entry.Value = subsection, text
		default:
			p.raw = text
		}
	}
	return masked
}

// key names the piece in a message.
func (p piece) key() string {
	switch p.kind {
	case headerPiece:
		return p.entry.Section + "." + p.entry.Subsection
	case valuePiece:
		return p.entry.Key()
	case commentPiece:
		return commentKey
	default:
		return invalidKey
	}
}

// A PlaceholderError says that a config has a placeholder where no credential may be put back.
type PlaceholderError struct {
	// Key names the setting.
	Key string
}

func (e *PlaceholderError) Error() string {
	return fmt.Sprintf("%q has a placeholder that does not stand for a credential of that setting", e.Key)
}

// UnmaskConfig takes the host's text of a config file, and what a command has made of its masked text. It returns the
// latter with the credentials put back.
//
// A credential goes back only into the setting that it came from, with the very same masked value, though a remote or
// a branch may have been renamed. Any other placeholder gives a [PlaceholderError].
func UnmaskConfig(realText, wanted string) (string, error) {
	if masked, _ := MaskConfig(realText); wanted == masked {
		return realText, nil
	}
	pieces := splitConfig(wanted)
	sources := newSources(splitConfig(realText), pieces)
	restored := map[int]piece{}
	spellings := map[int]string{}
	for i, p := range pieces {
		// A new url.*.insteadOf beneath a masked header would send its credential to another address.
		if p.kind == valuePiece && strings.Contains(p.entry.Subsection, Placeholder) && !sources.settings[p.entry] {
			return "", &PlaceholderError{Key: p.key()}
		}
		if !strings.Contains(p.text(), Placeholder) {
			continue
		}
		source, ok := sources.find(p)
		if !ok {
			return "", &PlaceholderError{Key: p.key()}
		}
		restored[i], spellings[i] = source, source.raw
	}
	result := respell(wanted, pieces, spellings)
	if len(restored) > 0 && !staysHidden(result, pieces, restored) {
		return "", errors.New("git would not read the credentials in this config as it does in the present one")
	}
	return result, nil
}

// sources finds the real piece behind a masked one.
type sources struct {
	// byText has the pieces that have a placeholder, by their masked text.
	byText map[string]maskedPiece
	// settings holds the settings of the masked config.
	settings map[Entry]bool
	// before and after hold the headers of the masked config and of the wanted one.
	before, after map[Entry]bool
}

type maskedPiece struct{ shown, original piece }

func newSources(originals, wanted []piece) sources {
	masked := maskPieces(originals)
	s := sources{
		byText:   map[string]maskedPiece{},
		settings: entriesOf(masked, valuePiece),
		before:   entriesOf(masked, headerPiece),
		after:    entriesOf(wanted, headerPiece),
	}
	for i, shown := range masked {
		if strings.Contains(shown.text(), Placeholder) {
			s.byText[shown.text()] = maskedPiece{shown, originals[i]}
		}
	}
	return s
}

func entriesOf(pieces []piece, kind pieceKind) map[Entry]bool {
	entries := map[Entry]bool{}
	for _, p := range pieces {
		if p.kind == kind {
			entries[p.entry] = true
		}
	}
	return entries
}

func (s sources) find(p piece) (original piece, ok bool) {
	source, ok := s.byText[p.text()]
	shown := source.shown
	return source.original, ok && shown.kind == p.kind && (shown.entry == p.entry || s.isRenamed(shown, p))
}

// isRenamed reports whether to is the setting from, after its remote or branch has got a new name. In other sections
// the subsection can say where a credential is sent.
func (s sources) isRenamed(from, to piece) bool {
	section := from.entry.Section
	oldHeader := Entry{Section: section, Subsection: from.entry.Subsection}
	newHeader := Entry{Section: section, Subsection: to.entry.Subsection}
	isSameSetting := from.kind == valuePiece && to.entry.Section == section && to.entry.Name == from.entry.Name
	hasNames := oldHeader.Subsection != "" && newHeader.Subsection != ""
	return isSameSetting && hasNames && (section == "remote" || section == "branch") &&
		!s.after[oldHeader] && !s.before[newHeader]
}

// staysHidden reports whether result has the wanted pieces, and masking hides each restored one as it did before.
// It does not search for the credentials, since a command could then test a guess by writing it into another setting.
func staysHidden(result string, wanted []piece, restored map[int]piece) bool {
	pieces := splitConfig(result)
	if _, isExact := ParseConfig(result); !isExact || len(pieces) != len(wanted) {
		return false
	}
	for i, p := range pieces {
		expected, isRestored := restored[i]
		if !isRestored {
			expected = wanted[i]
		}
		if p.kind != expected.kind || p.text() != expected.text() || isRestored && hide(p) != hide(expected) {
			return false
		}
	}
	return true
}
