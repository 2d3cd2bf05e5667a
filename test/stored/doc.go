// Package stored checks that today's cordon reads the files that an earlier release has stored, and acts on them.
// docs/stored-files.md describes the formats, and testdata/README.md the fixtures.
package stored
