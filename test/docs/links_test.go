//go:build linux

package docs

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`(?m)\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the anchors that GitHub gives the page's headings.
func (p page) anchors() map[string]bool {
	all := map[string]bool{}
	for _, found := range heading.FindAllStringSubmatch(p.prose, -1) {
		first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")
		anchor := first
		for n := 1; all[anchor]; n++ {
			anchor = fmt.Sprint(first, "-", n)
		}
		all[anchor] = true
	}
	return all
}

func TestLinksResolve(t *testing.T) {
	followed := 0
	for _, p := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			target := found[1] + found[2]
			if strings.Contains(target, ":") {
				continue
			}
			followed++
			file, anchor, _ := strings.Cut(target, "#")
			name := p.name
			if file != "" {
				name = path.Join(path.Dir(p.name), file)
			}
			if _, err := os.Stat(inRepository(name)); err != nil {
				t.Errorf("%s: %s leads to no file", p.name, target)
			} else if anchor != "" && !readPage(t, name).anchors()[anchor] {
				t.Errorf("%s: %s leads to no heading", p.name, target)
			}
		}
	}
	if followed == 0 {
		t.Error("found no links")
	}
}
