package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"cordon/test/kernels/plan"
)

// consoles is the directory that keeps the console output of each scenario's last run.
const consoles = "bin/kernels"

func (s scenario) run(ctx context.Context, o options) (report, error) {
	p, wanted, err := s.plan(o)
	if err != nil {
		return report{}, err
	}
	var console strings.Builder
	err = s.execute(ctx, p, o, &console)
	r := readConsole(console.String())
	if err != nil {
		return r, err
	}
	return r, r.verdict(wanted)
}

// plan returns the guest's instructions, and the names of the tests that must then pass or skip.
func (s scenario) plan(o options) (p plan.Plan, wanted []string, err error) {
	p = plan.Plan{Setup: s.setup, Timeout: o.timeout}
	for _, suite := range s.suites {
		pattern := o.run
		if pattern == "" {
			names, err := suite.tests()
			if err != nil {
				return p, nil, err
			}
			pattern, wanted = "^("+strings.Join(names, "|")+")$", append(wanted, names...)
		}
		p.Suites = append(p.Suites, plan.Suite{Program: suite.program(), Run: pattern})
	}
	return p, wanted, nil
}

// execute builds the guest's disk and boots it. The console goes to console, and to a file.
func (s scenario) execute(ctx context.Context, p plan.Plan, o options, console io.Writer) error {
	c, err := openCache()
	if err != nil {
		return err
	}
	root, err := c.root(ctx, s.kernel.arch)
	if err != nil {
		return err
	}
	kernel, err := c.kernel(ctx, s.kernel)
	if err != nil {
		return err
	}
	scratch, err := c.scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	disk, err := makeDisk(ctx, s, p, root, kernel, scratch)
	if err != nil {
		return err
	}

	if err := os.MkdirAll(consoles, 0o755); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(consoles, s.name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	console = io.MultiWriter(console, log)
	if o.verbose {
		console = io.MultiWriter(console, os.Stdout)
	}
	return boot(ctx, s, filepath.Join(kernel, kernelImage), disk, o.silence, console)
}
