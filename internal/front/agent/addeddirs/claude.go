package addeddirs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"slices"

	"cordon/internal/base/hostfs"
)

// KeptByClaude leaves out the paths that Claude Code has started without. It asks whether to trust a directory from its
// command line, and the user may have said no. A transcript that lists no directories at all takes nothing away.
func KeptByClaude(paths []string, transcript string) []string {
	listed, isListed := claudeDirs(transcript)
	if !isListed {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return !slices.Contains(listed, path) && !slices.Contains(listed, hostfs.RealPath(path))
	})
}

// claudeDirs returns the added directories as the transcript's latest record of the environment has them.
func claudeDirs(transcript string) (dirs []string, isListed bool) {
	file, err := hostfs.Open(transcript)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for err == nil {
		var line []byte
		line, err = lines.ReadBytes('\n')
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
	return dirs, isListed
}
