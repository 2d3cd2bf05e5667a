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

// An approver holds the flags of "cordon approve", and the requests that it can sign.
type approver struct {
	approval.Store
	home          string
	key, duration onceValue
	yes           bool
}

var errDeclined = errors.New("nothing was approved")

func approveCommand(status *int) *cobra.Command {
	var a approver
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "List the commands that wait for approval, or sign for one",
		Long: "List the commands that wait for approval. " +
			"With an ID, or its start, show one and sign for it with an SSH key.\nThe same command then runs once.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			err := a.listOrApprove(args)
			if errors.Is(err, errDeclined) {
				printNote(err.Error())
				*status = 1
				return nil
			}
			return err
		},
	}
	cmd.Flags().Var(&a.key, "key", "sign with the key in `FILE` instead of one of ssh-agent's")
	cmd.Flags().Var(&a.duration, "for", "let the approval last for `DURATION`: 10 min by default, a day at most")
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *approver) listOrApprove(args []string) error {
	if run.IsInside() {
		return usageError("no approval can be given inside cordon", "run this in a terminal of your own")
	}
	here, err := new(options).sketch()
	if err != nil {
		return err
	}
	a.Store = approval.StoreOf(here)
	a.home = here.Home
	waiting, err := a.Waiting(time.Now())
	if err != nil || len(args) == 0 {
		// The requests that could be read before an error are listed too.
		return cmp.Or(err, listWaiting(waiting))
	}

	id := args[0]
	hasOtherID := func(r approval.Request) bool { return id == "" || !strings.HasPrefix(r.ID(), id) }
	waiting = slices.DeleteFunc(waiting, hasOtherID)
	if len(waiting) != 1 {
		cause := fmt.Sprintf("%d commands wait under the id %q", len(waiting), id)
		return usageError(cause, "cordon approve lists them")
	}
	return a.approve(waiting[0])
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

// approve shows a request, and signs it if the user agrees.
func (a *approver) approve(r approval.Request) error {
	lasts, err := config.ParseDuration(cmp.Or(string(a.duration), "10m"))
	if err != nil || lasts <= 0 || lasts > approval.Longest {
		cause := fmt.Sprintf("--for: %q is no duration of at most a day", a.duration)
		return usageError(cause, "write such as 30s, 10m or 2h")
	}
	if err := printRequest(r, lasts); err != nil {
		return err
	}
	if err := a.ask("approve it?"); err != nil {
		return err
	}
	key, err := a.chooseKey()
	if err != nil {
		return err
	}
	if err := a.Sign(r, key, time.Now().Add(lasts)); err != nil {
		return err
	}
	_, err = fmt.Println("approved with " + ssh.FingerprintSHA256(key.PublicKey()) + "; run the same command again")
	return err
}

func printRequest(r approval.Request, lasts time.Duration) error {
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
	return out.print()
}

// ask returns nil if the user agrees, on the terminal or with --yes.
func (a *approver) ask(question string) error {
	if a.yes {
		return nil
	}
	if !run.OnTerminal() {
		return usageError("there is no terminal to ask on", "if you have read the above, add --yes")
	}
	if !confirm(question) {
		return errDeclined
	}
	return nil
}

// chooseKey returns the first of the user's keys that the allowed_signers file lists.
func (a *approver) chooseKey() (ssh.Signer, error) {
	keys, err := approval.Keys(string(a.key), readPassphrase)
	if err != nil {
		return nil, err
	}
	signers, err := a.ReadSigners()
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if signers.NameOf(key.PublicKey(), time.Now()) != "" {
			return key, nil
		}
	}
	if err := a.createSignersFile(keys[0].PublicKey()); err != nil {
		return nil, err
	}
	return keys[0], nil
}

// createSignersFile offers to create the allowed_signers file with one key. It never changes a file that exists.
func (a *approver) createSignersFile(key ssh.PublicKey) error {
	name := "me"
	if account, err := user.Current(); err == nil && shell.Quote(account.Username) == account.Username {
		name = account.Username
	}
	line := approval.SignerLine(name, key)
	file := hostfs.Shorten(a.SignersFile, a.home)
	if _, err := os.Lstat(a.SignersFile); err == nil {
		hint := "use one that it lists, or add the line: " + strings.TrimSpace(line)
		return usageError(file+" lets no key at hand approve", hint)
	}
	question := "no key may approve yet; create " + file + " with " + ssh.FingerprintSHA256(key) + "?"
	if err := a.ask(question); err != nil {
		return err
	}
	if err := hostfs.Replace(a.SignersFile, []byte(line)); err != nil {
		return fmt.Errorf("cannot create %s: %w", file, err)
	}
	printNote("created " + file)
	return nil
}

func readPassphrase() ([]byte, error) {
	if !run.OnTerminal() {
		return nil, errors.New("it has a passphrase, and there is no terminal to ask on")
	}
	fmt.Fprint(os.Stderr, "cordon: the key's passphrase: ")
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(0)
}
