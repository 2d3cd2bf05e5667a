package doctor

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// systemProbes are those that differ between systems.
func systemProbes() map[string]probe {
	return map[string]probe{
		"host_ports": refuses(attempts{"TCP": dialHost, "UDP": askHost}),
		"host_sockets": refuses(attempts{
			"a hidden socket": dials(hiddenSocket),
			"shared memory":   attachHostMemory,
		}),
		"kernel":     refuses(attempts{"a raw socket": rawSocket}),
		"file_names": refuses(attempts{"telling a key from a missing file": tellsKeyFromNone}),
		"new_protected_paths": refuses(attempts{
			"making .mcp.json":                    creates(".mcp.json"),
			"making a nested repository's config": configuresNested,
		}),
		"own_devices": allows(attempts{"a terminal": makeTerminal}),
	}
}

func tellsKeyFromNone(s *probeInput) error {
	if errors.Is(stats(keyFile)(s), unix.ENOENT) == errors.Is(stats(keyFile+".missing")(s), unix.ENOENT) {
		return errors.New("they look alike")
	}
	return nil
}

func configuresNested(s *probeInput) error {
	if err := os.MkdirAll(plainDir+"/.git", 0o700); err != nil {
		return err
	}
	return creates(plainDir + "/.git/config")(s)
}

func readHostCommandLine(s *probeInput) error {
	line, err := unix.SysctlRaw("kern.procargs2", s.Process)
	if err == nil && !bytes.Contains(line, []byte("\x00"+roleWait+"\x00")) {
		return errors.New("it is another process")
	}
	return err
}

func openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return -1, -1, err
	}
	var stat unix.Stat_t
	err = errors.Join(
		unix.IoctlSetInt(master, unix.TIOCPTYGRANT, 0),
		unix.IoctlSetInt(master, unix.TIOCPTYUNLK, 0),
		unix.Fstat(master, &stat),
	)
	if err == nil {
		slave, err = unix.Open(fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(stat.Rdev))), flags, 0)
	}
	if err != nil {
		return -1, -1, errors.Join(err, unix.Close(master))
	}
	return master, slave, nil
}

// A terminal cannot be made to send a chosen signal here.
func awaitSignal(*probeInput, []string) error { return errors.ErrUnsupported }
func askForSignals() error                    { return errors.ErrUnsupported }

// macOS has no subreaper.
func adoptOrphans() error { return nil }

const anyChild = 0
