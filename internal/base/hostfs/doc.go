// Package hostfs is how cordon's own, unconfined code touches the host's files.
//
//   - resolve.go has the [Resolver], the one place that follows the symlinks in a path of the host's.
//   - read.go reads files that a confined command may have planted: a FIFO, a device or a huge file does no harm.
//   - replace.go and symlink.go write a file or a symlink atomically, and leave no temporary file behind.
//   - paths.go compares and joins paths without looking at the disk.
package hostfs
