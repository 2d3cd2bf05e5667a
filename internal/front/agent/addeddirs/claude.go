package addeddirs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"cordon/internal/base/hostfs"
)

// KeptByClaude leaves out the paths that Claude Code has started without. It asks whether to trust a directory from its
// command line, and the user may have said no. A transcript that lists no directories at all takes nothing away.
//
// Claude Code writes its transcript a moment late. So this first waits for the tool call with the id call to be there.
func KeptByClaude(paths []string, transcript, call string) []string {
	// A subagent's call goes to another transcript, so the wait may be in vain.
	const patience, pause = 2 * time.Second, 20 * time.Millisecond
	deadline := time.Now().Add(patience)
	listed, isListed, hasCall := claudeDirs(transcript, call)
	for !hasCall && call != "" && time.Now().Before(deadline) {
		time.Sleep(pause)
		listed, isListed, hasCall = claudeDirs(transcript, call)
	}
	if !isListed {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return !slices.Contains(listed, path) && !slices.Contains(listed, hostfs.RealPath(path))
	})
}

// claudeDirs returns the added directories as the transcript's latest record of the environment has them.
// hasCall reports whether the transcript names a tool call's id.
func claudeDirs(transcript, call string) (dirs []string, isListed, hasCall bool) {
	file, err := hostfs.Open(transcript)
	if err != nil {
		return nil, false, false
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for err == nil {
		var line []byte
		line, err = lines.ReadBytes('\n')
		hasCall = hasCall || bytes.Contains(line, []byte(call))
		if !bytes.Contains(line, []byte(`"workingDirectory"`)) {
			continue // Most of a long transcript need not be parsed.
		}
		var record struct {
			Attachment struct {
				Type     string `json:"type"`
				Snapshot struct {
					Dirs []string `json:"additionalWorkingDirectories"`
				} `json:"snapshot"`
			} `json:"attachment"`
		}
		if json.Unmarshal(line, &record) == nil && record.Attachment.Type == "environment" {
			dirs, isListed = record.Attachment.Snapshot.Dirs, true
		}
	}
	return dirs, isListed, hasCall
}
