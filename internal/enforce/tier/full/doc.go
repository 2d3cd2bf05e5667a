// Package full is the full tier: user, pid, mount, network, IPC and UTS namespaces, with Landlock and seccomp inside.
// It needs Linux with unprivileged user namespaces. Start reading at makePlan in plan_linux.go.
package full
