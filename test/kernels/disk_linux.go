package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"

	"cordon/test/kernels/plan"
	"cordon/test/world"
)

// diskSize leaves room for the tests' files. The image is a sparse file, so it takes far less.
const diskSize = "8G"

// makeDisk builds an ext4 image from a root file system, a kernel's modules and the scenario's programs.
func makeDisk(ctx context.Context, s scenario, p plan.Plan, root, kernel, scratch string) (string, error) {
	tree, disk := scratch+"/tree", scratch+"/disk"
	if err := tool(ctx, "cp", "-al", root, tree); err != nil {
		return "", err
	}
	if err := tool(ctx, "cp", "-al", kernel+"/usr/lib/modules", tree+"/usr/lib/"); err != nil {
		return "", err
	}
	content, err := json.Marshal(p)
	if err != nil {
		return "", err
	}
	if err := writeFiles(tree, map[string]string{plan.File: string(content)}); err != nil {
		return "", err
	}
	if err := buildPrograms(ctx, s, tree); err != nil {
		return "", err
	}
	// Under fakeroot the image's files belong to root, whoever unpacked them.
	return disk, tool(ctx, "fakeroot", "mke2fs", "-q", "-t", "ext4", "-E", "assume_storage_prezeroed=1", "-d",
		tree, disk, diskSize)
}

func buildPrograms(ctx context.Context, s scenario, tree string) error {
	builds := [][]string{{"build", "-buildvcs=false", "-o", tree + plan.Init, "./test/kernels/guest"}}
	for _, suite := range s.suites {
		builds = append(builds, []string{"test", "-c", "-vet=off", "-o", tree + suite.program(), "./" + suite.dir})
	}
	for _, args := range builds {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+s.kernel.arch)
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	return world.Build(tree+plan.Bin, s.kernel.arch)
}

// program returns the path of the suite's test binary in the guest.
func (s suite) program() string {
	return plan.Dir + "/" + strings.ReplaceAll(s.dir, "/", "-") + ".test"
}
