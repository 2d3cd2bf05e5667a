// Package indexes keeps git from recording what a command sees in place of a tracked file.
//
// The command reads a copy of the index, mounted over the real one, in which the hidden and masked files have the
// skip-worktree bit. git writes a new index to index.lock and renames that, which the mount would refuse. The guard
// takes the rename as a request, and this package writes the host's index without those bits. So the host's index never
// has them, whenever the run is killed.
//
// checkout_linux.go shows the copy, and commit_linux.go judges and writes a new index. Package gitindex knows the format.
package indexes
