package gitrules

import (
	"errors"
	"io/fs"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A configFile is one file of git's config.
type configFile struct {
	hostfs.Location
	// entries is nil for a file that is missing, or that git could not read either.
	entries []gitrepo.Entry
}

// parseConfig returns the entries before the first syntax error, at which git stops too.
func parseConfig(text string) []gitrepo.Entry {
	entries, _ := gitrepo.ParseConfig(text)
	return entries
}

// readConfig reads a config file and all that it includes, whatever the conditions of the includes are.
func (r *Rules) readConfig(first string) ([]configFile, error) {
	var files []configFile
	err := gitrepo.WalkConfig(first, r.HomeName, func(path string) ([]gitrepo.Entry, error) {
		at := r.Resolve(path)
		entries, err := r.readConfigFile(at)
		if errors.Is(err, hostfs.ErrNotRegular) {
			return nil, nil
		}
		files = append(files, configFile{at, entries})
		return entries, err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// readConfigFile fails with [hostfs.ErrNotRegular] for a path such as /dev/null.
func (r *Rules) readConfigFile(at hostfs.Location) ([]gitrepo.Entry, error) {
	if at.IsMissing() {
		return nil, nil
	}
	text, err := hostfs.Read(at.Path, gitrepo.MaxConfigSize)
	switch {
	case err == nil:
		return parseConfig(text), nil
	case errors.Is(err, hostfs.ErrNotRegular):
		return nil, err
	case errors.Is(err, fs.ErrPermission) && !r.IsExposed(at.Path):
		// Where commands write, one may have used chmod so that what the file names goes unprotected.
		return nil, nil
	}
	return nil, policy.Mistake(policy.Origin{}, "cannot read git's config "+r.Short(at.Path)+": "+hostfs.Cause(err),
		"make it readable, and smaller than 1 MiB")
}
