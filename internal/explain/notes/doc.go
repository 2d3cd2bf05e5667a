// Package notes puts a run's denials into words for the user. [Notes] gives the few lines that follow a command's
// output, and [Propose] the policy that cordon learn prints.
//
// Start at Notes. groups.go chooses the denials that share a note, wording.go has the sentence for each reason, and
// remedy.go the advice at its end.
package notes
