// Package audit keeps the log of runs. A run has two entries, a [Start] and an [End]. Each is one line of JSON, which
// ends with its own SHA-256 and holds that of the entry before it, so that [Verify] can find an entry that was edited,
// removed, inserted or moved. docs/record.md describes the format, which must not change.
//
// The log is a directory of numbered files. Beside them, the file "head" says where the log ends. An append first
// writes the line and then the head, and nothing is synced, so a crash can leave a part of a line, or a head that does
// not fit. That must not count as tampering, and tail.go tells the two apart.
//
// Start at [Begin] in append.go. running.go keeps the denials of a run until it has ended, and follow.go reads them
// as they come.
package audit
