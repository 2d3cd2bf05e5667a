//go:build darwin || macsim

package filetools

import (
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// checkOtherCases applies the rules that name path in another case, since on a Mac's disk .ENV is the file .env.
func (v *view) checkOtherCases(path string, writes bool) error {
	for _, spelled := range []string{hostfs.RealPath(path), resolveParent(path)} {
		// The names that git obeys are all in lower case, except for HEAD.
		lower := strings.ToLower(strings.ToUpper(spelled))
		for _, variant := range []string{lower, strings.ReplaceAll(lower+"/", "/head/", "/HEAD/")} {
			respelled := v.Respell(filepath.Clean(variant))
			rule := v.Decide(respelled)
			// The caller applies the path's own rule, and knows how to treat a private directory.
			// A writable path is checked here all the same, because the guarded names in it depend on case.
			if rule == v.Decide(spelled) && rule.Access != policy.Writable {
				continue
			}
			if err := v.checkHostFile(respelled, respelled, rule, writes); err != nil {
				return err
			}
		}
	}
	return nil
}
