package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/audit"
	"cordon/internal/policy"
)

const (
	warmUp, rounds         = 20, 400
	manyFiles, manyEntries = 100_000, 100_000

	maxRatio, maxLogRatio = 1.5, 1.05
	maxResidentMB         = 20
)

var (
	// usualHome has Go, Rust and Node in it.
	usualHome = []string{
		".cargo/bin/cargo", ".cargo/registry/index", ".rustup/settings.toml", "go/bin/gopls", "go/pkg/mod/cache", ".cache/go-build/README",
		".nvm/nvm.sh", ".npm/_cacache/index", ".gitconfig", ".ssh/id",
	}
	otherTools = []string{
		".cargo/git/db", ".local/share/pnpm/store/v10", ".cache/pnpm/metadata", ".yarn/berry/cache", ".cache/yarn/v6", ".pyenv/version",
		".cache/pip/http", ".cache/uv/wheels", ".local/share/uv/python/3", ".m2/repository/org", ".gradle/caches/modules", ".gradle/wrapper/dists",
		".cache/ccache/0", ".local/bin/pnpm", ".local/bin/uv",
	}
)

func startUp(cordon, home string) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return fmt.Errorf("install bubblewrap to compare with: %w", err)
	}
	if err := furnish(home); err != nil {
		return err
	}
	starting := func(name, dir, state string, argv ...string) *contender {
		env := environmentIn(filepath.Dir(dir))
		return &contender{name: name, once: func() (time.Duration, error) {
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(env, []string{"XDG_STATE_HOME=" + state}), os.Stderr
			return timed(cmd)
		}}
	}
	small := home + "/small"
	yardstick := starting("bubblewrap", small, "", bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
		"--bind", small, small, "--unshare-all", "--die-with-parent", "/bin/true")
	plain := starting("cordon", small, home+"/idle", cordon, "/bin/true")
	longLog := starting("cordon, 100,000 entries in the log", small, home+"/busy", cordon, "/bin/true")
	contenders := []*contender{
		yardstick, starting("bare", small, "", "/bin/true"), plain,
		starting("cordon, 100,000 files in a tree", home+"/tree", "", cordon, "/bin/true"),
		starting("cordon, 100,000 files in the root", home+"/flat", "", cordon, "/bin/true"), longLog,
	}
	everything := starting("cordon, every toolchain in the home", home+"/full/small", "", cordon, "/bin/true")
	networked := starting("cordon, with --net", small, home+"/networked", cordon, "--net", "api.example.com", "/bin/true")
	reduced := starting("cordon, reduced tier", small, home+"/reduced", cordon, "--tier", "reduced", "/bin/true")
	contenders = append(contenders, everything, networked, reduced)
	if err := race(contenders, warmUp, rounds); err != nil {
		return err
	}

	fmt.Printf("start-up of /bin/true as uid %d, %d rounds\n%-36s %9s %9s %6s\n", os.Geteuid(), rounds, "", "median", "p95", "ratio")
	var missed []error
	for _, c := range contenders {
		ratio := c.percentile(50) / yardstick.percentile(50)
		fmt.Printf("%-36s %6.2f ms %6.2f ms %6.2f\n", c.name, c.percentile(50), c.percentile(95), ratio)
		if c != everything && c != networked && c != reduced {
			missed = append(missed, atMost("the ratio for "+c.name, ratio, maxRatio))
		}
	}
	resident, err := residentBytes(cordon, small, environmentIn(home))
	fmt.Printf("resident, supervisor and pid 1: %.1f MB\n\n", resident/1e6)
	return errors.Join(append(missed, err,
		atMost("a long log against a short one", longLog.against(plain), maxLogRatio), atMost("resident memory in MB", resident/1e6, maxResidentMB))...)
}

func environmentIn(home string) []string {
	return []string{"HOME=" + home, fmt.Sprintf("PATH=%s/.cargo/bin:%[1]s/go/bin:%[1]s/.local/bin:/usr/local/bin:/usr/bin:/bin", home)}
}

func timed(cmd *exec.Cmd) (time.Duration, error) {
	started := time.Now()
	err := cmd.Run()
	return time.Since(started), err
}

// furnish makes a home with toolchains, secrets, three projects and a long log.
func furnish(home string) error {
	files := slices.Clone(usualHome)
	for _, file := range slices.Concat(usualHome, otherTools, []string{"small/.git/config", "small/.git/hooks/pre-commit", "small/.env"}) {
		files = append(files, "full/"+file)
	}
	for _, project := range []string{"small", "tree", "flat"} {
		files = append(files, project+"/.git/config", project+"/.git/hooks/pre-commit", project+"/.env")
	}
	for i := range manyFiles {
		files = append(files, fmt.Sprintf("tree/%d/%d", i%100, i), fmt.Sprintf("flat/%d", i))
	}
	for _, file := range files {
		if err := writeFile(home+"/"+file, ""); err != nil {
			return err
		}
	}
	for range manyEntries {
		if _, err := audit.Begin(&policy.Spec{StateDir: home + "/busy/cordon"}, audit.Start{Argv: []string{"true"}}); err != nil {
			return err
		}
	}
	return exec.Command("sync").Run() // or the disk would be busy during the race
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
