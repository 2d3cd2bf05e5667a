package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// kernelImage is the name of the bootable image in a kernel's cached directory, beside usr/lib/modules.
const kernelImage = "vmlinuz"

// kernelPart matches a dependency that is part of a kernel. Debian splits newer kernels into several packages.
var kernelPart = regexp.MustCompile(`Depends: (linux-(?:image|binary|modules)-\d\S+)`)

// kernel returns the directory with a kernel's image and modules, and downloads them if need be.
func (c cache) kernel(ctx context.Context, k kernel) (string, error) {
	name := "kernel-" + k.arch + "-" + strings.Join(k.suites, "-")
	return c.tree(name, name, func(tree, scratch string) error {
		a, err := newApt(ctx, scratch, k.arch, k.suites...)
		if err != nil {
			return err
		}
		packages := []string{"linux-image-cloud-" + k.arch}
		for i := 0; i < len(packages); i++ {
			depends, err := a.run(ctx, "apt-cache", "depends", "--important", packages[i])
			if err != nil {
				return err
			}
			for _, match := range kernelPart.FindAllStringSubmatch(depends, -1) {
				packages = append(packages, match[1])
			}
		}
		if _, err := a.run(ctx, "apt-get", append([]string{"download"}, packages...)...); err != nil {
			return err
		}
		if err := a.unpack(ctx, tree); err != nil {
			return err
		}
		return installKernel(ctx, tree)
	})
}

// installKernel does the work of the packages' scripts: it finds the image, and runs depmod so that the guest can load
// modules on demand.
func installKernel(ctx context.Context, tree string) error {
	releases, _ := filepath.Glob(tree + "/usr/lib/modules/*")
	if len(releases) != 1 {
		return fmt.Errorf("want the modules of one kernel, found %q", releases)
	}
	release := filepath.Base(releases[0])
	image := releases[0] + "/vmlinuz"
	if _, err := os.Stat(image); err != nil {
		image = tree + "/boot/vmlinuz-" + release
	}
	if err := os.Rename(image, filepath.Join(tree, kernelImage)); err != nil {
		return err
	}
	return tool(ctx, "depmod", "-b", tree, release)
}
