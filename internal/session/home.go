package session

import (
	"crypto/rand"
	"errors"
	"os"

	"cordon/internal/hostfile"
	"cordon/internal/policy"
)

// EditAtHome replaces a file directly in a session's home. edit gets what commands have left there, which is hostile.
func EditAtHome(spec *policy.Spec, tier policy.Tier, name string, edit func(string) (string, error)) error {
	const longest = 16 << 20
	s, err := Open(spec)
	if err != nil {
		return err
	}
	defer s.Close()
	folder, path := s.dir+"/"+homeFolder, name
	if tier == policy.TierReduced {
		folder, path = s.Moved().Mirror, spec.Home[1:]+"/"+name
	}
	if err := s.MakeFolder(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	text, err := edit(hostfile.ReadIn(root, path, longest))
	if err != nil {
		return err
	}
	fresh := rand.Text()
	return errors.Join(root.MkdirAll("./"+path[:len(path)-len(name)], 0o700), root.WriteFile(fresh, []byte(text), 0o600), root.RemoveAll(path), root.Rename(fresh, path))
}
