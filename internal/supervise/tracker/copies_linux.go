package tracker

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// Copies follows the masked copies of one run. Its sink may be used beside [Copies.Poll], and the other methods only
// once neither is.
type Copies struct {
	view *policy.View
	// root is a file descriptor of the command's root directory.
	root     int
	copies   []maskedCopy
	lastPoll time.Time
	outputs  outputs
}

// A maskedCopy is what is mounted in place of one secret file.
type maskedCopy struct {
	rule *policy.Rule
	// fd holds the copy open, as the kernel drops its mount when the host replaces the file. It is -1 if none is held.
	fd      int
	wasRead bool
}

// NewCopies takes hold of the masked copies beneath root. Call it before the command starts.
func NewCopies(view *policy.View, root int) *Copies {
	c := &Copies{view: view, root: root, lastPoll: time.Now()}
	for i := range view.Rules {
		if view.Rules[i].Masking != nil {
			c.copies = append(c.copies, maskedCopy{rule: &view.Rules[i], fd: -1})
		}
	}
	c.look()
	return c
}

// Poll takes hold of the newer copies that the guard has mounted, since each may be replaced again before the end.
func (c *Copies) Poll() {
	if time.Since(c.lastPoll) >= time.Second {
		c.lastPoll = time.Now()
		c.look()
	}
}

// Close takes the last look. The command's mounts must still be there.
func (c *Copies) Close() {
	c.look()
	for i := range c.copies {
		c.copies[i].release()
	}
}

func (c *Copies) look() {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_IN_ROOT}
	for i := range c.copies {
		m := &c.copies[i]
		if m.wasRead || !m.rule.Masking.RecordsReads {
			continue
		}
		fd, err := unix.Openat2(c.root, m.rule.Path, &how)
		if err != nil {
			continue
		}
		// For a moment after the host has replaced it, the real file is there.
		var stat unix.Statx_t
		if unix.Statx(fd, "", unix.AT_EMPTY_PATH, 0, &stat) != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			_ = unix.Close(fd)
			continue
		}
		m.release()
		m.fd = fd
	}
}

// release lets go of the copy, whose atime was zero until its first read.
func (m *maskedCopy) release() {
	if m.fd < 0 {
		return
	}
	var stat unix.Stat_t
	if unix.Fstat(m.fd, &stat) == nil && stat.Atim.Sec != 0 {
		m.wasRead = true
	}
	_ = unix.Close(m.fd)
	m.fd = -1
}

// Read returns a denial for each masked copy that the command has read, if it hides a value that a program may need.
func (c *Copies) Read(program string) (denials []event.Denial) {
	for _, m := range c.copies {
		if !m.wasRead {
			continue
		}
		keys, grant := hiddenKeys(m.rule)
		if len(keys) > 0 {
			denials = append(denials, event.Denial{
				Kind: event.KindRead, Reason: event.ReasonMasked, Target: m.rule.Path, Program: program,
				Rule: m.rule.Origin.String(), Detail: event.ListKeys(keys), Grant: grant, IsLogin: holdsLogins(m.rule),
			})
		}
	}
	return denials
}

// holdsLogins reports whether a masked file's values are of use only in a connection.
func holdsLogins(rule *policy.Rule) bool {
	switch rule.Masking.Format {
	case mask.Npmrc, mask.Netrc, mask.URLs, policy.GitConfigFormat:
		return true
	case mask.YAML, mask.INI:
		return !strings.HasPrefix(filepath.Base(rule.Path), ".env")
	default:
		return false
	}
}

// hiddenKeys returns the keys that have a placeholder, and the narrowest grant that shows them all.
func hiddenKeys(rule *policy.Rule) (keys []string, grant policy.Grant) {
	masking, options := rule.Masking, rule.Masking.Options
	keys = slices.Clone(masking.Keys)
	// The host may have changed the file, and the guard the copy.
	file, err := hostfs.ReadExactly(rule.Path, mask.MaxSize)
	if current := mask.Copy(masking.Format, file.Text, options); len(current.Hidden) > 0 {
		keys = current.Hidden
	}
	// The token of a credential works in place of the value.
	keys = slices.DeleteFunc(keys, func(key string) bool { return options.Tokens[key] != "" })

	if err == nil && len(keys) == 1 && isVariableName(keys[0]) {
		options.Revealed = slices.Concat(options.Revealed, keys)
		if !slices.Contains(mask.Copy(masking.Format, file.Text, options).Hidden, keys[0]) {
			return keys, policy.Grant{Key: policy.GrantEnv, Value: keys[0]}
		}
	}
	return keys, policy.Grant{Key: policy.GrantRead, Value: rule.Path}
}

func isVariableName(key string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	return key != "" && strings.Contains(letters, key[:1]) && strings.Trim(key, letters+"0123456789") == ""
}
