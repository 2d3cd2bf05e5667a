package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/shell"
	"cordon/internal/front/approval"
	"cordon/internal/resolve/config"
	"cordon/internal/supervise/run"
)

// An approver is the user at work on one request.
type approver struct {
	approval.Store
	home          string
	key, duration filled
	yes           bool
}

var errDeclined = errors.New("nothing was approved")

func approveCommand(status *int) *cobra.Command {
	var a approver
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "List the commands that wait for approval, or sign for one",
		Long:  "List the commands that wait for approval. With an ID, or its start, show one and sign for it with an SSH key.\nThe same command then runs once.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if run.IsInside() {
				return usageError("no approval can be given inside cordon", "run this in a terminal of your own")
			}
			here, err := new(options).sketch()
			if err != nil {
				return err
			}
			a.Store, a.home = approval.StoreOf(here), here.Home
			waiting, err := a.Waiting(time.Now())
			if err != nil || len(args) == 0 {
				return cmp.Or(err, listWaiting(waiting))
			}
			waiting = slices.DeleteFunc(waiting, func(r approval.Request) bool { return args[0] == "" || !strings.HasPrefix(r.ID(), args[0]) })
			if len(waiting) != 1 {
				return usageError(fmt.Sprintf("%d commands wait under the id %q", len(waiting), args[0]), "cordon approve lists them")
			}
			if err = a.approve(waiting[0]); errors.Is(err, errDeclined) {
				printNote(err.Error())
				*status, err = 1, nil
			}
			return err
		},
	}
	cmd.Flags().Var(&a.key, "key", "sign with the key in `FILE` instead of one of ssh-agent's")
	cmd.Flags().Var(&a.duration, "for", "let the approval last for `DURATION`: 10 min by default, a day at most")
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask")
	return cmd
}

func listWaiting(waiting []approval.Request) error {
	var out table
	if len(waiting) == 0 {
		out.row("no command waits for approval")
	} else {
		out.row("ID", "ASKED", "FOLDER", "COMMAND")
	}
	for _, r := range waiting {
		out.row(r.ID(), r.Asked.Format(time.DateTime), r.Dir, strings.Join(r.Command, " "))
	}
	return out.print()
}

func (a *approver) approve(r approval.Request) error {
	lasts, err := config.ParseDuration(cmp.Or(string(a.duration), "10m"))
	if err != nil || lasts <= 0 || lasts > approval.Longest {
		return usageError(fmt.Sprintf("--for: %q is no duration of at most a day", a.duration), "write such as 30s, 10m or 2h")
	}
	var out table
	out.row("command", strings.Join(r.Command, " "))
	out.row("folder", r.Dir)
	if r.Project != r.Dir {
		out.row("project", r.Project)
	}
	for _, setting := range r.Flags {
		out.row("flag", setting)
	}
	for _, setting := range r.Grant {
		out.row("grant", setting)
	}
	if len(r.Grant) == 0 {
		out.row("grant", "none")
	}
	out.row("lasts", lasts.String()+", for one run")
	out.row("warning", "whatever of the workspace's code it runs, such as hooks and scripts, shares what it is allowed")
	if err := out.print(); err != nil {
		return err
	}
	if err := a.ask("approve it?"); err != nil {
		return err
	}
	key, err := a.chooseKey()
	if err == nil {
		err = a.Sign(r, key, time.Now().Add(lasts))
	}
	if err == nil {
		_, err = fmt.Println("approved with " + ssh.FingerprintSHA256(key.PublicKey()) + "; run the same command again")
	}
	return err
}

func (a *approver) ask(question string) error {
	switch {
	case a.yes:
	case !run.OnTerminal():
		return usageError("there is no terminal to ask on", "if you have read the above, add --yes")
	case !confirm(question):
		return errDeclined
	}
	return nil
}

// chooseKey takes the first that may approve. The first time, it offers to list one.
func (a *approver) chooseKey() (ssh.Signer, error) {
	keys, keysErr := approval.Keys(string(a.key), readPassphrase)
	signers, err := a.ReadSigners()
	if err := cmp.Or(keysErr, err); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(keys, func(key ssh.Signer) bool { return signers.NameOf(key.PublicKey(), time.Now()) != "" }); at >= 0 {
		return keys[at], nil
	}
	name, file := "me", hostfs.Shorten(a.SignersFile, a.home)
	if account, err := user.Current(); err == nil && shell.Quote(account.Username) == account.Username {
		name = account.Username
	}
	line := approval.SignerLine(name, keys[0].PublicKey())
	if _, err := os.Lstat(a.SignersFile); err == nil {
		return nil, usageError(file+" lets no key at hand approve", "use one that it lists, or add the line: "+strings.TrimSpace(line))
	}
	if err := a.ask("no key may approve yet; create " + file + " with " + ssh.FingerprintSHA256(keys[0].PublicKey()) + "?"); err != nil {
		return nil, err
	}
	if err := hostfs.Replace(a.SignersFile, []byte(line)); err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", file, err)
	}
	printNote("created "+file)
	return keys[0], nil
}

func readPassphrase() ([]byte, error) {
	if !run.OnTerminal() {
		return nil, errors.New("it has a passphrase, and there is no terminal to ask on")
	}
	fmt.Fprint(os.Stderr, "cordon: the key's passphrase: ")
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(0)
}
