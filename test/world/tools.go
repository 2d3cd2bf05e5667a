package world

import (
	"os/exec"
	"strings"
	"testing"
)

// Ask returns what one of the machine's own tools prints.
func Ask(t *testing.T, tool string, args ...string) string {
	t.Helper()
	out, err := exec.Command(tool, args...).Output()
	if err != nil {
		Missing(t, tool)
	}
	return strings.TrimSpace(string(out))
}

// WithGo puts Go on the PATH of a user who can reach it.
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

// QuickJava spares short runs the optimising compiler, which takes most of their CPU.
func (w *World) QuickJava() {
	w.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
}
