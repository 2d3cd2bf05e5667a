//go:build linux

package network

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

// A person sits at "cordon log --follow", which asks the project's questions.
type person struct {
	*lab
	screen *world.Screen
}

func (l *lab) attend() *person {
	l.T.Helper()
	p := &person{lab: l, screen: l.StartOnTerminal(l.Command("cordon", "log", "--follow"))}
	p.screen.Await("waiting for refusals")
	return p
}

// answer waits for the question about a destination, and requires that nothing has got out before it types a reply.
func (p *person) answer(destination, reply string) {
	p.T.Helper()
	p.screen.Await("wants to connect to " + destination + ".")
	p.screen.Await("The connection waits")
	p.screen.Await("/N] ")
	p.WantEqual(p.queries.take(), "")
	p.wantNoRequest()
	p.screen.Type(reply + "\n")
}

// start runs a command in the background. The function that it returns waits for its end.
func (l *lab) start(name string, args ...string) (finish func() world.Outcome) {
	l.queries.take()
	l.requests.take()
	cmd := l.Command(name, args...)
	done := make(chan world.Outcome, 1)
	go func() {
		defer close(done)
		done <- l.Finish(cmd)
	}()
	return func() world.Outcome { return <-done }
}

const usersPolicy = "~/.config/cordon/policy.toml"

// startInConversation runs a script as opencode does, in a conversation of its own. The command has no network.
func (l *lab) startInConversation(script string) (finish func() world.Outcome) {
	shell := l.Path("~/.config/cordon/agents/opencode/cordon-shell")
	if _, err := os.Lstat(shell); err != nil {
		l.Mkdir(filepath.Dir(shell))
		l.Link(shell, world.Bin+"/cordon")
		l.Write(usersPolicy, "tier = '"+l.Tier()+"'\n")
	}
	l.Setenv("CORDON_CONVERSATION", rand.Text())
	// cordon takes the project from the working directory of the first ancestor that is no shell.
	return l.start("env", "python3", "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))",
		shell, "-c", script)
}

// startAsAgent runs a script in place of a wholly confined agent, which has the proxy for the sake of its API.
func (l *lab) startAsAgent(script string) (finish func() world.Outcome) {
	l.Write("~/bin/claude", "#!/bin/bash\n"+script+"\n")
	l.Setenv("PATH", l.Path("~/bin")+":"+l.Getenv("PATH"))
	return l.start("cordon", "agent", "run", "claude")
}

// wantNoDenial requires that a command has succeeded, and that nothing tells of a refusal.
func (l *lab) wantNoDenial(o world.Outcome, stdout string) {
	l.T.Helper()
	l.WantEqual(o.Exits(0).Stdout, stdout)
	if all := o.Stderr + l.Cordon("log", "--denied").Stdout; strings.Contains(all, "may not") {
		l.T.Errorf("a refusal is reported: %s", all)
	}
}

func TestAConnectionWaitsForAYesByEachWayOut(t *testing.T) {
	inEachTier(t, func(l *lab) {
		p := l.attend()
		for _, options := range ways {
			finish := l.startAsAgent("curl -fsS -m 60 " + options + " http://one.dns.example")
			p.answer("one.dns.example", "y")
			l.wantNoDenial(finish(), "hello from one.dns.example\n")
		}
	})
}

func TestAConnectionWaitsInARunWithoutANetwork(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.serve(":2222", greet)
		p := l.attend()
		// The last two names are in /etc/hosts, at the same address.
		for _, host := range []string{"one.dns.example", "api.example.com", "git.example.com"} {
			finish := l.startInConversation("curl -fsS -m 60 https://" + host)
			p.answer(host, "y")
			l.wantNoDenial(finish(), "hello from "+host+"\n")
		}
		finish := l.startInConversation("cat < /dev/tcp/one.dns.example/2222")
		p.answer("one.dns.example:2222", "y")
		l.wantNoDenial(finish(), "greetings\n")
	})
}

func TestAConnectionToAnAddressWaits(t *testing.T) {
	l := newLab(t)
	p := l.attend()
	finish := l.startInConversation("curl -fsS -m 60 https://" + public)
	p.answer(public, "y")
	l.wantNoDenial(finish(), "hello from "+public+"\n")
}

func TestInstallsGoOnAfterAYes(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.servePackage()
		l.makeRepository()
		l.Bare(`git -C ~/served/repo.git update-server-info; mkdir -p ~/served/wheel/dep-1.dist-info ~/served/simple/dep
			cd ~/served/wheel; echo 'print("ok")' > dep.py; cd dep-1.dist-info; touch RECORD
			printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' > METADATA
			printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > WHEEL
			cd ..; python3 -m zipfile -c ../simple/dep/dep-1-py3-none-any.whl *`).Works()
		installs := []string{
			`echo {} > package.json; export npm_config_registry=https://api.example.com/npm/
			npm install -s --globalconfig /dev/null --no-audit --no-update-notifier dep; node -r dep -e ''`,
			"git clone -q https://api.example.com/npm/repo.git; test -s repo/file; echo ok",
		}
		if l.Bare("python3 -m pip --version").Code == 0 {
			l.Setenv("PIP_CERT", l.Getenv("SSL_CERT_FILE"))
			installs = append(installs, `python3 -m pip install -q --isolated --cert $PIP_CERT --target lib \
			--disable-pip-version-check --index-url https://api.example.com/npm/simple dep; python3 lib/dep.py`)
		}
		p := l.attend()
		for _, script := range installs {
			finish := l.startInConversation("set -e; " + script)
			p.answer("api.example.com", "y")
			l.wantNoDenial(finish(), "ok\n")
		}
	})
}

func TestANoHoldsAndIsNotAskedAgain(t *testing.T) {
	inEachTier(t, func(l *lab) {
		p := l.attend()
		finish := l.startInConversation(`curl -fs -m 60 https://one.dns.example
			SECONDS=0; curl -fs -m 60 https://one.dns.example || echo failed $((SECONDS < 20))`)
		p.answer("one.dns.example", "n")
		l.WantEqual(finish().Says("--net one.dns.example").Stdout, "failed 1\n")
		l.WantEqual(l.queries.take(), "")
		l.wantNoRequest()
	})
}

func TestWhatDoesNotWait(t *testing.T) {
	inEachTier(t, func(l *lab) {
		// curl's status is 6 for a name that does not resolve, and 7 for a connection that fails at once.
		l.startInConversation("curl -s http://one.dns.example")().Exits(6) // Nobody attends.
		l.attend()
		l.Confined("curl -s http://one.dns.example").Exits(6) // There is no conversation.
		l.startInConversation("curl -s http://nowhere.invalid")().Exits(6)
		l.startInConversation("curl -s http://" + linkLocal)().Exits(7)
		l.startInConversation("curl -s http://localhost")().Exits(7)
		l.Write(usersPolicy, l.Read(usersPolicy)+"net.deny = ['one.dns.example']")
		l.startInConversation("curl -s http://one.dns.example")().Exits(6)
		l.wantNoRequest()
	})
}

func TestALookupThatNoConnectionFollowsIsRecorded(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.attend()
		l.startInConversation("getent hosts data.dns.example; exit 1")().Says("--net data.dns.example")
		l.WantEqual(l.queries.take(), "")
	})
}
