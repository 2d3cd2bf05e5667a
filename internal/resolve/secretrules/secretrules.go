// Package secretrules adds the rules for the secret files that the surveys have found, and keeps git from recording
// what a command sees in their place.
//
// files.go decides what each file becomes: ordinary, a masked copy, or closed. known.go says which of its values
// commands know already, for which index.go reads git's index. repositories.go masks the credentials in git's config,
// and checkouts.go works out what git must overlook in each work tree.
package secretrules

import (
	"io/fs"
	"path/filepath"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/mask"
	"cordon/internal/resolve/draft"
	"cordon/internal/resolve/survey"
)

// Rules holds what has been found for one draft.
type Rules struct {
	*draft.Draft
	files []secretFile
	// realPaths has the paths to which the names of files lead, once they have been read.
	realPaths map[string]bool
	// leftCopies are those of them that are copies of a masked file, such as a .env.bak that a command has made.
	leftCopies []string
	ignores    ignoreReader
	// nested has the .git entries that the surveys have found.
	nested []survey.Entry
	// checkouts are the work trees among the projects and nested, once [Rules.AddFiles] has looked for them.
	checkouts []*checkout
	// unsaved maps the path of each cache file that Save is to write to its content.
	unsaved map[string][]byte
}

// A secretFile is an entry whose name says that it may hold secrets.
type secretFile struct {
	path string
	kind mask.Kind
}

// New returns the Rules for a draft.
func New(d *draft.Draft) *Rules {
	return &Rules{
		Draft:     d,
		realPaths: map[string]bool{},
		ignores:   ignoreReader{lines: map[string][]string{}},
		unsaved:   map[string][]byte{},
	}
}

// Take notes the secret files and the repositories among a survey's entries.
func (r *Rules) Take(found *survey.Result) {
	for _, entry := range found.Entries {
		name := filepath.Base(entry.Path)
		if name == gitrepo.DotGit {
			r.nested = append(r.nested, entry)
		}
		// A directory by such a name is usually a Python environment.
		if kind, isSecret := mask.Recognize(name); isSecret && entry.Type != fs.ModeDir {
			r.files = append(r.files, secretFile{entry.Path, kind})
		}
	}
}
