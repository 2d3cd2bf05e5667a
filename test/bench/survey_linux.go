package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

const (
	surveyedDirs = 5_000
	// fewDirs hold all the files of the projects that show what a file costs.
	fewDirs = 100

	maxMicrosecondsForADir = 2
	// maxSameRatio is how far two starts that should cost the same may differ.
	maxSameRatio = 1.05
	maxFindRatio = 2
)

// surveying times what the search for secrets adds to a start, with its cache and without.
func surveying(cordon, home string) error {
	if err := populateSurveyed(home); err != nil {
		return err
	}
	starting := func(name, project string, flags ...string) *contender {
		argv := slices.Concat([]string{cordon}, flags, []string{"/bin/true"})
		return command(name, home+"/"+project, environmentIn(home), argv...)
	}
	var patterns []string
	for i := range 15 {
		patterns = append(patterns, "--hide", fmt.Sprintf("**/*.kind%d", i))
	}
	small := starting("100 files in 100 folders", "small")
	files := starting("100,000 files in 100 folders", "files")
	dirs := starting("100,000 files in 5,000 folders", "dirs")
	one := starting("the same, with one ** pattern", "dirs", patterns[:2]...)
	fifteen := starting("the same, with fifteen", "dirs", patterns...)
	warm := []*contender{small, files, dirs, one, fifteen}

	// The first start in the small project is taken off, which leaves the survey alone.
	firstSmall := withoutSurveyCache(home, starting("first start, 100 files", "small"))
	first := withoutSurveyCache(home, starting("first start, 100,000 files", "dirs"))
	find := &contender{name: "find", once: func() (time.Duration, error) {
		return timed(exec.Command("find", home+"/dirs", "-name", ".git", "-prune", "-o", "-name", ".env*", "-print"))
	}}
	cold := []*contender{firstSmall, first, find}
	if err := errors.Join(race(warm, warmUp, rounds/2), race(cold, 2, 20)); err != nil {
		return err
	}

	fmt.Printf("the survey\n%-36s %9s %9s\n", "", "median", "p95")
	for _, c := range slices.Concat(warm, cold) {
		fmt.Printf("%-36s %6.2f ms %6.2f ms\n", c.name, c.percentile(50), c.percentile(95))
	}
	forADir := dirs.minus(files).percentile(50) * 1000 / (surveyedDirs - fewDirs)
	byFiles, byPatterns, byFind := files.against(small), fifteen.against(one), first.minus(firstSmall).against(find)
	fmt.Printf("each folder: %.2f µs; 100,000 files against 100: %.2f\n", forADir, byFiles)
	fmt.Printf("fifteen patterns against one: %.2f; the first survey against find: %.2f\n\n", byPatterns, byFind)
	return errors.Join(
		atMost("the time in µs for each folder", forADir, maxMicrosecondsForADir),
		atMost("100,000 files against 100", byFiles, maxSameRatio),
		atMost("fifteen patterns against one", byPatterns, maxSameRatio),
		atMost("the first survey against find", byFind, maxFindRatio))
}

// minus returns the differences to another contender of the same race, round by round.
func (c *contender) minus(other *contender) *contender {
	difference := &contender{}
	for i := range c.times {
		difference.times = append(difference.times, c.times[i]-other.times[i])
	}
	return difference
}

// withoutSurveyCache makes each run of a contender the first in its project.
func withoutSurveyCache(home string, c *contender) *contender {
	return &contender{name: c.name, once: func() (time.Duration, error) {
		if err := os.RemoveAll(home + "/.cache/cordon/surveys"); err != nil {
			return 0, err
		}
		return c.once()
	}}
}

// populateSurveyed makes three repositories that track all their files. Each has a secret whose name sorts last, so
// that looking it up means reading the whole index.
func populateSurveyed(home string) error {
	for project, size := range map[string]struct{ files, dirs int }{
		"small": {fewDirs, fewDirs}, "files": {manyFiles, fewDirs}, "dirs": {manyFiles, surveyedDirs},
	} {
		var names []string
		for i := range size.files {
			// The first fewDirs directories are at the top, and the others in those.
			dir := fmt.Sprint(i % fewDirs)
			if number := i % size.dirs; number >= fewDirs {
				dir += fmt.Sprint("/", number)
			}
			names = append(names, fmt.Sprintf("%s/file%d.go", dir, i))
		}
		dir := home + "/" + project
		err := errors.Join(
			writeFiles(dir, names),
			shell(dir, "git init -q -b main && git add ."),
			writeFile(dir+"/zz/.env", "API_KEY=dummy-9f8e7d6c\n"),
		)
		if err != nil {
			return err
		}
	}
	return errors.Join(writeFiles(home, usualHome), shell(home, "sync"))
}
