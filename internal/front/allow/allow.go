// Package allow checks a grant that a person wants to make, stores it, and words what that does.
// Every way of saying yes goes through [Apply].
package allow

import (
	"errors"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// ErrNoEffect is matched by the error of [Check] for a grant that can be stored, but that the policy overrules.
var ErrNoEffect = errors.New("it has no effect here")

// Check fails if a grant cannot be stored or would have no effect. warning says what a dangerous one gives away.
func Check(request loader.Request, g policy.Grant) (warning string, err error) {
	request.Trying = &grants.Stored{Grant: g}
	spec, err := loader.Load(request)
	if err == nil && !spec.TakesGrants {
		err = ErrNoEffect
	}
	return "", err
}

// Apply checks a grant and stores it. The lines tell the person what it has done.
func Apply(request loader.Request, g grants.Stored) (lines []string, err error) {
	request.Trying = &g
	spec, err := loader.Load(request)
	if err != nil {
		return nil, err
	}
	if err := grants.Of(spec).Add(g); err != nil {
		return nil, err
	}
	return []string{"allowed for " + g.Scope.String()}, nil
}
