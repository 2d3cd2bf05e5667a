package review

import (
	"fmt"
	"path/filepath"
	"strings"

	"cordon/internal/base/filetree"
	"cordon/internal/base/gitindex"
)

func isGitIndex(path string) bool {
	return filepath.Base(path) == "index" && strings.Contains("/"+path, "/.git/")
}

// sumOf returns a digest of the content at path. For git's index it covers only what is staged, because even
// git status rewrites that file.
func sumOf(t *filetree.Tree, path string, n filetree.Node) (string, error) {
	c, err := t.Open(path, n)
	if err != nil {
		return "", err
	}
	defer c.Close()
	if isGitIndex(path) {
		if staged := gitindex.StagedDigest(c); staged != nil {
			return fmt.Sprintf("%x", staged), nil
		}
	}
	return c.Sum()
}
