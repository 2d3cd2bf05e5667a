// Package notify receives the system calls that a seccomp filter sends to its listener, and finds out what each one is
// about. It decides nothing: package watch and package emulate do that.
//
// It has three parts:
//   - The decoder. The table in table_linux.go says which argument of a call is which, and the methods in
//     decode_linux.go read the arguments by it.
//   - The resolver, which follows a path as the kernel would for the caller. [Call.Resolve] tells where a path leads,
//     and [Call.Open] holds the file there. Both rest on walk_linux.go.
//   - The access to the calling thread: its memory, its file descriptors, and the [Reply] that it waits for.
//
// Everything that is read from the caller is hostile, and two races are always possible. Another thread can change
// the caller's memory and file descriptors after they were read here, so a call that is then allowed may be about
// something else. And the caller can be killed and its id reused, so whatever is opened by that id counts only if
// [Reply.Waiting] still holds afterwards.
//
// Start reading at [Listen].
package notify
