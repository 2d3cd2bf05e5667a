// Package policy holds a resolved policy, the [Spec], and the decisions that follow from it. The package
// resolve/loader makes a Spec from flags and policy files. Nothing here writes a file or starts a program.
//
// Start with spec.go and rule.go, which are the data. Then read the three decisions that everything else follows:
//
//   - [Spec.Decide], in decide.go, says what the command finds at a path.
//   - [Network.Decide] and [Network.DecideAddress], in network.go, say whether it may reach a host.
//   - [Commands.Decide], in commands.go, says whether it may run a program.
//
// These three look only at their arguments. The functions in lookup.go first follow a path's symlinks on the host.
//
// A Spec does not change after it has been loaded. A tier adapts a copy of it, the [View].
package policy
