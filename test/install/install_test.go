//go:build install && linux

// Package install makes a release of the working tree, and installs it in each way that docs/install.md names.
package install

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

const (
	version = "1.2.3"
	// commitCopy copies the working tree into a new repository, and tags it with the version that docs/install.md uses.
	commitCopy = `mkdir cordon; tar -c -C "$CHECKOUT" --exclude ./.git --exclude ./bin --exclude ./dist . |
		tar -x --no-same-owner -C cordon; cd cordon
		git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm release; git tag v` +
		version + `; git rev-parse HEAD`

	// confinedBuild is a script with which an ordinary user checks an installed cordon.
	confinedBuild = `set -e; cd "$HOME/project"; rm -f hello
		cordon make -s hello; cordon-shell ./hello; cordon version
		grep -q dummy ~/.aws/credentials; if cordon -q cat ~/.aws/credentials 2> /dev/null; then exit 1; fi`
)

// A release is the output of make dist.
type release struct{ top, commit string }

func (r release) file(system, arch, kind string) string {
	return fmt.Sprintf("%s/cordon/dist/cordon_%s_%s_%s.%s", r.top, version, system, arch, kind)
}

// asBuilder runs a script with the caller's own Go and caches.
func asBuilder(w *world.World, dir, script string) world.Outcome {
	w.T.Helper()
	checkout, err := os.Getwd()
	w.Check(err)
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKOUT="+checkout+"/../..")
	return w.Finish(cmd).Exits(0)
}

func TestRelease(t *testing.T) {
	if _, err := exec.LookPath("goreleaser"); err != nil {
		world.Missing(t, "goreleaser")
	}
	w := world.Own(t)
	w.Check(os.Chmod(w.Top, 0o755))
	r := release{w.Top, strings.TrimSpace(asBuilder(w, w.Top, commitCopy).Stdout)}
	asBuilder(w, w.Top+"/cordon", "make dist; chmod -R a+rX ..")
	for name, test := range map[string]func(*testing.T, release){
		"static":       static,
		"reproducible": reproducible,
		"archive":      fromArchive,
		"git":          fromGit,
		"deb":          fromDeb,
		"rpm":          fromRPM,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func static(t *testing.T, r release) {
	w := world.Own(t)
	w.Bare("cd " + r.top + "/cordon/dist; sha256sum --check --quiet checksums.txt && wc -l < checksums.txt").
		Prints("9\n")
	for _, system := range []string{"linux", "darwin"} {
		for _, arch := range []string{"amd64", "arm64"} {
			w.Bare("tar -xzf " + r.file(system, arch, "tar.gz") +
				" cordon README.md docs/install.md packaging completions/cordon.zsh").Works()
			info, err := buildinfo.ReadFile(w.Path("cordon"))
			w.Check(err)
			for _, want := range []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"} {
				if !strings.Contains(info.String(), want) {
					t.Errorf("want %s in %v", want, info)
				}
			}
			if system != "linux" {
				continue
			}
			binary, err := elf.Open(w.Path("cordon"))
			w.Check(err)
			if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
				t.Errorf("the binary for %s is not static", arch)
			}
			w.Check(binary.Close())
		}
	}
}

func reproducible(t *testing.T, r release) {
	w := world.Own(t)
	asBuilder(w, w.Top,
		"umask 077; export TZ=Asia/Tokyo; git clone -q "+r.top+"/cordon elsewhere; cd elsewhere; make dist")
	w.Bare("diff " + r.top + "/cordon/dist/checksums.txt " + w.Top + "/elsewhere/dist/checksums.txt").Works()
}

// newUser makes a world with a project to build and a secret, but no cordon on its PATH.
func newUser(t *testing.T) *world.World {
	w := world.Ordinary(t)
	w.Setenv("PATH", w.Path("~/.local/bin")+":/usr/bin:/bin")
	w.Need("make", "cc")
	w.Write("~/.aws/credentials", world.Secret)
	w.Write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n")
	return w
}

func (r release) wantBuilt(t *testing.T, got world.Outcome) {
	t.Helper()
	want := fmt.Sprintf(`(?m)^hello\ncordon v%s \(go.*, commit %s\)$`, regexp.QuoteMeta(version), r.commit)
	if !regexp.MustCompile(want).MatchString(got.Exits(0).KeepsSecret().Stdout) {
		t.Errorf("want %s from %v", want, got)
	}
}

