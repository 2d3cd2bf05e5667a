package config

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// A pin is the stored record that the user has accepted one project's policy, with exactly this content.
type pin struct {
	store.Header
	Project string `json:"project"`
	Digest  string `json:"digest"`
}

// digest returns a hash of the real path and the content of every file in the chain.
func (c Chain) digest() string {
	var text []byte
	for _, f := range c {
		if !f.IsBuiltin {
			text = fmt.Appendf(text, "%s\x00%d\x00%s", f.Location.Path, len(f.Text), f.Text)
		}
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

func (h *Host) pinPath(project string) string {
	return hostfs.Join(h.StateDir, "trust/"+store.LongName(project)+".json")
}

// IsTrusted reports whether the user has accepted exactly this chain as the policy of the project, or of another
// worktree or branch of its repository.
func (h *Host) IsTrusted(project string, chain Chain) (bool, error) {
	var stored pin
	err := store.ReadJSON(h.pinPath(project), MaxFileSize, &stored)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, policy.Mistake(policy.Origin{Source: h.Short(h.pinPath(project))},
			"cannot read this trust pin: "+hostfs.Cause(err), "run cordon trust again")
	}
	return stored.Digest == chain.digest() || h.isTrustedInRepository(project, chain), nil
}

// StoreTrust records that the user accepts this chain as the project's policy.
func (h *Host) StoreTrust(project string, chain Chain) error {
	if project == h.Checkout.Dir {
		if err := writePin(h.branchPinPath(), project, chain.portableDigest(project)); err != nil {
			return err
		}
	}
	return writePin(h.pinPath(project), project, chain.digest())
}

func writePin(path, project, digest string) error {
	content, err := json.Marshal(pin{Header: store.NewHeader(), Project: project, Digest: digest})
	if err == nil {
		err = hostfs.Replace(path, append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot store the trust pin: %w", err)
	}
	return nil
}

// Trust accepts the present content of the workspace's policy, and of all that it extends. It returns the policy's name
// and the settings that needed trust. If there is no workspace, base is the directory that the error names.
func (h *Host) Trust(workspace, base string) (name string, granted []Entry, err error) {
	if workspace == "" || !h.HasProjectFile(workspace) {
		return "", nil, policy.Mistake(policy.Origin{}, "there is no "+ProjectFile+" to trust in "+h.Short(base),
			"write one in the project's root folder; that is never the home or a system folder")
	}
	// A person reads the errors of this command, so they may quote any file of the chain.
	chain, err := h.readChain(Entry{Value: hostfs.Join(workspace, ProjectFile)}, workspace, "")
	if err != nil {
		return "", nil, err
	}
	if err := h.StoreTrust(workspace, chain); err != nil {
		return "", nil, err
	}
	return chain[len(chain)-1].Source, chain.needingTrust(), nil
}

// needingTrust lists the settings that could widen the policy.
func (c Chain) needingTrust() []Entry {
	var entries []Entry
	for _, f := range c {
		for i := range keys {
			if keys[i].untrusted != keep {
				entries = append(entries, f.entries[keys[i].name]...)
			}
		}
	}
	return entries
}
