package portable

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"cordon/internal/base/proc"
	"cordon/test/world"
)

func TestTheCommandBehavesAsBare(t *testing.T) {
	w := world.Seatbelt(t)
	w.Cordon("printf", "[%s]", "", "a\nb", "\xff", "--json").Prints("[][a\nb][\xff][--json]")
	w.Bare("echo in | cordon cat; cordon sh -c 'echo err >&2' 2>&1").Prints("in\nerr\n")
	w.Bare(`cordon yes | head -1; echo "${PIPESTATUS[0]}"`).Prints("y\n141\n")
	const state = `sh -c 'umask; ulimit -Sn; pwd; id -u; kill -HUP $$; echo on'`
	w.Bare("umask 077; ulimit -Sn 99; nohup cordon " + state).
		Prints(w.Bare("umask 077; ulimit -Sn 99; nohup " + state).Stdout)
	w.Bare(`cordon sh -c 'for fd in 3 4 7; do ! (: >&$fd) 2> /dev/null || echo open; done' 7> /dev/null`).Prints("")
	for _, status := range []int{7, 65, 71} {
		r := result(w, fmt.Sprint("exit ", status))
		if r.ExitCode != status || r.Error != "" || *r.Tier != "seatbelt" ||
			!slices.Contains(r.NotEnforced, "later_host_ports") {
			t.Errorf("got %+v", r)
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT} {
		if o := w.Confined(fmt.Sprintf("kill -%d $$", signal)); o.Signal != signal {
			t.Errorf("want death by %v from %v", signal, o)
		}
	}
	w.Bare("echo 'echo plain' > plain; chmod +x plain; touch data").Works()
	w.Cordon("./plain").Prints("plain\n")
	w.Cordon("./data").Exits(126)
	w.Cordon("no-such-program").Exits(127)
	w.Cordon("log", "--json").Says(`"tier":"seatbelt"`).Says(`"exit_code":71`)
	w.Cordon("log", "verify").Works()
}

func TestSignalsAreRelayed(t *testing.T) {
	w := world.Seatbelt(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		cmd := w.Command("cordon", "-c",
			`trap 'sleep 0.3; echo cleaned; exit 3' INT TERM HUP; echo ready; while :; do sleep 0.05; done`)
		out := w.StartReady(cmd)
		w.Check(cmd.Process.Signal(signal))
		w.WantLine(out, "cleaned")
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 3 {
			t.Errorf("after %v: %v", signal, cmd.ProcessState)
		}
	}
}

func TestTheCommandsOwnFolders(t *testing.T) {
	w := world.Seatbelt(t)
	w.Write("~/go/pkg/mod/host", "")
	w.Setenv("PATH", w.Getenv("PATH")+":"+w.Home)
	w.Confined(`echo a > ~/mark; echo b > "$TMPDIR/mark"; test -e ~/go/pkg/mod/host; `+
		`case $PATH: in *`+w.Home+`:*) echo hidden folder;; esac`, "--quiet").Prints("")
	w.Confined(`cat ~/mark "$TMPDIR/mark"`).Prints("a\nb\n")
	w.Confined(`test ! -e ~/mark`, "--ephemeral").Works()
	w.Confined("mkdir -p ~/go/pkg/mod; echo c > ~/go/pkg/mod/new", "--net", "example.com").Works()
	w.Confined("cat ~/go/pkg/mod/new").Prints("c\n")
	w.Bare("test ! -e ~/mark -a ! -e ~/go/pkg/mod/new").Works()

	shared := w.Mkdir(w.Top + "/var/folders/ab/cd/T")
	w.Setenv("TMPDIR", shared+"/")
	w.Confined(`cat "` + shared + `/$DIRHELPER_USER_DIR_SUFFIX/mark"`).Prints("b\n")
}

// strays is a script that starts a process which forks twice, calls setsid and ignores SIGTERM. It ends by itself after
// 40 seconds.
const strays = `perl -MPOSIX -e 'fork and exit; setsid; $SIG{TERM} = "IGNORE"; fork and exit;
	open F, ">pid.new"; print F $$; close F; rename "pid.new", "pid"; sleep 40' > /dev/null 2>&1
	until test -e pid; do sleep 0.01; done; `

func strayIsGone(w *world.World) bool {
	pid, err := strconv.Atoi(w.Read("pid"))
	w.Check(err)
	return proc.Birth(pid) == ""
}

func TestTheTreeIsEnded(t *testing.T) {
	t.Parallel()
	w := world.Seatbelt(t)
	w.Need("perl")
	if w.Confined(fmt.Sprint("kill -0 ", os.Getpid())).Code == 0 {
		t.Skip("this test needs Landlock's scopes, of Linux 6.12")
	}
	for script, status := range map[string]int{
		"exit 3":                             3,
		"trap '' TERM; sleep 30":             124,
		"kill -STOP $PPID $$; sleep 30":      124,
		"sleep 0.3; kill -9 $PPID; sleep 30": -1,
	} {
		w.Confined("rm -f pid; "+strays+script, "--timeout", "1s").Exits(status)
		if !strayIsGone(w) {
			t.Errorf("a process is left after %s", script)
		}
	}
	// A process that keeps stopping the sandbox's init must be killed, or at least reported.
	o := w.Confined(`rm -f pid; perl -MPOSIX -e 'kill STOP => $ARGV[0]; fork and exit; setsid; fork and exit; `+
		`alarm 5; open F, ">pid"; print F $$; close F; 1 while kill STOP => $ARGV[0]' $PPID > /dev/null 2>&1; sleep 30`,
		"--timeout", "0.5").Exits(124)
	if !strayIsGone(w) {
		o.Says("may still be running")
	}
	w.Confined(`exec > >(sort); echo b; echo a`).Prints("a\nb\n")

	cmd := w.Command("cordon", "-c", "rm -f pid; "+strays+"echo ready; sleep 30")
	w.StartReady(cmd)
	if strayIsGone(w) {
		t.Fatal("the process cannot be seen")
	}
	w.Check(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	w.Eventually("it has followed cordon", func() bool { return strayIsGone(w) })
}

func TestLimits(t *testing.T) {
	t.Parallel()
	w := world.Seatbelt(t)
	w.Need("perl")
	for limit, script := range map[string]string{
		"memory=60m":     `for i in 1 2 3 4; do perl -e '$x = "x"; $x x= 25e6; sleep 20' & done; wait`,
		"pids=20":        "for i in $(seq 40); do sleep 20 & done; wait",
		"cpu-time=300ms": `perl -e 'alarm 20; 1 while 1'`,
		"disk=20m":       "for i in $(seq 8); do head -c 5000000 /dev/urandom > $TMPDIR/$i; done; sync; sleep 20",
	} {
		name, _, _ := strings.Cut(strings.ReplaceAll(limit, "-", "_"), "=")
		r := result(w, script, "--"+limit)
		if r.ExitCode != 137 || r.Limit == nil || *r.Limit != name || len(r.Notes) != 1 {
			t.Errorf("%s: got %+v", limit, r)
		}
		w.Confined("sleep 0.05; echo > file", "--"+limit).Works()
	}
	if r := result(w, "echo head; yes | head -c 100000; echo tail", "--output", "1k"); !r.Truncated ||
		len(r.Stdout) > 1100 || !strings.HasSuffix(r.Stdout, "tail\n") {
		t.Errorf("got %+v", r)
	}
	w.Confined("ulimit -n", "--open-files", "50").Prints("50\n")
	w.Confined("echo ran", "--policy", "strict").Exits(0).Says("ran").Says("cannot limit those")
}

func TestWhatMacOSLacksIsRefused(t *testing.T) {
	w := world.Seatbelt(t)
	w.Confined("true", "--cpus", "1").Exits(125).Says("cannot limit a command's CPUs")
	w.Confined("true", "--tier", "full").Exits(125).Says("only on Linux")
	w.Cordon("learn", "--", "true").Exits(125).Says("no watch")
	w.Cordon("doctor").Says("has not yet been run on a Mac")
}

func TestTheProxyAndTheBroker(t *testing.T) {
	w := world.Seatbelt(t)
	w.Need("curl")
	api := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(out, "is real:", r.Header.Get("Authorization") == world.Secret)
	}))
	defer api.Close()
	address, other := api.Listener.Addr().String(), "127.0.0.1:"+service(w, "tcp", "127.0.0.1:0")
	w.Confined("curl -sS --noproxy '' "+other, "--net", other).Says(world.Secret)
	w.Confined("curl -fsS --noproxy '' "+other, "--net", "example.com").Fails().KeepsSecret().
		Says("may not connect to " + other)

	w.Setenv("TOKEN", world.Secret)
	w.Setenv("SSL_CERT_FILE", w.Write(w.Top+"/trusted.pem", pemOf(api)))
	rules := w.Write(w.Top+"/policy.toml",
		"[[credential]]\nenv = 'TOKEN'\nfrom = { env = 'TOKEN' }\nhosts = ['"+address+"']\n")
	w.Confined(`env; curl -sS --noproxy '' -H "Authorization: $TOKEN" https://`+address, "--policy", rules).
		KeepsSecret().Says("is real: true")
}

func pemOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestAServerAnswersTheNextCommand(t *testing.T) {
	w := world.Seatbelt(t)
	w.Need("perl", "curl")
	w.StartReady(w.Command("cordon", "-c", serves+" & "+awaitsPort+"echo ready; wait"))
	w.Confined("curl -sS 127.0.0.1:" + w.Read("port")).Prints("served\n")
}

func TestFileToolsAreJudgedInAnyCase(t *testing.T) {
	w := world.Seatbelt(t)
	w.Write(".env", world.Secret)
	w.Write(".git/HEAD", "")
	w.Write("~/.ssh/id", world.Secret)
	w.Write("~/.config/cordon/policy.toml", `fs.read = ["~"]`)
	ask := func(tool, path string) world.Outcome {
		cmd := w.Command("cordon", "hook", "gemini")
		cmd.Env = append(cmd.Env, "GEMINI_PROJECT_DIR="+w.Project)
		cmd.Stdin = strings.NewReader(
			fmt.Sprintf(
				`{"hook_event_name":"BeforeTool","session_id":"c","tool_name":%q,"tool_input":{"file_path":%q}}`,
				tool, w.Path(path)))
		return w.Finish(cmd)
	}
	for _, path := range []string{".ENV", "~/.SSH/id", "~/.\u017fsh/id"} {
		ask("read_file", path).Says(`"deny"`)
	}
	for _, path := range []string{".MCP.json", ".Claude/Settings.JSON", ".GIT/Hooks/pre-commit", "sub/.GIT/CONFIG"} {
		ask("write_file", path).Says(`"deny"`)
	}
	ask("write_file", "Src/Main.go").Prints("{}\n")
	ask("read_file", "~/Notes").Prints("{}\n")
}
