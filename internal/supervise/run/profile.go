package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/darwin"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

var seatbeltAccess = map[policy.Access]darwin.Access{
	policy.ReadOnly: darwin.Read,
	policy.Writable: darwin.Read | darwin.Write | darwin.Connect,
	policy.Private:  darwin.Read | darwin.Write | darwin.Connect,
	policy.Socket:   darwin.Read | darwin.Connect,
	policy.Device:   darwin.Read | darwin.Write | darwin.Control,
}

// Profile returns the one that a run would have, but for the machine's ports and terminal. It comes after [Adapt].
func Profile(spec *policy.View) (darwin.Profile, error) {
	p, err := seatbeltPolicy(spec, "cordon-run")
	if err != nil {
		return darwin.Profile{}, err
	}
	p.Network = seatbeltNetwork(spec, firstProxyPort, serverPorts(spec, 0))
	return p.Profile()
}

// seatbeltPolicy has all but the network and the terminal.
func seatbeltPolicy(spec *policy.View, tag string) (*darwin.Policy, error) {
	binary, err := ownBinary()
	if err != nil {
		return nil, err
	}
	p := &darwin.Policy{Tag: tag, Pins: spec.Pins, Links: slices.Concat([]string{spec.Relocation.TemporaryName, spec.Dir}, spec.Relocation.Shared)}
	for _, rule := range slices.Concat(spec.Rules, spec.Vacant) {
		if rule.Path != binary {
			p.Files = append(p.Files, darwin.Rule{Path: rule.Path, Access: seatbeltAccess[rule.Access]})
		}
	}
	p.Files = append(p.Files, darwin.Rule{Path: binary, Access: darwin.Read}) // it is the keeper
	for _, link := range spec.Links {
		if !hostfs.Within(link.Path, "/dev") {
			p.Links = append(p.Links, link.Path)
		}
	}
	for dir := filepath.Dir(spec.Dir); spec.IsWholeAgent && dir != "/"; dir = filepath.Dir(dir) {
		p.Listed = append(p.Listed, dir) // or Claude Code does not start
	}
	return p, nil
}

func ownBinary() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	return hostfs.RealPath(binary), nil
}

// terminalDevice names the terminal among the streams, or returns "".
func terminalDevice(streams []*os.File) string {
	for _, stream := range streams {
		var open, named unix.Stat_t
		if unix.Fstat(int(stream.Fd()), &open) != nil || open.Mode&unix.S_IFMT != unix.S_IFCHR {
			continue
		}
		path := fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(open.Rdev))) //nolint:unconvert,nolintlint // narrower on macOS
		if unix.Lstat(path, &named) == nil && named.Rdev == open.Rdev {
			return path
		}
	}
	return ""
}
