//go:build linux

package approvals

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"testing"

	"cordon/internal/explain/audit"
	"cordon/test/world"
)

const (
	approvalRule = "[[approval]]\ncommand = \"tee *\"\ngrant = { fs = { write = [\"~/outside\"] } }\n"
	signers      = "~/.config/cordon/allowed_signers"
	approvals    = "~/.local/state/cordon/approvals"
)

// An approver is a world with a command that needs approval, and an SSH key to approve it with.
type approver struct {
	*world.World
	command string
}

func newApprover(w *world.World) approver {
	w.Need("ssh-keygen")
	w.Mkdir(".git")
	w.Write(usersPolicy, approvalRule)
	w.Bare("mkdir ~/.ssh ~/outside; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key").Works()
	return approver{w, "tee -a " + w.Path("~/outside/runs")}
}

func (d approver) try(script string, flags ...string) world.Outcome {
	cmd := d.Command("cordon", append(flags, "-c", script)...)
	cmd.Stdin = strings.NewReader("x")
	return d.Finish(cmd)
}

func (d approver) ask(flags ...string) (id string) {
	d.T.Helper()
	found := regexp.MustCompile(`cordon approve (\w+)\n`).
		FindStringSubmatch(d.try(d.command, flags...).Exits(126).Stderr)
	if found == nil {
		d.T.Fatal("no id is named")
	}
	return found[1]
}

func (d approver) approve(flags ...string) world.Outcome {
	d.T.Helper()
	return d.Cordon(append([]string{"approve", d.ask(), "--yes", "--key", d.Path("~/.ssh/key")}, flags...)...).Exits(0)
}

func (d approver) wantRuns(count int) {
	d.T.Helper()
	d.WantEqual(d.Read("~/outside/runs"), strings.Repeat("x", count))
}

// verify has ssh-keygen check the signature in the last run's log entry.
func (d approver) verify() {
	d.T.Helper()
	var run audit.Run
	d.Check(json.Unmarshal([]byte(d.Cordon("log", "--json", "--last", "1").Stdout), &run))
	if run.Approval == nil || run.Session != "" {
		d.T.Fatalf("the record is %+v", run)
	}
	d.Write("~/statement", run.Approval.Statement)
	d.Write("~/signature", run.Approval.Signature)
	d.Bare("ssh-keygen -Y verify -f " + signers + " -n cordon-approval -s ~/signature -I " + run.Approval.Signer +
		" < ~/statement").Works().Says(run.Approval.Key)
}

func TestAnApprovedCommandRunsOnce(t *testing.T) {
	world.Each(t, func(w *world.World) {
		d := newApprover(w)
		id := d.ask()
		d.Cordon("approve").Works().Says(id).Says(d.command)
		d.Cordon("approve", id).Exits(125).Says("--yes")
		d.approve().Says(d.command).Says(d.Project).Says("fs.write = " + d.Path("~/outside")).Says("shares").
			Says("created " + signers)
		d.Cordon("approve").Prints("no command waits for approval\n")
		d.Bare("cp -a " + approvals + "/*.signed ~").Works()
		d.try(d.command + " 2>&1").Works()
		d.verify()
		d.ask()
		d.Bare("cp ~/*.signed " + approvals).Works()
		d.try(d.command).Exits(126).Says("has been used")
		d.wantRuns(1)
	})
}

func TestRacingRunsShareOneApproval(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	for round := range 3 {
		d.approve()
		var runs sync.WaitGroup
		for range 8 {
			runs.Go(func() { d.try(d.command) })
		}
		runs.Wait()
		d.wantRuns(round + 1)
	}
}

func TestAnApprovalDoesNotStretch(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	d.approve()
	d.Write("wrapper", "#!/bin/sh\n"+d.command+"\n")
	for _, script := range []string{
		d.command + "; touch more", d.command + " && true", d.command + " | cat", d.command + " > out",
		d.command + " &", "X=1 " + d.command, d.command + " $(touch more)",
		d.command + "\ntouch more", "(" + d.command + ")", d.command + " {a,b}", "sh -c '" + d.command + "'",
		"./wrapper", "env " + d.command,
	} {
		d.try(script).Exits(126).Says("by itself")
	}
	d.try(d.command + " other").Exits(126)
	d.try(d.command, "--env", "LD_PRELOAD=x").Exits(126)
	d.Cordon("approve", d.ask("--env", "A=b")).Says("env.set = A=b")
	d.try(d.command, "--review").Exits(125)
	d.Dir = d.Mkdir("sub")
	d.ask()
	d.Dir = d.Project
	d.Write(usersPolicy, "net.allow = ['example.com']\n"+approvalRule)
	d.ask()
	d.wantRuns(0)
	d.Write(usersPolicy, approvalRule)
	d.Bare("test ! -e more -a ! -e out; printf x | cordon " + d.command).Works()
	d.wantRuns(1)
}

