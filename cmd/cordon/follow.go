package main

import (
	"os"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/logview"
)

// followLog prints denials as they happen, until cordon is interrupted. last is nil unless --last was given.
func (o *logOptions) followLog(here *policy.Spec, filter logview.Filter, last *int) error {
	const interval = 200 * time.Millisecond
	// --since goes by the time of each denial, as an agent's run may have begun long before.
	since := filter.Since
	filter.Since = time.Time{}
	follower := audit.Follow(audit.Folder(here), filter.Matches)
	feed := logview.Feed{Here: here, WithProject: o.all, JSON: o.json}

	refusals, err := follower.Next()
	refusals = logview.Backlog(refusals, since, last)
	printNote("waiting for refusals; Ctrl-C ends this")
	for err == nil {
		if err := feed.Print(os.Stdout, refusals); err != nil {
			return err
		}
		time.Sleep(interval)
		refusals, err = follower.Next()
	}
	return logReadError(here, err)
}
