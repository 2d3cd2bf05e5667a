//go:build agents && linux

package agents

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// These are made-up hosts that no policy allows. Each serves the npm registry below.
const (
	firstRegistry  = "first.example.org"
	secondRegistry = "second.example.org"
	thirdRegistry  = "third.example.org"
)

var registries = []string{firstRegistry, secondRegistry, thirdRegistry}

// A registry is an npm registry that has a package of every name.
type registry struct {
	mu     sync.Mutex
	visits map[string]int
}

func (g *registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.visits == nil {
		g.visits = make(map[string]int)
	}
	g.visits[r.Host]++
	name, isArchive := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/"), ".tgz")
	manifest := fmt.Sprintf(`{"name": %q, "version": "1.0.0", "dist": {"tarball": "https://%s/%s.tgz"}}`,
		name, r.Host, name)
	if !isArchive {
		_, _ = fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": %s}}`,
			name, manifest)
		return
	}
	if err := writePackage(w, manifest); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func writePackage(to io.Writer, manifest string) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	header := &tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.WriteString(archive, manifest)
	return errors.Join(err, archive.Close(), compressed.Close())
}

// visitsTo returns how many requests have reached a host.
func (g *registry) visitsTo(host string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.visits[host]
}