func TestAnApprovalExpires(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	d.approve("--for", "1ms")
	d.try(d.command).Exits(126).Says("has expired")
	d.Bare("sed -i 's/expires 2/expires 3/' " + approvals + "/*.signed").Works()
	d.try(d.command).Exits(126).Says("not a signature for this command")
	d.Cordon("approve", d.ask(), "--for", "48h").Exits(125)
	d.wantRuns(0)
}

func TestOnlyListedKeysApprove(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	d.approve()
	key := d.Read("~/.ssh/key.pub")
	for _, text := range []string{
		"", "# me " + key, `me namespaces="git" ` + key, `me namespaces="*,!cordon-*" ` + key,
		`me valid-before="20200101" ` + key, "me cert-authority " + key,
	} {
		d.Write(signers, text)
		d.try(d.command).Exits(126).Says("not in allowed_signers")
	}
	d.Cordon("approve", d.ask(), "--yes", "--key", d.Path("~/.ssh/key")).Exits(125).Says("add the line: ")
	d.Write(signers, "\r\nme@example.com,other valid-after=\"20200101Z\" "+key)
	d.try(d.command).Works()
	d.verify()

	// An approval of another command must not count if its file is renamed to this command's id.
	own := d.ask()
	d.command += " other"
	d.approve()
	d.Bare("mv " + approvals + "/*.signed " + approvals + "/" + own + ".signed").Works()
	d.try(strings.TrimSuffix(d.command, " other")).Exits(126).Says("not a signature for this command")
	d.wantRuns(1)
}

func TestNoApprovalFromInside(t *testing.T) {
	world.Each(t, func(w *world.World) {
		d := newApprover(w)
		d.approve()
		d.Bare("mv " + approvals + "/*.signed .; cp ~/.ssh/key .").Works()
		id := d.ask()
		d.Confined("cordon approve --yes --key key " + id).Exits(125).Says("inside cordon")
		d.Confined("cp *.signed "+d.Path(approvals)+"/; echo >> "+d.Path(signers), "--read", "~").Fails()
		d.ask()
		d.wantRuns(0)
	})
}

func TestAnUntrustedFileGrantsNothing(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	d.Write(usersPolicy, "")
	d.Write(".cordon.toml", approvalRule)
	d.approve().Says("none")
	d.try(d.command).Fails().Says("approval.grant")
	d.Cordon("trust").Says("tee *: fs.write = ~/outside")
	d.approve()
	d.try(d.command).Works()
	d.wantRuns(1)
}

func TestKindsOfKey(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		t.Run(kind, func(t *testing.T) {
			d := newApprover(world.Ordinary(t))
			d.Need("ssh-agent", "ssh-add")
			d.Bare("ssh-keygen -q -t " + kind + " -N '' -f ~/.ssh/other").Works()
			d.Cordon("approve", d.ask(), "--yes").Exits(125).Says("--key FILE")
			for _, how := range []string{"", "--key ~/.ssh/other.pub"} {
				d.Bare("ssh-agent sh -c 'ssh-add -q ~/.ssh/other ~/.ssh/key; " +
					"cordon approve --yes " + how + " " + d.ask()[:6] + "'").Exits(0)
				d.try(d.command).Works()
				d.verify()
			}
		})
	}
}

func TestApproveAsks(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	d.Bare("ssh-keygen -q -p -N phrase -f ~/.ssh/key").Exits(0)
	d.command += " '\x1b[2K'"
	approve := "cordon approve --key ~/.ssh/key " + d.ask()
	shown := d.OnTerminal(approve, "n")
	if !strings.Contains(shown, "nothing was approved") || strings.Contains(shown, "\x1b") {
		t.Errorf("the terminal shows %q", shown)
	}
	d.ask()
	t.Log(d.OnTerminal(approve, "y\nphrase\ny"))
	d.try(d.command).Works()
	d.wantRuns(1)
}

// This is version 1 of the stored format. Do not change it: users have such files.
func TestAWaitingRequestOfVersion1(t *testing.T) {
	d := newApprover(world.Ordinary(t))
	d.Write("~/request",
		`{"version":1,"command":["git","push"],"dir":"/a","project":"/a","policy":"sha256:0","grant":["net.allow `+
			`= example.com"]}`)
	d.Bare("mkdir -p " + approvals + "; cp ~/request " + approvals + "/$(sha256sum ~/request | cut -c-16).waiting").
		Works()
	d.Cordon("approve").Says("git push")
}
