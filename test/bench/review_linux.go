package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// review times each step of a review with few changed files and with many. It compares the time for each file, so a
// step that scales linearly has a ratio of 1.
func review(cordon, home string) error {
	const few, many, maxRatio = 5_000, 50_000, 2
	steps := [][]string{
		{"--review", "-q", "-c", "find . -name 'f*' -print0 | xargs -0 truncate -s +1"},
		{"review"},
		{"review", "diff"},
		{"review", "apply"},
	}
	took := map[int][]time.Duration{}
	for _, count := range []int{few, many} {
		project := fmt.Sprint(home, "/", count)
		for i := range count {
			if err := writeFile(fmt.Sprintf("%s/%d/f%d", project, i/100, i), "text\n"); err != nil {
				return err
			}
		}
		for _, args := range steps {
			cmd := exec.Command(cordon, args...)
			cmd.Dir, cmd.Env, cmd.Stderr = project, environmentIn(home), os.Stderr
			elapsed, err := timed(cmd)
			if err != nil {
				return fmt.Errorf("cordon %v: %w", args, err)
			}
			took[count] = append(took[count], elapsed)
		}
	}
	fmt.Printf("review of changed files\n%-36s %9d %9d %6s\n", "", few, many, "ratio")
	var missed []error
	for i, name := range []string{"changing them", "list", "diff", "apply"} {
		ratio := (took[many][i].Seconds() / many) / (took[few][i].Seconds() / few)
		fmt.Printf("%-36s %7.2f s %7.2f s %6.2f\n", name, took[few][i].Seconds(), took[many][i].Seconds(), ratio)
		missed = append(missed, atMost("the ratio for "+name, ratio, maxRatio))
	}
	fmt.Println()
	return errors.Join(missed...)
}
