package setup

import (
	"cmp"
	"errors"
	"slices"

	"cordon/internal/base/policy"
	"cordon/internal/explain/display"
	"cordon/internal/resolve/loader"
)

// HasFailed reports whether commands would run unconfined, or not at all.
func (s Status) HasFailed() bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Severity == Failed })
}

// Show adds a row for each finding, and one for its remedy.
func (s Status) Show(out *display.Table) {
	labels := [...]string{Passed: "ok", Advice: "note", Warning: "WARN", Failed: "WRONG"}
	for _, f := range s.Findings {
		out.Row("", labels[f.Severity], f.Subject, f.Text)
		if f.Remedy != "" {
			out.Row("", "", "", f.Remedy)
		}
	}
}

// RunFailure returns the finding that no command can run. hint may be empty.
func RunFailure(err error, hint string) Finding {
	return Finding{
		Subject:  "run",
		Text:     "no command can run here: " + err.Error(),
		Remedy:   cmp.Or(hint, "see cordon doctor"),
		Severity: Failed,
	}
}

// ShowResult says whether the agent's commands will be confined, after [Agent.Add] or [Agent.Remove] has succeeded.
// here is a sketch of the policy in the working directory.
func (a *Agent) ShowResult(out *display.Table, here *policy.Spec, report Report, wasAdded bool) {
	if len(report.Changed) == 0 && !report.HasChosen {
		out.Row("nothing needed to change")
	}
	for _, note := range report.Notes {
		out.Row("note: " + note)
	}
	status := a.Inspect(here.Dir, here.Session.Project)
	switch {
	case !wasAdded && status.Added:
		out.Row("cordon is still in other settings of " + a.Title() + "'s; see cordon agent status " + a.Name)
		return
	case !wasAdded:
		out.Row("from its next start, " + a.Title() + " runs its commands unconfined")
		return
	}

	status.Findings = slices.DeleteFunc(status.Findings, func(f Finding) bool { return f.Severity < Warning })
	status.Findings = append(status.Findings, a.checkPolicy(here.Dir)...)
	if status.HasFailed() {
		out.Row("before " + a.Title() + " runs its commands confined here:")
	} else {
		out.Row("from its next start, " + a.Title() + " runs each command confined")
	}
	status.Show(out)
}

// checkPolicy returns a finding if the policy for the agent's commands does not load. It runs nothing.
func (a *Agent) checkPolicy(dir string) []Finding {
	command, err := a.Trial(dir)
	if err == nil {
		_, err = loader.Load(command.Request)
	}
	if err == nil {
		return nil
	}
	hint := ""
	if mistake, isMistake := errors.AsType[*policy.Error](err); isMistake {
		hint = mistake.Hint
	}
	return []Finding{RunFailure(err, hint)}
}
