package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/policy"
	"cordon/internal/sandbox"
)

// run confines one command, and ends as the command did.
func (o *options) run(words []string) int {
	if o.shell != "" && !o.script {
		return o.fail(usageError("--shell names the shell for a script, and there is none", "add -c SCRIPT"))
	}
	box := sandbox.Open(o.json)
	spec, err := o.load()
	if err != nil {
		return o.fail(errors.Join(err, box.Abandon()))
	}
	notes := slices.Concat(spec.Notes, descriptorNotes(words))
	if !o.json {
		o.printNotes(notes)
		notes = nil
	}

	result, err := box.Run(spec, o.argv(spec, words))
	code := o.finish(result, slices.Concat(notes, resultNotes(spec, result)), err)
	if result.Signal != 0 && result.Limit == "" {
		sandbox.Die(result.Signal)
	}
	return code
}

func (o *options) argv(spec *policy.Spec, words []string) []string {
	if !o.script {
		return words
	}
	shell := o.shell
	if shell == "" {
		shell = sandbox.Shell(spec)
	}
	return slices.Concat([]string{shell, "-c"}, words)
}

// fail reports that no command was started.
func (o *options) fail(err error) int {
	return o.finish(sandbox.Result{ExitCode: sandbox.ExitFailure}, nil, err)
}

func (o *options) finish(result sandbox.Result, notes []string, err error) int {
	if o.json {
		if printErr := printJSON(result, notes, err); printErr != nil {
			printError(fmt.Errorf("cannot print the result: %w", printErr))
			return max(result.ExitCode, 1) // not 125, which says that the command did not start
		}
		return result.ExitCode
	}
	o.printNotes(notes)
	if err != nil {
		printError(err)
	}
	return result.ExitCode
}

// descriptorNotes explains why the caller's own <(…) is about to fail.
func descriptorNotes(words []string) []string {
	for _, word := range words {
		number := strings.TrimPrefix(strings.TrimPrefix(word, "/dev/fd/"), "/proc/self/fd/")
		if fd, err := strconv.Atoi(number); err == nil && fd > 2 && number != word {
			return []string{word + " is closed, as the command inherits only stdin, stdout and stderr; write <(…) inside a -c script"}
		}
	}
	return nil
}

func resultNotes(spec *policy.Spec, result sandbox.Result) []string {
	switch {
	case result.Limit != "":
		return []string{fmt.Sprintf("timed out after %v (%v); --timeout allows more", spec.Timeout, spec.TimeoutOrigin)}
	case result.EndedOthers:
		return []string{"ended the processes that the command left running"}
	}
	return nil
}
