package loader

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const pinVersion = 1

// A pin is the stored acceptance of one project's policy.
type pin struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	Digest  string `json:"digest"`
}

// digest covers the place and the content of every file in the chain.
func (c chain) digest() string {
	hash := sha256.New()
	for _, f := range c {
		if !f.builtin {
			hash.Write(fmt.Appendf(nil, "%s\x00%d\x00%s", f.at.Path, len(f.text), f.text))
		}
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

func (h *host) pinFile(project string) string {
	return hostfs.Join(h.stateDir, "trust/"+fileNameFor(project)+".json")
}

// trusts reports whether the user has accepted exactly these files for project.
func (h *host) trusts(project string, files chain) (bool, error) {
	text, err := hostfs.Read(h.pinFile(project), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	var stored pin
	if err == nil {
		err = json.Unmarshal([]byte(text), &stored)
	}
	if err == nil && stored.Version != pinVersion {
		err = fmt.Errorf("its format is version %d, and this cordon reads version %d", stored.Version, pinVersion)
	}
	if err != nil {
		return false, policy.Mistake(policy.Origin{Source: h.short(h.pinFile(project))}, "cannot read this trust pin: "+hostfs.Cause(err), "run cordon trust again")
	}
	return stored.Digest == files.digest(), nil
}

// A Setting is one line of a policy.
type Setting struct {
	Value  string
	Origin policy.Origin
}

// Trust accepts the present content of the project's policy and of all that it
// extends. It returns the policy's name and the settings that needed trust.
// Of the request it uses only the folders and the environment.
func Trust(request Request) (name string, granted []Setting, err error) {
	r, err := newResolver(request)
	if err != nil {
		return "", nil, err
	}
	if r.workspace == "" || hostfs.IsMissing(r.Lstat(hostfs.Join(r.workspace, projectFile)).Err) {
		return "", nil, policy.Mistake(policy.Origin{}, "there is no "+projectFile+" to trust in "+r.short(r.base()),
			"write one in the project's root folder; that is never the home or a system folder")
	}
	files, err := r.readChain(entry{value: hostfs.Join(r.workspace, projectFile)}, r.workspace, "")
	if err != nil {
		return "", nil, err
	}
	return files[len(files)-1].source, files.grants(), r.storePin(r.workspace, files)
}

// grants lists the settings that need trust.
func (c chain) grants() (granted []Setting) {
	for _, f := range c {
		for _, key := range userKeys {
			if slices.Contains([]string{keyExtends, keyHide, keyProtect, keyDeny, keyAllowCommands, keyDenyCommands}, key) {
				continue
			}
			for _, e := range f.entries[key] {
				granted = append(granted, Setting{e.value, e.origin})
			}
		}
	}
	return granted
}

func (h *host) storePin(project string, files chain) error {
	content, err := json.Marshal(pin{Version: pinVersion, Project: project, Digest: files.digest()})
	if err == nil {
		err = hostfs.Replace(h.pinFile(project), append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot store the trust pin: %w", err)
	}
	return nil
}
