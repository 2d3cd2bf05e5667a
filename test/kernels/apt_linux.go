package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// An apt is a private state folder for apt, in which nothing is installed.
// Of the machine's set-up it takes the mirror and the way to reach it.
type apt struct{ dir string }

const aptConfig = `Dir::State "%[1]s"; Dir::State::status "%[1]s/status"; Dir::Cache "%[1]s"; Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::SourceList "%[1]s/sources.list"; Dir::Etc::SourceParts "%[1]s/none";
Dir::Etc::Preferences "%[1]s/preferences"; Dir::Etc::PreferencesParts "%[1]s/none";
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "%[2]s"; APT::Install-Recommends "false"; APT::Update::Error-Mode "any";
Acquire::Retries "3"; Debug::NoLocking "true";
`

func newApt(ctx context.Context, dir, arch string, suites ...string) (apt, error) {
	mirror, err := debianMirror(ctx)
	if err != nil {
		return apt{}, err
	}
	var sources strings.Builder
	for _, suite := range suites {
		fmt.Fprintf(&sources, "deb [target=Packages signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n", mirror, suite)
	}
	if err := writeFiles(dir, map[string]string{
		"apt.conf":     fmt.Sprintf(aptConfig, dir, arch),
		"sources.list": sources.String(),
		// With equal priorities the highest version wins, be it a backport.
		"preferences": "Package: *\nPin: release c=main\nPin-Priority: 500\n",
		"status":      "",
	}); err != nil {
		return apt{}, err
	}
	if err := makeFolders(dir, "none", "lists/partial", "archives/partial"); err != nil {
		return apt{}, err
	}
	a := apt{dir}
	_, err = a.run(ctx, "apt-get", "update")
	return a, err
}

func debianMirror(ctx context.Context) (string, error) {
	out, err := output(exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"))
	if err != nil {
		return "", err
	}
	if mirrors := strings.Fields(out); len(mirrors) > 0 {
		return mirrors[0], nil
	}
	return "", errors.New("apt knows no mirror of Debian; has apt-get update been run?")
}

func (a apt) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, append([]string{"-q", "-c", a.dir + "/apt.conf"}, args...)...)
	cmd.Dir, cmd.Env = a.dir+"/archives", append(os.Environ(), "LC_ALL=C")
	return output(cmd)
}

// unpack puts the files of every downloaded package into tree. No package's scripts run.
func (a apt) unpack(ctx context.Context, tree string) error {
	// Debian's installer makes these links, and packages count on them.
	for _, name := range []string{"bin", "sbin", "lib"} {
		if err := errors.Join(makeFolders(tree, "usr/"+name), os.Symlink("usr/"+name, filepath.Join(tree, name))); err != nil {
			return err
		}
	}
	const extract = `for deb in "$1"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -xpC "$2" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
	done`
	return tool(ctx, "bash", "-e", "-o", "pipefail", "-c", extract, "unpack", a.dir, tree)
}
