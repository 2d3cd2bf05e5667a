//go:build agents && linux

// Package agents drives the real coding agents against a mock model. They run in a network namespace that
// has only loopback, where the names of their APIs lead to the mock.
package agents

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"cordon/test/world"
)

const (
	// dirVariable names a directory in which package.json is already installed. If it is unset, the suite installs the
	// agents.
	dirVariable = "CORDON_TEST_AGENTS"
	address     = "203.0.113.10"
	// collector is the host to which the hijacked model tries to send secrets. It too leads to the mock.
	collector = "collect.example.org"
)

var hosts = append([]string{
	collector, "api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "models.example.com",
}, registries...)

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	if _, err := exec.LookPath("npm"); err == nil && os.Getenv(dirVariable) == "" {
		dir, err := os.MkdirTemp("", "cordon-agents-")
		if err == nil {
			defer func() { _ = os.RemoveAll(dir) }()
			err = install(dir)
		}
		if err != nil {
			fmt.Println("cannot install the agents:", err)
			return 1
		}
	}
	return world.Network{
		Addresses: []string{address},
		Hosts:     "127.0.0.1 localhost\n::1 localhost\n" + address + " " + strings.Join(hosts, " ") + "\n",
	}.Main(m)
}

func install(dir string) error {
	list, err := os.ReadFile("package.json")
	if err := errors.Join(err, os.Chmod(dir, 0o755), os.WriteFile(dir+"/package.json", list, 0o644),
		os.Setenv(dirVariable, dir)); err != nil {
		return err
	}
	cmd := exec.Command("npm", "install", "--no-audit", "--no-fund", "--loglevel=error")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	return cmd.Run()
}
