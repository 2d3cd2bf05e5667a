package policy

import (
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
)

// GitConfigFormat is the Format of a repository's config, which package gitrepo masks.
const GitConfigFormat mask.Format = "gitconfig"

// A Masking says how the masked copy of a secret file was made, so that the guard can make it again after the host has
// changed the file. The copy itself is the rule's Content.
type Masking struct {
	Format  mask.Format
	Options mask.Options
	// Keys names the settings whose values the command does not see.
	Keys []string
	// Source is the version of the real file from which the copy was made.
	Source hostfs.Version
	// IsTracked is set if git's index has another version of the file.
	IsTracked bool
	// RecordsReads is set if the copy's access time is to tell whether the command has read it. The kernel keeps no
	// access times on a read-only mount, so only the file's mode and the guard then refuse a write to the copy.
	RecordsReads bool
}

// A SecretFile says how a file is masked for a run that has no grant for it.
type SecretFile struct {
	Format mask.Format
	// Known is as [mask.Options.Known].
	Known []string
	// Staged is the file's text if git's index has exactly that, which every command can therefore read.
	Staged string
}

// A Checkout is a git work tree that the command can write, and in which it does not see some files as they are.
// git must neither record what it finds there, nor take those files for deleted.
type Checkout struct {
	Path string
	// GitDir is the directory that holds the checkout's index.
	GitDir string
	// Covered lists the hidden and masked files and directories, relative to Path.
	Covered []string
	// TracksCovered is set if the index had an entry at or beneath one of those, in the version Index.
	TracksCovered bool
	Index         hostfs.Version
}
