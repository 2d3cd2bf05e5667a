//go:build linux

package docs

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

// fakePrograms are scripts that replace the programs which would need the network or change the machine.
var fakePrograms = map[string]string{
	"claude": "",
	"go":     "",
	"gh":     "echo " + world.Secret,
	"npm":    `if [ "$1" = install ]; then echo '{}' > package-lock.json; fi`,
	"sudo":   "cat > /dev/null",
	// The fake make only checks that the Makefile has the target.
	"make": `for word; do case $word in *=* | -*) ;; *) grep -q "^$word:" Makefile ;; esac; done`,
}

// files are the files that the examples assume to exist. The first two are as in test/demo.sh.
var files = map[string]string{
	"fruit":                "pear\napple\n",
	"~/.aws/credentials":   "aws_secret_access_key = dummy\n",
	"~/.gnupg/pubring.kbx": "",
	"~/.gnupg/trustdb.gpg": "",
	"~/.ssh/config":        "",
	"~/.ssh/known_hosts":   "",
	"~/data/rows.csv":      "",
	"~/datasets/rows.csv":  "",
	"install.sh":           "#!/bin/sh\n",
	"q3.pdf":               "",
	"train.py":             "import os\nos.listdir(os.path.expanduser('~/datasets'))\n",
}

// The project fetches from the example's host, and pushes to itself.
const setUp = `set -e
	mkdir -p ~/.cache/bazel ~/out ~/reports ~/sibling ~/src
	ln -s "$PWD" ~/src/myproject
	ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
	git config --global user.name dev
	git config --global user.email dev@example.com
	git init -q -b main --template=
	git add .
	git commit -qm Start
	git remote add origin https://git.example.com/project.git
	git config remote.origin.pushurl .
	git config remote.origin.push main:refs/heads/pushed`

// newReader makes a world with all that a reader of the docs is assumed to have.
func newReader(t *testing.T) *world.World {
	t.Helper()
	if !world.HasNamespaces() {
		t.Skip("the examples are of the full tier")
	}
	w := world.Ordinary(t)
	w.NeedNetwork()
	w.Need("curl", "git", "jq", "python3", "ssh-keygen")
	for name, script := range fakePrograms {
		w.Write(w.Top+"/bin/"+name, "#!/bin/sh -e\n"+script+"\n")
	}
	w.Link(w.Top+"/bin/cordon-shell", world.Bin+"/cordon")
	w.Setenv("PATH", w.Top+"/bin:"+w.Getenv("PATH"))
	for name, content := range files {
		w.Write(name, content)
	}
	w.Write("Makefile", readFile(t, "Makefile")+"\nformat:\n")
	w.Bare(setUp).Works()

	w.Setenv("API_TOKEN", world.Secret)
	w.Setenv("XDG_RUNTIME_DIR", w.Top+"/run")
	w.Setenv("SSH_AUTH_SOCK", w.Top+"/run/ssh-agent")
	for _, socket := range []string{w.Getenv("SSH_AUTH_SOCK"), w.Top + "/run/gnupg/S.gpg-agent"} {
		w.Mkdir(filepath.Dir(socket))
		listener, err := net.Listen("unix", socket)
		w.Check(err)
		t.Cleanup(func() { _ = listener.Close() })
	}
	w.ServeWeb(http.HandlerFunc(answer), hosts...)
	return w
}

// answer serves an empty git repository, and an API that requires the real token.
func answer(reply http.ResponseWriter, request *http.Request) {
	switch {
	case strings.HasSuffix(request.URL.Path, ".git/info/refs"):
	case strings.HasSuffix(request.URL.Path, ".git/HEAD"):
		_, _ = io.WriteString(reply, "ref: refs/heads/main\n")
	case request.Header.Get("Authorization") != "Bearer "+world.Secret:
		reply.WriteHeader(http.StatusUnauthorized)
	}
}
