package survey

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// benchProject makes a tree in which each directory has six subdirectories, until there are enough.
func benchProject(b *testing.B, dirs, filesEach int) Request {
	request := project(b, ".env", ".git/")
	paths := []string{request.Root}
	for i := range dirs {
		if i > 0 {
			paths = append(paths, fmt.Sprintf("%s/module%d", paths[(i-1)/6], i))
			must(b, os.Mkdir(paths[i], 0o755))
		}
		for j := range filesEach {
			extension := []string{"go", "ts", "json", "md", "py"}[j%5]
			must(b, os.WriteFile(fmt.Sprintf("%s/source_%d.%s", paths[i], j, extension), nil, 0o644))
		}
	}
	request.Names = append(request.Names, benchPatterns(0, 100)...)
	time.Sleep(3 * fineMargin)
	return request
}

func benchPatterns(from, to int) (patterns []string) {
	shapes := []string{".rc%d", "name%d.json", "id_%d", ".env%d.*", "*.key%d", ".tool%d", "creds%d", "svc%d-*.json",
		".#f%d*", "*.tfvars%d", "file%d", ".v%d.sw[a-p]", "dir%d", "*.bak%d~", "*secret%d*"}
	for i := from; i < to; i++ {
		patterns = append(patterns, fmt.Sprintf(shapes[i%len(shapes)], i))
	}
	return patterns
}

func cpuTime(b *testing.B) (total int64) {
	for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
		var usage unix.Rusage
		must(b, unix.Getrusage(who, &usage))
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return total
}

// measure also reports CPU time, which depends less on what else the machine does.
func measure(b *testing.B, name string, dirs int, step func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		start := cpuTime(b)
		for b.Loop() {
			must(b, step())
		}
		perStep := float64(cpuTime(b)-start) / float64(b.N)
		b.ReportMetric(perStep, "cpu-ns/op")
		b.ReportMetric(perStep/float64(dirs), "cpu-ns/dir")
	})
}

func runAndSave(request Request) error {
	result, err := Run(request)
	if err != nil {
		return err
	}
	return result.Save()
}

func BenchmarkSmallProject(b *testing.B) {
	request := benchProject(b, 5, 5)
	must(b, runAndSave(request))
	measure(b, "warm", 5, func() error { return runAndSave(request) })
	request.CacheDir = ""
	measure(b, "uncached", 5, func() error { return runAndSave(request) })
}

func Benchmark100000Files(b *testing.B) {
	const dirs = 5000
	usual := benchProject(b, dirs, 20)
	more := usual
	more.Names = slices.Concat(usual.Names, benchPatterns(100, 115))
	// This is the least that find can do: it matches no pattern and prints nothing.
	measure(b, "find", dirs, func() error { return exec.Command("find", usual.Root, "-false").Run() })
	for _, request := range []Request{usual, more} {
		measure(b, fmt.Sprint("cold/", len(request.Names)), dirs, func() error {
			_ = os.RemoveAll(request.CacheDir)
			return runAndSave(request)
		})
		measure(b, fmt.Sprint("warm/", len(request.Names)), dirs, func() error { return runAndSave(request) })
	}
	must(b, os.Link(usual.Root+"/.env", usual.Root+"/link"))
	measure(b, "links", dirs, func() error {
		_, err := OtherNames(usual.Root, []string{usual.Root + "/.env"})
		return err
	})
}
