//go:build linux

package test

import (
	"strings"
	"syscall"
	"testing"

	"cordon/test/world"
)

const service = `package main

import (
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/BurntSushi/toml"
	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"
)

func greet(w http.ResponseWriter, r *http.Request) {
	var settings struct{ Greeting string }
	if _, err := toml.DecodeFile("service.toml", &settings); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprintln(w, settings.Greeting, "world")
}

func main() {
	address := pflag.String("listen", "127.0.0.1:8080", "where to listen")
	pflag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	log.Fatal(http.Serve(netutil.LimitListener(listener, 8), http.HandlerFunc(greet)))
}
`

const serviceTest = `package main

import (
	"net/http/httptest"
	"testing"
)

func TestGreet(t *testing.T) {
	w := httptest.NewRecorder()
	if greet(w, httptest.NewRequest("GET", "/?name=Dev", nil)); w.Body.String() != "hello Dev\n" {
		t.Error(w.Body)
	}
}
`

// This test develops a web service in Go. Each step runs under its own cordon, with no flag, and must print no note.
func TestADayOfWork(t *testing.T) {
	t.Parallel()
	w := world.WithGo(t, world.Ordinary(t))
	withRepository(w)
	w.Need("curl")
	w.Write("main.go", service)
	w.Write("service.toml", "greeting = 'hello'\n")
	w.Write(".gitignore", "/service\n/.env\n/remote.git\n")
	w.Write(".env", world.Secret)

	// The host downloads the dependencies from a local directory, which is then deleted. They are among cordon's own,
	// so this machine has them.
	modules := world.Ask(t, "go", "list", "-m", "-f", "{{.Path}} {{.Version}}", "github.com/BurntSushi/toml",
		"github.com/spf13/pflag", "golang.org/x/net")
	w.Write("go.mod", "module service\n\n"+"go "+world.Ask(t, "go", "list", "-m", "-f", "{{.GoVersion}}")+
		"\n\nrequire (\n"+modules+"\n)\n")
	for module := range strings.Lines(modules) {
		path, version, _ := strings.Cut(strings.TrimSpace(strings.Replace(module, "BurntSushi", "!burnt!sushi", 1)),
			" ")
		for _, kind := range []string{".mod", ".zip", ".info"} {
			file := "/" + path + "/@v/" + version + kind
			w.Write("~/proxy"+file, w.Read(world.Ask(t, "go", "env", "GOMODCACHE")+"/cache/download"+file))
		}
	}
	w.Bare(
		`GOPROXY=file://$HOME/proxy GOSUMDB=off go build -mod=mod && rm -r ~/proxy service &&
		git add . && git commit -qm service &&
		git init -q --bare remote.git`).Works()

	step := func(script string) world.Outcome {
		t.Helper()
		return w.Confined(script).Works()
	}
	step("git remote add origin ./remote.git && git push -u origin main")
	step("git checkout -b wip && git branch -m by-name && git config user.name 'Dev Eloper'")
	step(`sed -i 's/"world"/r.FormValue("name")/' main.go`)
	step("cat > main_test.go << 'END'\n" + serviceTest + "END")
	step("go build -o /tmp/service .")
	step("go vet ./... && go test ./...").Says("ok  \tservice")
	step("go test ./...").Says("(cached)")
	server := w.Pause("exec /tmp/service --listen 127.0.0.1:38082")
	step("curl -s 'localhost:38082/?name=Dev'").Prints("hello Dev\n")
	step("git add -A && git commit -m 'Greet by name'")
	step("git checkout main && echo notes > README && git add README && git commit -m notes && git push && " +
		"git checkout -")
	step("git rebase main")
	step("curl -s 'localhost:38082/?name=again'").Prints("hello again\n")
	step("git push -u origin HEAD")
	step("git status -sb").Prints("## by-name...origin/by-name\n")
	w.Check(server.Cmd.Process.Signal(syscall.SIGTERM))
	if got := server.Resume(); got != "" {
		t.Errorf("the server's run printed %q", got)
	}

	w.Bare("git -C remote.git log --format='%an: %s' by-name; git status --porcelain --ignored").
		Prints("Dev Eloper: Greet by name\nDev Eloper: notes\nDev: service\nDev: first\n!! .env\n!! remote.git/\n")
}