// documented returns the command in docs/install.md that contains text, adapted to this machine.
func documented(w *world.World, text string) string {
	page, err := os.ReadFile("../../docs/install.md")
	w.Check(err)
	line := regexp.MustCompile(`(?m)^(?:sudo|sh|\./)[^|\n]*` + regexp.QuoteMeta(text) + `.*$`).FindString(string(page))
	if line == "" {
		w.T.Fatalf("docs/install.md has no command with %s", text)
	}
	return strings.NewReplacer("sudo ", "", "VERSION", version, "amd64", runtime.GOARCH).Replace(line) + "\n"
}

func fromArchive(t *testing.T, r release) {
	w := newUser(t)
	inRelease := "cd " + r.top + "/cordon/dist\n"
	w.Bare(inRelease + documented(w, ".tar.gz")).Works().Says("next, in a project")
	r.wantBuilt(t, w.Bare(confinedBuild))
	w.Bare(inRelease + documented(w, "--uninstall") + "! command -v cordon").Works()
}

func fromGit(t *testing.T, r release) {
	w, builder := newUser(t), world.Own(t)
	builder.Check(os.Chmod(builder.Top, 0o755))
	command := strings.Replace(documented(w, "GIT-URL"), "GIT-URL", "file://"+r.top+"/cordon#v"+version, 1)
	asBuilder(builder, builder.Top, "cp "+r.top+"/cordon/dist/install.sh .; export PREFIX=$PWD\n"+command).
		Says("next, in a project")
	w.Setenv("PATH", builder.Top+"/bin:"+w.Getenv("PATH"))
	r.wantBuilt(t, w.Bare(confinedBuild))
	w.Bare("tar -xzOf " + r.file("linux", runtime.GOARCH, "tar.gz") + " cordon | cmp - " + builder.Top + "/bin/cordon").
		Works()
}

// onOwnSystem mounts overlays on /usr, /etc and /var, so that installing a package leaves the host unchanged. It also
// fakes AppArmor's tools.
const onOwnSystem = `mount -t tmpfs layers "$HOME"
	for top in usr etc var; do
		mkdir "$HOME/$top" "$HOME/$top.work"
		mount -t overlay -o "lowerdir=/$top,upperdir=$HOME/$top,workdir=$HOME/$top.work" layer /$top
	done
	rm -rf /etc/apparmor.d /etc/dpkg/dpkg.cfg.d /usr/bin/aa-enabled /usr/sbin/apparmor_parser
	ln -s true /usr/bin/aa-enabled
	printf '#!/bin/sh\necho "$*" >> /var/parsed\n' > /usr/sbin/apparmor_parser; chmod +x /usr/sbin/apparmor_parser
	PATH=/usr/sbin:/sbin:/usr/bin:/bin
`

func fromPackage(t *testing.T, r release, install, remove string) {
	if os.Geteuid() != 0 {
		world.Missing(t, "root, to install a package in a mount namespace")
	}
	user, root := newUser(t), world.Own(t)
	root.Need("unshare", "setpriv", strings.Fields(install)[0])
	build := user.Write("~/build", confinedBuild)
	script := onOwnSystem + "cd " + r.top + "/cordon/dist\n" + install + `
		test ! -e /etc/apparmor.d/cordon
		cmp /usr/share/man/man1/cordon.1 ../packaging/cordon.1
		ls /usr/share/bash-completion/completions/cordon /usr/share/zsh/*/_cordon \
			/usr/share/fish/vendor_completions.d/cordon.fish
		` + fmt.Sprintf("setpriv --reuid %d --regid %[1]d --clear-groups env HOME=%s sh %s\n", user.UID, user.Home,
		build) + remove + `
		mkdir -p /etc/apparmor.d/abi; touch /etc/apparmor.d/abi/4.0
		` + install + `
		grep -q "^profile cordon $(command -v cordon) " /etc/apparmor.d/cordon
		` + remove + `
		test ! -e /etc/apparmor.d/cordon; test ! -e /usr/bin/cordon; test ! -L /usr/bin/cordon-shell; cat /var/parsed`
	got := root.Finish(root.Command("unshare", "--mount", "bash", "-exc", script))
	r.wantBuilt(t, got.Says("-r /etc/apparmor.d/cordon\n-R /etc/apparmor.d/cordon\n"))
}

func fromDeb(t *testing.T, r release) {
	fromPackage(t, r, documented(world.Own(t), ".deb"), "dpkg --remove cordon")
}

// On Debian, rpm's database lists no shell, so rpm must be told to ignore the package's dependencies.
func fromRPM(t *testing.T, r release) {
	fromPackage(t, r, strings.Replace(documented(world.Own(t), ".rpm"), "rpm ", "rpm --nodeps ", 1),
		"rpm --erase cordon")
}
