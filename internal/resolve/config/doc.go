// Package config turns policy files and flags into layers. Package loader then turns the layers and the disk into a
// policy.Spec.
//
// A [Document] is one TOML file, or the flags, with each value checked. A [Chain] is a file and all that it extends.
// A [Layer] is a document in its place in the stack that [Host.ReadLayers] builds: the user's policy, the projects'
// .cordon.toml files, --policy, and the flags. A confined command can write a .cordon.toml, so until "cordon trust" has
// accepted one, its layer only narrows the policy.
//
// Start reading at keys.go. Its table has one row for each key. Parsing, the hints for misspelt keys, the flags and
// their help, what an untrusted file may do, what "cordon trust" lists and how a grant is spelt all follow that table.
//
// # Adding a policy key
//
//  1. Add a field to policy.Spec. If "cordon explain" is to say where it was set, add one for Entry.Origin too.
//  2. Add a row to the table in keys.go. Give it a name, a type from values.go, and a set function that stores the
//     value in the field. A file that is not trusted cannot use the key, unless the row's untrusted field says more.
//     For free text, add a type such as oneString(`name = "example"`, checkNotEmpty) to values.go, and store Entry.Value.
//     For true or false, use switchKey, but only if true is the stricter: it lets an untrusted file switch the key on.
//     Otherwise write a row with the type trueOrFalse, store Entry.on, and make its flag a [Switch].
//  3. If the key is to have a flag, give the row one. Its Kind defaults to [Repeated], which suits only a list.
//     For one value use [Once] or [Latest]. Its name must differ from those of cmd/cordon's own flags, such as json,
//     or cordon panics. A test there says so.
//  4. If "cordon explain" is to show the setting, add a line to Policy in internal/explain/describe. If two runs that
//     differ in it are to have different digests in the log, add it to policy.Spec.Digest, but only where it is set,
//     so that other runs keep their digests.
//  5. Describe the key in docs/policy.md, and its flag in docs/command-line.md.
//
// The tests in keys_test.go walk the table, so they check the new row without being told of it.
//
// A key whose meaning depends on the disk, as a path's does, has no set function. Package loader reads it with
// [Layer.Entries].
package config
