// Command bench measures cordon's start-up beside hardened bubblewrap. The
// contenders take turns within one run, so that noise hits them alike.
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	warmUp, rounds = 20, 400
	manyFiles      = 100_000

	maxRatio    = 1.5
	maxResident = 20e6
)

type contender struct {
	name, dir string
	argv      []string
	times     []time.Duration
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) != 1 {
		return errors.New("usage: bench CORDON")
	}
	cordon, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return fmt.Errorf("install bubblewrap to compare with: %w", err)
	}
	home, err := os.MkdirTemp("", "cordon-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	if err := furnish(home); err != nil {
		return err
	}
	env := []string{"HOME=" + home, "PATH=" + home + "/.cargo/bin:" + home + "/go/bin:/usr/local/bin:/usr/bin:/bin"}

	small, confined := home+"/small", []string{cordon, "/bin/true"}
	contenders := []*contender{
		{name: "bubblewrap", dir: small, argv: []string{
			bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", small, small,
			"--unshare-all", "--die-with-parent", "/bin/true",
		}},
		{name: "bare", dir: small, argv: []string{"/bin/true"}},
		{name: "cordon", dir: small, argv: confined},
		{name: "cordon, 100,000 files in a tree", dir: home + "/tree", argv: confined},
		{name: "cordon, 100,000 files in the root", dir: home + "/flat", argv: confined},
	}
	if err := race(contenders, env); err != nil {
		return err
	}
	resident, err := residentBytes(cordon, small, env)
	if err != nil {
		return err
	}
	return report(contenders, resident)
}

// furnish makes a home with toolchains, secrets and three projects.
func furnish(home string) error {
	files := []string{".cargo/bin/cargo", ".cargo/registry/index", ".rustup/settings.toml", "go/bin/gopls", "go/pkg/mod/cache", ".nvm/nvm.sh", ".gitconfig", ".ssh/id"}
	for _, project := range []string{"small", "tree", "flat"} {
		files = append(files, project+"/.git/config", project+"/.git/hooks/pre-commit", project+"/.env")
	}
	for i := range manyFiles {
		files = append(files, fmt.Sprintf("tree/%d/%d", i%100, i), fmt.Sprintf("flat/%d", i))
	}
	for _, file := range files {
		path := filepath.Join(home, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			return err
		}
	}
	return exec.Command("sync").Run() // or the disk would be busy during the race
}

func race(contenders []*contender, env []string) error {
	for round := range warmUp + rounds {
		// Each pays for part of its predecessor's teardown, so the order keeps changing.
		for _, i := range rand.Perm(len(contenders)) {
			c := contenders[i]
			cmd := exec.Command(c.argv[0], c.argv[1:]...)
			cmd.Dir, cmd.Env, cmd.Stderr = c.dir, env, os.Stderr
			started := time.Now()
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round >= warmUp {
				c.times = append(c.times, time.Since(started))
			}
		}
	}
	return nil
}

// residentBytes adds up the peaks of the supervisor and pid 1 while a command
// runs. Pages that the two share count twice.
func residentBytes(cordon, dir string, env []string) (float64, error) {
	cmd := exec.Command(cordon, "-c", "grep VmHWM /proc/1/status; read -r _ || true")
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return 0, err
	}
	var initKB, supervisorKB float64
	var label, unit string
	_, initErr := fmt.Fscan(stdout, &label, &initKB, &unit)
	status, readErr := os.ReadFile("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, scanErr := fmt.Sscan(peak, &supervisorKB)
	return (initKB + supervisorKB) * 1024, errors.Join(initErr, readErr, scanErr, stdin.Close(), cmd.Wait())
}

func (c *contender) percentile(p int) float64 {
	slices.Sort(c.times)
	return c.times[len(c.times)*p/100].Seconds() * 1000
}

func report(contenders []*contender, resident float64) error {
	var missed []error
	fmt.Printf("start-up of /bin/true as uid %d, %d rounds\n%-36s %9s %9s %6s\n", os.Geteuid(), rounds, "", "median", "p95", "ratio")
	for _, c := range contenders {
		ratio := c.percentile(50) / contenders[0].percentile(50)
		fmt.Printf("%-36s %6.2f ms %6.2f ms %6.2f\n", c.name, c.percentile(50), c.percentile(95), ratio)
		if ratio > maxRatio {
			missed = append(missed, fmt.Errorf("%s is over %.1f times bubblewrap", c.name, maxRatio))
		}
	}
	fmt.Printf("resident, supervisor and pid 1: %.1f MB\n", resident/1e6)
	if resident > maxResident {
		missed = append(missed, fmt.Errorf("resident memory is over %.0f MB", maxResident/1e6))
	}
	return errors.Join(missed...)
}
