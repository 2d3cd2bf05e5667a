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

// A workload is a command to time. Its prepare script runs before each timing, without cordon.
type workload struct {
	name, prepare, argv string
	rounds              int
	// These limit its time under cordon against a run without cordon, and against one with the watch off. 0 means no
	// limit.
	toBare, toUnwatched float64
	// inMemory runs it on tmpfs.
	inMemory bool
}

const unpack = "tar -x --no-same-owner -f files.tar -C out"

// Two workloads have no limit against a run without cordon, because the kernel sets their cost. grep does little but
// open files, and Landlock's checks alone slow it by a tenth. On tmpfs, the round trip of a seccomp notification alone
// nearly doubles the time to create a file.
var workloads = []workload{
	{
		name: "cold go build", prepare: "rm -rf cache tmp main; mkdir tmp", argv: "go build -buildvcs=false main.go",
		rounds: 15, toBare: 1.05,
	},
	{name: "git status", argv: "git -C source status", rounds: 101, toBare: 1.1},
	{name: "grep -r", argv: "grep -r --exclude-dir=.git EINTR source", rounds: 51, toUnwatched: 1.1},
	{name: "unpack 10,000 files", prepare: "rm -rf out; mkdir out; sync", argv: unpack, rounds: 15, toBare: 2},
	{name: "the same, on tmpfs", prepare: "rm -rf out; mkdir out", argv: unpack, rounds: 15, inMemory: true},
}

// stopwatch times a command from inside the sandbox, which leaves start-up out.
func stopwatch(argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	took, err := timed(cmd)
	fmt.Print(took)
	return err
}

// watching measures what it costs that cordon is notified of a command's system calls.
func watching(cordon, home string) (err error) {
	project := home + "/project"
	if err := errors.Join(writeFile(home+"/off.toml", `record.watch = "off"`), populateProject(project)); err != nil {
		return err
	}
	fmt.Printf("work, start-up excluded\n%-22s %11s %11s %8s %13s\n", "", "bare", "cordon", "to bare", "to unwatched")
	for _, w := range workloads {
		if !w.inMemory {
			err = errors.Join(err, w.measure(cordon, home, project))
			continue
		}
		err = errors.Join(err, inTempDir("/dev/shm", func(dir string) error {
			if err := exec.Command("cp", project+"/files.tar", dir).Run(); err != nil {
				return err
			}
			return w.measure(cordon, home, dir)
		}))
	}
	fmt.Println()
	return err
}

// populateProject makes an archive of small files, and a repository of Go's own source.
func populateProject(dir string) error {
	for i := range smallFiles {
		path := fmt.Sprintf("%s/files/%d/%d.txt", dir, i%100, i)
		if err := writeFile(path, strings.Repeat(fmt.Sprintln("line", i), 100)); err != nil {
			return err
		}
	}
	// git reads a file again if it is as new as the index, so the script sleeps before it adds them.
	return errors.Join(writeFile(dir+"/main.go", goProgram), shell(dir, `set -e
		tar -cf files.tar files; cp -rL "$(go env GOROOT)/src" source; chmod -R u+w source
		cd source; git init -q; sleep 1; git add .
		git -c user.name=a -c user.email=a@example.com -c gc.auto=0 -c maintenance.auto=false commit -qm a; sync`))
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
			// These variables put Go's cache and temporary files on the same disk, with cordon and without.
			cmd.Env = []string{
				"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOCACHE=" + project + "/cache",
				"GOTMPDIR=" + project + "/tmp",
			}
			cmd.Dir, cmd.Stderr = project, os.Stderr
			out, err := cmd.Output()
			if err != nil {
				return 0, err
			}
			return time.ParseDuration(string(out))
		}}
	}
	confined := []string{cordon, "--read", self}
	bare, watched := under("bare"), under("cordon", confined...)
	unwatched := under("unwatched", append(confined, "--policy", home+"/off.toml")...)
	if err := race([]*contender{bare, watched, unwatched}, 0, w.rounds); err != nil {
		return err
	}
	toBare, toUnwatched := watched.against(bare), watched.against(unwatched)
	fmt.Printf("%-22s %8.1f ms %8.1f ms %8.2f %13.2f\n", w.name, bare.percentile(50), watched.percentile(50),
		toBare, toUnwatched)
	return errors.Join(atMost(w.name+" against bare", toBare, w.toBare),
		atMost(w.name+" against unwatched", toUnwatched, w.toUnwatched))
}
