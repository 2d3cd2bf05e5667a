// Package gitindex reads git's index, and writes copies of it. It never runs git and never changes a file. It treats
// all that it reads as hostile, because a confined command may have written it.
//
// find.go says what is staged for a path. cover.go makes the index that a command reads when tracked files are hidden
// from it, and turns what the command's git writes into an index for the host. The other files hold the format, which
// gitformat-index(5) describes: entries (scan.go), whole files (index.go) and split indexes (split.go).
package gitindex
