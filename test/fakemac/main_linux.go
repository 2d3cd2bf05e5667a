// Command fakemac fakes macOS's programs sandbox-exec and log, so that the rest of the seatbelt tier can run on Linux.
// The name that it is started under picks which. It checks a profile's syntax, but enforces only the rule on signals.
// A test steers it by granting the command a file with one of these names:
//
//	rejected   sandbox-exec rejects the profile
//	nested     sandbox-exec fails as it does inside another sandbox
//	arguments  sandbox-exec writes its arguments to that file, with NULs between
//	denials    log prints each line of that file as a denial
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
	// sandbox-exec passes the denials to log through this symlink. It is named after the run's tag, which both find in
	// their arguments.
	denials := filepath.Dir(os.Args[0]) + "/" + tagPattern.FindStringSubmatch(strings.Join(os.Args, " "))[1]
	if filepath.Base(os.Args[0]) == "log" {
		stream(denials)
		return
	}
	status, err := launch(os.Args[1:], denials)
	fmt.Fprintln(os.Stderr, "sandbox-exec:", err)
	os.Exit(status)
}

// launch is sandbox-exec. It returns only on failure, with the exit status that the real one would have.
func launch(args []string, denials string) (status int, err error) {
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
			err = errors.Join(err, os.Symlink(path, denials))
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

// scopeSignals uses Landlock to keep signals inside the sandbox. It does nothing before Linux 6.12.
func scopeSignals() {
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_SIGNAL}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)),
		unsafe.Sizeof(attr), 0)
	if errno == 0 {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		_, _, _ = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0)
	}
}

// stream is `log stream`. It runs until it is killed, or for a minute at most.
func stream(denials string) {
	fmt.Println("Filtering the log data using a predicate")
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		lines, _ := os.ReadFile(denials)
		if len(lines) == 0 {
			continue
		}
		for line := range strings.Lines(string(lines)) {
			message := strings.ReplaceAll(line, "\n", "\n"+filepath.Base(denials))
			_ = json.NewEncoder(os.Stdout).Encode(map[string]string{"eventMessage": message})
		}
		_ = os.Remove(denials)
	}
}
