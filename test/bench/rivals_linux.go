package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const (
	// With rivalsFlag this program runs the benchmark, inside a network namespace that has only loopback.
	rivalsFlag = "-rivals"

	maxRivalRatio = 0.2
)

var rivalPackages = []string{"@anthropic-ai/sandbox-runtime@0.0.78", "@openai/codex@0.177.3"}

// rivals installs the sandboxes that users might pick instead of cordon, and compares their start-up with its. They run
// in a network namespace, so that they can reach nothing.
func rivals(cordon, home string) error {
	self, selfErr := os.Executable()
	node, nodeErr := exec.LookPath("node")
	if err := errors.Join(selfErr, nodeErr); err != nil {
		return err
	}
	if err := writeFiles(home, append([]string{"tmp/.keep"}, usualHome...)); err != nil {
		return err
	}
	if err := writeFiles(home+"/small", usualProject); err != nil {
		return err
	}
	npmArgs := []string{"install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", home + "/rivals"}
	install := exec.Command("npm", append(npmArgs, rivalPackages...)...)
	if said, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot install the rivals: %w\n%s", err, said)
	}
	const setUp = `PATH=$PATH:/usr/sbin:/sbin ip link set lo up
		sync
		exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`
	argv := []string{"--net", "sh", "-ec", setUp, "sh", self, rivalsFlag, cordon, home}
	if os.Geteuid() != 0 {
		argv = append([]string{"--map-current-user", "--keep-caps"}, argv...)
	}
	cmd := exec.Command("unshare", argv...)
	// Codex warns if the home is under $TMPDIR, so that points elsewhere.
	cmd.Env = append(environmentIn(home, filepath.Dir(node)), "TMPDIR="+home+"/tmp")
	cmd.Dir, cmd.Stdout, cmd.Stderr = home+"/small", os.Stdout, os.Stderr
	return cmd.Run()
}

// probe prints which dummy secrets a command can read and whether it can write in the project: first with no sandbox,
// then under each one. A prefix is the command line that starts a sandbox.
func probe(home string, prefixes ...[]string) error {
	const script = `cat "$HOME/.aws/credentials" .env 2> /dev/null | grep '^reads' | tr '\n' ' '
		printf %s "$API_SECRET"
		if touch made 2> /dev/null; then printf 'writes-project'; fi
		echo`
	if err := writeFile(home+"/.aws/credentials", "reads-aws\n"); err != nil {
		return err
	}
	if err := writeFile(home+"/small/.env", "reads-dotenv\n"); err != nil {
		return err
	}
	for _, prefix := range slices.Concat([][]string{{"env"}}, prefixes) {
		cmd := exec.Command(prefix[0], slices.Concat(prefix[1:], []string{"--", "sh", "-c", script})...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "API_SECRET=reads-variable "), os.Stderr
		said, err := cmd.Output()
		if err != nil {
			return fmt.Errorf("%s: %w", prefix[0], err)
		}
		fmt.Printf("under %-8s a command %s", filepath.Base(prefix[0]), said)
	}
	return nil
}

// raceRivals is the half of rivals that runs inside the namespace.
func raceRivals(cordon, home string) error {
	const warmUp, rounds = 3, 60
	modules := home + "/rivals/node_modules/"
	native, _ := filepath.Glob(modules + "@openai/codex-linux-*/vendor/*/bin/codex")
	if len(native) != 1 {
		return errors.New("cannot find Codex's own binary")
	}
	starting := func(name string, argv ...string) *contender {
		return command(name, "", nil, append(argv, "/bin/true")...)
	}
	own := starting("cordon", cordon)
	prefixes := [][]string{{cordon, "--quiet"}, {modules + ".bin/srt"}, {modules + ".bin/codex", "sandbox"}}
	if err := probe(home, prefixes...); err != nil {
		return err
	}
	installed := []*contender{
		starting("srt", modules+".bin/srt"), starting("codex sandbox", modules+".bin/codex", "sandbox"),
	}
	contenders := slices.Concat([]*contender{own}, installed,
		[]*contender{starting("the same, past npm's launcher", native[0], "sandbox")})
	if err := race(contenders, warmUp, rounds); err != nil {
		return err
	}
	fmt.Printf("other sandboxes, %d rounds\n%-36s %9s %9s %s\n", rounds, "", "median", "p95", "cordon to it")
	var missed []error
	for _, c := range contenders {
		ratio := own.percentile(50) / c.percentile(50)
		fmt.Printf("%-36s %6.1f ms %6.1f ms %12.2f\n", c.name, c.percentile(50), c.percentile(95), ratio)
		if slices.Contains(installed, c) {
			missed = append(missed, atMost("the ratio to "+c.name, ratio, maxRivalRatio))
		}
	}
	fmt.Println()
	return errors.Join(missed...)
}
