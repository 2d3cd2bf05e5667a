// Package event defines what a command can attempt and what can become of that. It is all that the code which
// supervises a run shares with the code which explains it, so that the former never has to import the latter.
//
// The supervisor reports each attempt to a [Sink], and the gateway counts its connections in a [Traffic].
// The result is a [Summary], whose most important part is the list of each [Denial].
package event
