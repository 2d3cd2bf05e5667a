// Package confine has what the tiers on Linux share.
//
// A [Sandbox] writes each step of a tier's plan down, and in a real run also has it taken (sandbox_linux.go). So
// cordon explain --steps prints the very steps that a run takes. [Sandbox.ConfineCommand] has the steps with which the
// command's process confines itself just before execve (command_linux.go): start reading there.
package confine
