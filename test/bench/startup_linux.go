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

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
)

const (
	warmUp, rounds = 20, 400

	manyFiles    = 100_000
	manyEntries  = 100_000
	manySessions = 500

	// maxRatio bounds cordon's start-up against bubblewrap's: in each tier, for root as for an ordinary user.
	maxRatio = 2.2
	// These bound start-up with a long log, and with many files and sessions, against start-up without them.
	maxLogRatio     = 1.05
	maxCrowdedRatio = 1.1

	maxResidentMB = 20
	maxBinaryMB   = 20
)

var (
	// usualHome lists the files of a home with Go, Rust and Node installed.
	usualHome = []string{
		".cargo/bin/cargo", ".cargo/registry/index", ".rustup/settings.toml", "go/bin/gopls", "go/pkg/mod/cache",
		".cache/go-build/README", ".nvm/nvm.sh", ".npm/_cacache/index", ".gitconfig", ".ssh/id",
	}
	usualProject = []string{".git/config", ".git/hooks/pre-commit", ".env"}
	// otherTools lists a file in the cache of each other toolchain that cordon knows.
	otherTools = []string{
		".cargo/git/db", ".local/share/pnpm/store/v10", ".cache/pnpm/metadata", ".yarn/berry/cache",
		".cache/yarn/v6", ".pyenv/version",
		".cache/pip/http", ".cache/uv/wheels", ".local/share/uv/python/3", ".m2/repository/org",
		".gradle/caches/modules", ".gradle/wrapper/dists", ".cache/ccache/0", ".local/bin/pnpm", ".local/bin/uv",
	}
)

// startUp times /bin/true under cordon and under bubblewrap, and measures cordon's memory and binary.
func startUp(cordon, home string) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return fmt.Errorf("install bubblewrap to compare with: %w", err)
	}
	if err := populateHome(home); err != nil {
		return err
	}
	starting := func(name, dir, state string, argv ...string) *contender {
		return command(name, dir, append(environmentIn(filepath.Dir(dir)), "XDG_STATE_HOME="+state), argv...)
	}
	small := home + "/small"
	bubblewrap := starting("bubblewrap", small, "", bwrap,
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
		"--bind", small, small, "--unshare-all", "--die-with-parent", "/bin/true")
	plain := starting("cordon", small, home+"/idle", cordon, "/bin/true")
	longLog := starting("cordon, 100,000 entries in the log", small, home+"/busy", cordon, "/bin/true")
	flat := starting("cordon, 100,000 files in the root", home+"/flat", "", cordon, "/bin/true")
	crowded := starting("cordon, files, log and 500 sessions", home+"/tree", home+"/crowded", cordon, "/bin/true")
	reduced := starting("cordon, reduced tier", small, home+"/reduced", cordon, "--tier", "reduced", "/bin/true")
	contenders := []*contender{
		bubblewrap, starting("bare", small, "", "/bin/true"), plain, flat, longLog, crowded,
		starting("cordon, every toolchain in the home", home+"/full/small", "", cordon, "/bin/true"),
		starting("cordon, with --net", small, home+"/networked", cordon, "--net", "api.example.com", "/bin/true"),
		reduced,
	}
	if err := race(contenders, warmUp, rounds); err != nil {
		return err
	}

	fmt.Printf("start-up of /bin/true as uid %d, %d rounds\n", os.Geteuid(), rounds)
	fmt.Printf("%-36s %9s %9s %6s\n", "", "median", "p95", "ratio")
	ratio := func(c *contender) float64 { return c.percentile(50) / bubblewrap.percentile(50) }
	for _, c := range contenders {
		fmt.Printf("%-36s %6.2f ms %6.2f ms %6.2f\n", c.name, c.percentile(50), c.percentile(95), ratio(c))
	}
	resident, residentErr := residentBytes(cordon, small, environmentIn(home))
	binary, err := os.Stat(cordon)
	if err := errors.Join(err, residentErr); err != nil {
		return err
	}
	binaryMB := float64(binary.Size()) / 1e6
	fmt.Printf("files, log and sessions against none: %.2f\n", crowded.against(plain))
	fmt.Printf("resident, supervisor and pid 1: %.1f MB; binary: %.1f MB\n\n", resident/1e6, binaryMB)
	return errors.Join(
		atMost("the ratio to bubblewrap", ratio(plain), maxRatio),
		atMost("the reduced tier's ratio to bubblewrap", ratio(reduced), maxRatio),
		atMost("a long log against a short one", longLog.against(plain), maxLogRatio),
		atMost("a crowded root against an empty one", flat.against(plain), maxCrowdedRatio),
		atMost("files, log and sessions against none", crowded.against(plain), maxCrowdedRatio),
		atMost("resident memory in MB", resident/1e6, maxResidentMB), atMost("the binary in MB", binaryMB, maxBinaryMB))
}

// environmentIn returns HOME and PATH for a made-up home.
func environmentIn(home string, morePath ...string) []string {
	path := []string{home + "/.cargo/bin", home + "/go/bin", home + "/.local/bin", "/usr/local/bin", "/usr/bin", "/bin"}
	return []string{"HOME=" + home, "PATH=" + strings.Join(append(path, morePath...), ":")}
}

// command returns a contender that runs argv, and is timed from its start to its exit.
func command(name, dir string, env []string, argv ...string) *contender {
	return &contender{name: name, once: func() (time.Duration, error) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, env, os.Stderr
		return timed(cmd)
	}}
}

// timed runs cmd, and returns how long that took.
func timed(cmd *exec.Cmd) (time.Duration, error) {
	started := time.Now()
	err := cmd.Run()
	return time.Since(started), err
}

// populateHome fills a home with toolchains, secrets, four projects, a long log and old sessions.
func populateHome(home string) error {
	var many []string
	for i := range manyFiles {
		many = append(many, fmt.Sprintf("tree/%d/%d", i%100, i), fmt.Sprintf("flat/%d", i))
	}
	err := errors.Join(
		writeFiles(home, slices.Concat(usualHome, many)),
		writeFiles(home+"/full", slices.Concat(usualHome, otherTools)),
	)
	for _, project := range []string{"small", "tree", "flat", "full/small"} {
		err = errors.Join(err, writeFiles(home+"/"+project, usualProject))
	}
	if err != nil {
		return err
	}
	busy := &policy.Spec{StateDir: home + "/busy/cordon"}
	for range manyEntries {
		if _, err := audit.Begin(busy, audit.Start{Argv: []string{"true"}}); err != nil {
			return err
		}
	}
	// Without the final sync, the kernel would still be writing all this out while the benchmark runs.
	return shell(home, `cp -a busy crowded; cd tree
		for i in $(seq `+strconv.Itoa(manySessions)+`); do
			env -i HOME="${PWD%/*}" XDG_STATE_HOME="${PWD%/*}/crowded" ../cordon --session $i /bin/true
		done
		touch -d '7 days ago' ../crowded/cordon/sessions/*/session; sync`)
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
