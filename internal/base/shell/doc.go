// Package shell reads and quotes shell scripts. It never runs a command or looks at the disk, and it expects
// hostile input: the time, the memory and the stack that a script can take are bounded.
//
// Start at [Walk], which parses a script as bash would and reports what is in it. It has two users. [Commands]
// lists a script's commands for the [commands] rules of a policy, and fails if it cannot read the whole script.
// The recorder passes a [Guess], to find the paths and variables that a script probably uses.
package shell
