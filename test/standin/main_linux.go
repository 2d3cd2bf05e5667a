// Command standin plays macOS's sandbox-exec and log, so that Linux can run all else of the seatbelt tier.
// It checks the profile's form, and enforces only its rule on signals.
//
// A test steers it by granting a file of one of these names:
//
//	rejected, nested  it fails as the system would
//	arguments         it writes its own there, with a NUL after each
//	denials           log prints each line of it
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"cordon/test/sbpl"
)

var tagPattern = regexp.MustCompile(`"(cordon-[a-z0-9]+)"`)

func main() {
	runtime.LockOSThread()
	// The two meet at this file.
	script := filepath.Dir(os.Args[0]) + "/" + tagPattern.FindStringSubmatch(strings.Join(os.Args, " "))[1]
	if filepath.Base(os.Args[0]) == "log" {
		stream(script)
		return
	}
	status, err := launch(os.Args[1:], script)
	fmt.Fprintln(os.Stderr, "sandbox-exec:", err)
	os.Exit(status)
}

func launch(args []string, script string) (status int, err error) {
	const rejected, failed = 65, 71
	end := slices.Index(args, "--")
	var parameters []string
	for _, arg := range args[2:end] {
		parameters = append(parameters, strings.TrimPrefix(arg, "-D"))
		switch _, path, _ := strings.Cut(arg, "="); filepath.Base(path) {
		case "rejected":
			args[1] += "(allow no-such-operation)"
		case "nested":
			return failed, errors.New("sandbox_apply: Operation not permitted")
		case "arguments":
			err = errors.Join(err, os.WriteFile(path, []byte(strings.Join(args, "\x00")), 0o600))
		case "denials":
			err = errors.Join(err, os.Symlink(path, script))
		}
	}
	if _, err := sbpl.Parse(args[1], parameters); err != nil || args[0] != "-p" {
		return rejected, err
	}
	if err == nil {
		scopeSignals()
		err = unix.Exec(args[end+1], args[end+1:], os.Environ())
	}
	return failed, err
}

// scopeSignals does nothing before Linux 6.12.
func scopeSignals() {
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_SIGNAL}
	if fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0); errno == 0 {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		_, _, _ = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0)
	}
}

// stream goes on until it is ended, for a minute at most.
func stream(script string) {
	fmt.Println("Filtering the log data using a predicate")
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		lines, _ := os.ReadFile(script)
		if len(lines) == 0 {
			continue
		}
		for line := range strings.Lines(string(lines)) {
			_ = json.NewEncoder(os.Stdout).Encode(map[string]string{"eventMessage": strings.ReplaceAll(line, "\n", "\n"+filepath.Base(script))})
		}
		_ = os.Remove(script)
	}
}
