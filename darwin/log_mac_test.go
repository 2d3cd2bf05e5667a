//go:build darwin || macsim

package darwin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestReadDenialsTakesEachOfThisRunsOnce(t *testing.T) {
	stream := "Filtering the log data\n"
	for _, message := range []string{
		"Sandbox: git(412) deny(1) file-read-data /Users/a/my key\ntag",
		"Sandbox: git(412) deny(1) file-read-data /Users/a/my key\ntag",
		"Sandbox: git(412) deny(1) file-read-data /other\nanother-tag",
		"Sandbox: git(many) deny(1) file-read-data /malformed\ntag",
		"Sandbox: a (b)(7) deny(2) system-socket\ntag",
		"Sandbox: cat(8) deny(1) file-read-data /no/room\ntag",
	} {
		stream += fmt.Sprintf("{\"eventMessage\":%q}\n", message)
	}
	denials := make(chan Denial, 2)
	readDenials(strings.NewReader(stream), "tag", denials)
	close(denials)
	var got []Denial
	for denial := range denials {
		got = append(got, denial)
	}
	want := []Denial{{"git", 412, "file-read-data", "/Users/a/my key"}, {"a (b)", 7, "system-socket", ""}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheLaunchersCommandLine(t *testing.T) {
	cmd := Profile{Text: "text", Parameters: []string{"P0=/a b"}}.Command("-program", "argument")
	want := []string{"/usr/bin/sandbox-exec", "-p", "text", "-DP0=/a b", "--", "-program", "argument"}
	// A nil Env would hand on cordon's own.
	if !slices.Equal(cmd.Args, want) || cmd.Env == nil || len(cmd.Env) > 0 {
		t.Errorf("got %q with the environment %q", cmd.Args, cmd.Env)
	}
}

func TestFailure(t *testing.T) {
	if err := Failure(71, "sandbox-exec: sandbox_apply:\nOperation not permitted\n"); !errors.Is(err, ErrNested) {
		t.Errorf("got %v", err)
	}
	if got := Failure(65, "bad\n rule\n").Error(); got != "macOS rejects the profile: bad rule" {
		t.Errorf("got %s", got)
	}
}
