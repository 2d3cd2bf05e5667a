package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	smallFiles    = 10_000
	stopwatchFlag = "-stopwatch"

	goProgram = `package main
import ("encoding/json"; "fmt"; "os/exec")
func main() { fmt.Println(json.Marshal(exec.Command("true"))) }`
)

// A workload's prepare script runs bare, before each timing of its argv.
type workload struct {
	name, prepare, argv string
	rounds              int
	limit               float64
	inMemory            bool
}

var workloads = []workload{
	{"cold go build", "rm -rf cache tmp main; mkdir tmp", "go build -buildvcs=false main.go", 9, 1.05, false},
	{"git status", "", "git -C files status", 101, 1.1, false},
	{"grep -r", "", "grep -r --exclude-dir=.git 9999 files", 101, 1.1, false},
	{"unpack 10,000 files", "rm -rf out; mkdir out; sync", "tar -x --no-same-owner -f files.tar -C out", 15, 2, false},
	{"the same, on tmpfs", "rm -rf out; mkdir out", "tar -x --no-same-owner -f files.tar -C out", 31, 2, true},
}

// stopwatch times a command from inside the sandbox, which leaves start-up out.
func stopwatch(argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	took, err := timed(cmd)
	fmt.Print(took)
	return err
}

func watching(cordon, home string) (err error) {
	fmt.Printf("work, start-up excluded; medians, and of the ratios to bare\n%-22s %11s %11s %6s %9s\n", "", "bare", "cordon", "ratio", "unwatched")
	if err := errors.Join(writeFile(home+"/off.toml", `record.watch = "off"`), furnishProject(home+"/project")); err != nil {
		return err
	}
	for _, w := range workloads {
		if !w.inMemory {
			err = errors.Join(err, w.measure(cordon, home, home+"/project"))
			continue
		}
		err = errors.Join(err, inTempDir("/dev/shm", func(project string) error {
			if err := furnishProject(project); err != nil {
				return err
			}
			return w.measure(cordon, home, project)
		}))
	}
	return err
}

func furnishProject(dir string) error {
	for i := range smallFiles {
		if err := writeFile(fmt.Sprintf("%s/files/%d/%d.txt", dir, i%100, i), strings.Repeat(fmt.Sprintln("line", i), 100)); err != nil {
			return err
		}
	}
	// An index that is older than a second spares git from reading the files again.
	return errors.Join(writeFile(dir+"/main.go", goProgram), shell(dir,
		"tar -cf files.tar files && cd files && git init -q && sleep 1 && git add . && git -c user.name=a -c user.email=a@example.com -c gc.auto=0 -c maintenance.auto=false commit -qm a && sync"))
}

func shell(dir, script string) error {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH")}, os.Stderr
	return cmd.Run()
}

func (w workload) measure(cordon, home, project string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	under := func(name string, prefix ...string) *contender {
		return &contender{name: w.name + ", " + name, once: func() (time.Duration, error) {
			if err := shell(project, w.prepare); err != nil {
				return 0, err
			}
			argv := slices.Concat(prefix, []string{self, stopwatchFlag}, strings.Fields(w.argv))
			cmd := exec.Command(argv[0], argv[1:]...)
			// Bare and confined, Go's cache and temporary files lie on the same disk.
			cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOCACHE=" + project + "/cache", "GOTMPDIR=" + project + "/tmp"}
			cmd.Dir, cmd.Stderr = project, os.Stderr
			out, err := cmd.Output()
			if err != nil {
				return 0, err
			}
			return time.ParseDuration(string(out))
		}}
	}
	confined := []string{cordon, "--read", self, "--env", "GOCACHE"}
	bare, watched := under("bare"), under("cordon", confined...)
	unwatched := under("unwatched", append(confined, "--policy", home+"/off.toml")...)
	if err := race([]*contender{bare, watched, unwatched}, 0, w.rounds); err != nil {
		return err
	}
	fmt.Printf("%-22s %8.1f ms %8.1f ms %6.2f %9.2f\n", w.name, bare.percentile(50), watched.percentile(50), watched.against(bare), unwatched.against(bare))
	return atMost("the ratio for "+w.name, watched.against(bare), w.limit)
}
