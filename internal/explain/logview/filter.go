package logview

import (
	"fmt"
	"strings"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/resolve/config"
)

// A Filter chooses runs by what was known at their start. Its zero value chooses all.
type Filter struct {
	// Project, unless it is nil, limits the runs to its workspace. If it has none, its working directory counts.
	Project *policy.Spec
	Since   time.Time
	// Labels holds KEY or KEY=VALUE. A run must have all of them.
	Labels []string
}

// Matches reports whether the filter chooses a run.
func (f Filter) Matches(start *audit.Start) bool {
	for _, pair := range f.Labels {
		key, wanted, wantsValue := strings.Cut(pair, "=")
		value, hasKey := start.Labels[key]
		if !hasKey || wantsValue && value != wanted {
			return false
		}
	}
	return f.isInProject(start) && !start.Time.Before(f.Since)
}

func (f Filter) isInProject(start *audit.Start) bool {
	switch {
	case f.Project == nil:
		return true
	case f.Project.Workspace == "":
		return start.Workspace == "" && start.Dir == f.Project.Dir
	}
	return start.Workspace == f.Project.Workspace
}

// WasDenied reports whether a run was refused something, or failed with an error of cordon's.
func WasDenied(run *audit.Run) bool {
	return len(run.Refused()) > 0 || run.Ended && run.Error != ""
}

// ParseSince reads the value of --since, which is a time or how long ago one was. For "" it returns the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	switch text {
	case "":
		return time.Time{}, nil
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	layouts := []string{
		time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly,
	}
	for _, layout := range layouts {
		if when, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return when, nil
		}
	}
	ago, err := config.ParseDuration(strings.TrimSuffix(text, " ago"))
	if err != nil {
		return time.Time{}, &policy.Error{
			Cause: fmt.Sprintf("--since: %q is neither a duration nor a date", text),
			Hint:  "write 2h, '3 days', today, 2026-01-31 or '2026-01-31 14:00'",
		}
	}
	return now.Add(-ago), nil
}
