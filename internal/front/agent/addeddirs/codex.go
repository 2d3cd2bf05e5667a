package addeddirs

import (
	"encoding/json"
	"io"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
)

// NamedToCodexDaemon is [Named] for a conversation that Codex's shared daemon holds, whose command line is not the
// user's. A path counts if two sources have it. The transcript ties it to this conversation, but may have it from
// settings. The command line of a Codex that runs in start shows that the user has typed it.
func NamedToCodexDaemon(daemon int, transcript, start, home string) (paths []string) {
	roots := slices.DeleteFunc(codexRoots(transcript), func(root string) bool { return hostfs.RealPath(root) == start })
	if len(roots) == 0 {
		return nil
	}
	processes, _ := proc.Table() // Without the table, nothing is granted.
	for _, p := range processes {
		// What the model has started descends from the daemon, and is not the user's word.
		if p.Name != "codex" || isBeneath(p.PID, daemon) {
			continue
		}
		if dir, _ := proc.Dir(p.PID); dir != start {
			continue
		}
		for _, path := range Named("codex", proc.Arguments(p.PID), start, home) {
			if slices.Contains(roots, path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func isBeneath(pid, ancestor int) bool {
	for pid > 1 && pid != ancestor {
		pid = proc.Parent(pid)
	}
	return pid == ancestor
}

// codexRoots returns the directories that the first record of a transcript lists, or nil if that cannot be read.
func codexRoots(transcript string) []string {
	const maxSize = 4 << 20
	file, err := hostfs.Open(transcript)
	if err != nil {
		return nil
	}
	defer file.Close()
	var first struct {
		Payload struct {
			Roots []string `json:"runtime_workspace_roots"`
		} `json:"payload"`
	}
	if json.NewDecoder(io.LimitReader(file, maxSize)).Decode(&first) != nil {
		return nil
	}
	return first.Payload.Roots
}
