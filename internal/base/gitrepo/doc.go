// Package gitrepo holds what cordon knows about git's files. It never runs git, and treats all that it reads as
// hostile, because a confined command may have written it.
//
// Its main job is to answer "would the host's git execute or obey this file?". Start at layout.go, which says what
// makes a directory a git directory and which of its entries git obeys, and then read obeyed.go. settings.go says
// which config settings are harmless. The other files read git's formats: the files that point at other directories
// (pointers.go) and config files (config.go, configpaths.go, promisors.go). maskconfig.go hides the credentials in a
// config file and puts them back, and patterns.go writes git's patterns. Package gitindex reads the index.
package gitrepo
