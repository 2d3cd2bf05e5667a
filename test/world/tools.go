package world

import (
	"os/exec"
	"strings"
	"testing"
)

// Ask runs a tool of the host's outside any world, and returns its output. It skips the test if that fails.
func Ask(t *testing.T, tool string, args ...string) string {
	t.Helper()
	out, err := exec.Command(tool, args...).Output()
	if err != nil {
		Missing(t, tool)
	}
	return strings.TrimSpace(string(out))
}

// WithGo puts the Go toolchain on a world's PATH. If that world's user cannot reach it, as when it is under /root,
// WithGo returns a new world for the user who runs the tests.
func WithGo(t *testing.T, w *World) *World {
	t.Helper()
	root := Ask(t, "go", "env", "GOROOT")
	if w.Bare("test -x '"+root+"/bin/go'").Code != 0 {
		w = Own(t)
	}
	w.Setenv("PATH", root+"/bin:"+w.Getenv("PATH"))
	w.Setenv("GOTOOLCHAIN", "local")
	// Each world compiles the standard library anew, which is far quicker without inlining and debug data.
	w.Setenv("GOFLAGS", "'-gcflags=all=-l -dwarf=false'")
	return w
}

// QuickJava turns the JVM's optimizing compiler off, since it takes most of the CPU time of a short run.
func (w *World) QuickJava() {
	w.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
}
