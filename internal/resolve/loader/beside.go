package loader

import (
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
)

// UnconfinedBeside is [Project.Unconfined] for a program that is to run beside the command of spec. It also refuses
// what that command can write, even if the policy has since changed.
func UnconfinedBeside(spec *policy.Spec, request Request, argv []string) (policy.UnconfinedCommand, error) {
	p, err := FindProject(request)
	if err != nil {
		return policy.UnconfinedCommand{}, err
	}
	for _, rule := range spec.Rules {
		if rule.Access == policy.Writable {
			p.r.Candidates.All = append(p.r.Candidates.All, candidate.Candidate{Rule: rule})
		}
	}
	return p.Unconfined(argv)
}
