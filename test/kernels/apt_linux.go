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

// An apt runs apt with a state directory of its own, in which no package counts as installed. From the host's
// configuration it uses only the mirror and the settings for reaching it.
type apt struct{ dir string }

const aptConfig = `Dir::State "%[1]s"; Dir::State::status "%[1]s/status";
Dir::Cache "%[1]s"; Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::SourceList "%[1]s/sources.list"; Dir::Etc::SourceParts "%[1]s/none";
Dir::Etc::Preferences "%[1]s/preferences"; Dir::Etc::PreferencesParts "%[1]s/none";
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "%[2]s"; APT::Install-Recommends "false"; APT::Update::Error-Mode "any";
Acquire::Retries "3"; Debug::NoLocking "true";
`

// newApt sets up dir for an architecture and some of Debian's suites, and downloads their package lists.
func newApt(ctx context.Context, dir, arch string, suites ...string) (apt, error) {
	mirror, err := debianMirror(ctx)
	if err != nil {
		return apt{}, err
	}
	var sources strings.Builder
	for _, suite := range suites {
		const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
		fmt.Fprintf(&sources, "deb [target=Packages signed-by=%s] %s %s main\n", keyring, mirror, suite)
	}
	if err := writeFiles(dir, map[string]string{
		"apt.conf":     fmt.Sprintf(aptConfig, dir, arch),
		"sources.list": sources.String(),
		// With equal priorities apt picks the highest version, even if that is a backport.
		"preferences": "Package: *\nPin: release c=main\nPin-Priority: 500\n",
		"status":      "",
	}); err != nil {
		return apt{}, err
	}
	if err := makeDirs(dir, "none", "lists/partial", "archives/partial"); err != nil {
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
	// Debian's installer makes /bin, /sbin and /lib symlinks into /usr, and packages rely on that.
	for _, name := range []string{"bin", "sbin", "lib"} {
		if err := makeDirs(tree, "usr/"+name); err != nil {
			return err
		}
		if err := os.Symlink("usr/"+name, filepath.Join(tree, name)); err != nil {
			return err
		}
	}
	const extract = `for deb in "$1"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -xpC "$2" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
	done`
	return tool(ctx, "bash", "-e", "-o", "pipefail", "-c", extract, "unpack", a.dir, tree)
}
