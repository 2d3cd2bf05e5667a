package hooks

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"cordon/internal/explain/report"
	"cordon/test/world"
)

type server struct {
	*world.World
	cmd     *exec.Cmd
	session *sdk.ClientSession
}

func serve(w *world.World, flags ...string) *server {
	s := &server{World: w, cmd: w.Command("cordon", append([]string{"mcp"}, flags...)...)}
	var err error
	s.session, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).
		Connect(context.Background(), &sdk.CommandTransport{Command: s.cmd}, nil)
	w.Check(err)
	w.T.Cleanup(func() { _ = s.session.Close() })
	return s
}

type result struct {
	report.Report
	Untrusted string
	// refusal is the error, if the server did not try to run the script.
	refusal string
}

func (s *server) call(ctx context.Context, arguments string) (r result) {
	answer, err := s.session.CallTool(ctx,
		&sdk.CallToolParams{Name: "execute_isolated_bash", Arguments: json.RawMessage(arguments)})
	if err != nil {
		return result{refusal: err.Error()}
	}
	if answer.StructuredContent == nil {
		return result{refusal: answer.Content[0].(*sdk.TextContent).Text}
	}
	text, _ := json.Marshal(answer.StructuredContent)
	if err := json.Unmarshal(text, &r); err != nil {
		s.T.Error(err)
	}
	return r
}

func (s *server) run(script string) result {
	text, _ := json.Marshal(script)
	return s.call(s.T.Context(), `{"script":`+string(text)+"}")
}

func (s *server) want(r result, holds bool) {
	s.T.Helper()
	if !holds {
		s.T.Errorf("got %.3000s", fmt.Sprintf("%+v", r))
	}
}

func TestMCPRunsAScriptConfined(t *testing.T) {
	world.EachTier(t, project, func(w *world.World) {
		w.Bare("cat ~/.aws/credentials").Says(world.Secret)
		s := serve(w)
		r := s.run("cat; echo out; echo > made; cat ~/.aws/credentials; exit 3")
		s.want(r, r.Stdout == "out\n" && r.ExitCode == 3 && r.Written[0] == "made" && r.Denials[0].Reason == "secret" &&
			*r.Tier == w.Tier() && r.Untrusted != "")
		r = s.run("kill -9 $$")
		s.want(r, r.Signal != nil && *r.Signal == "SIGKILL")
		w.Cordon("log", "--json").Says(`"agent":"mcp","client":"test"`)
	})
}

func TestMCPKeepsItsPolicy(t *testing.T) {
	w := project(t)
	w.Write("~/notes", world.Secret)
	w.Write("~/.config/cordon/policy.toml", "")
	s := serve(w)
	w.Write("~/.config/cordon/policy.toml", `fs.read = ["~/notes"]`)
	w.Write(".cordon.toml", `fs.read = ["~/notes"]`)
	w.Cordon("trust").Works()
	w.Confined("cat ~/notes").Says(world.Secret)
	r := s.run("cat ~/notes")
	s.want(r, r.ExitCode == 1 && r.Stdout == "")
	for _, arguments := range []string{
		`{"script":"true","read":"~"}`, `{"script":"true","timeout_seconds":121}`,
		`{"script":"true","timeout_seconds":0}`, "{}", `{"script":"\u0000"}`,
	} {
		r := s.call(t.Context(), arguments)
		s.want(r, r.refusal != "")
	}
	r = s.run("--read=/")
	s.want(r, r.ExitCode != 0 && r.Error == "")
}

func TestMCPTimeouts(t *testing.T) {
	s := serve(project(t))
	r := s.call(t.Context(), `{"script":"sleep 60","timeout_seconds":0.2}`)
	s.want(r, r.ExitCode == 124 && strings.Contains(r.Notes[0], "timeout_seconds") &&
		!strings.Contains(r.Notes[0], "--timeout"))
	s = serve(project(t), "--timeout", "10m")
	r = s.call(t.Context(), `{"script":"echo ran","timeout_seconds":500}`)
	s.want(r, r.Stdout == "ran\n")
	tools, err := s.session.ListTools(t.Context(), nil)
	s.Check(err)
	if len(tools.Tools) != 1 || !strings.Contains(tools.Tools[0].Description, "30 by default, and at most 600") {
		t.Errorf("got %+v", tools.Tools[0])
	}
}

func TestMCPOutputIsPlainAndCapped(t *testing.T) {
	s := serve(project(t))
	r := s.run(`printf 'a\033[31mb\033]0;title\007c\377\000\302\233Kd\342\200\256\r\n'; touch "$(printf 'x\033[2Jy')"`)
	s.want(r, r.Stdout == "abc\ufffdd\n" && r.Written[0] == "xy")
	r = s.run("touch $(seq 300)")
	s.want(r, len(r.Written) == 50 && r.LeftOut["written"] == 250)
	r = s.run("echo head; yes é | head -c 3000000; echo tail")
	s.want(r, r.Truncated && len(r.Stdout) < 40_000 && utf8.ValidString(r.Stdout) &&
		strings.HasPrefix(r.Stdout, "head") && strings.HasSuffix(r.Stdout, "tail\n"))
}

func TestMCPCallsOverlapAndAreCancelled(t *testing.T) {
	s := serve(project(t))
	var calls sync.WaitGroup
	for i := range 4 {
		calls.Go(func() {
			r := s.run(fmt.Sprintf("touch here%d; until test -e here0 -a -e here1 -a -e here2 -a -e here3; "+
				"do sleep .01; done; echo %[1]d", i))
			s.want(r, r.Stdout == fmt.Sprintln(i))
		})
	}
	calls.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	calls.Go(func() {
		s.call(ctx, `{"script":"trap 'echo > ended; exit' TERM; echo > began; sleep 100 & wait","timeout_seconds":100}`)
	})
	s.Eventually("it has begun", func() bool { return s.Read("began") != "" })
	cancel()
	calls.Wait()
	s.Eventually("it has ended", func() bool { return s.Read("ended") != "" })
	r := s.run("echo on")
	s.want(r, r.Stdout == "on\n")
}

func TestEachMCPServerHasASession(t *testing.T) {
	w := project(t)
	count := func() int { return strings.Count(w.Cordon("session", "list").Stdout, "mcp:") }
	first, second := serve(w), serve(w)
	first.run("echo kept > ~/.mark")
	r := first.run("cat ~/.mark")
	first.want(r, r.Stdout == "kept\n")
	r = second.run("cat ~/.mark")
	second.want(r, r.ExitCode == 1)
	w.Check(first.session.Close())
	if count() != 1 {
		t.Errorf("%d sessions are left", count())
	}
	w.Check(second.cmd.Process.Kill())
	_ = second.session.Close()
	serve(w)
	w.Eventually("the killed server's session is gone", func() bool { return count() == 0 })
}
