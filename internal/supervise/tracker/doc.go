// Package tracker follows what a command does with secret files. It refuses nothing, and has three parts, each of which
// wraps the run's event sink:
//
//   - [Authorship] works out which settings the command has written itself, and stores that with package written.
//     values_linux.go keeps the user's own values out of it.
//   - [Copies] tells which masked copies the command has read, and finds their placeholders in the files that it wrote.
//   - [Originals] puts the real values back into a writable secret file over which it has written placeholders.
package tracker
