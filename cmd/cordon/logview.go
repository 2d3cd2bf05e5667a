package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/audit"
	"cordon/internal/front/agent"
)

// shortID is how much of an id a table shows.
const shortID = 8

func listRuns(runs []*audit.Run, here *policy.Spec, withProject bool) *table {
	const longestCommand = 100
	withLabels := slices.ContainsFunc(runs, func(r *audit.Run) bool { return len(r.Labels) > 0 })
	var out table
	row := func(project, labels, command string, cells ...string) {
		if withProject {
			cells = append(cells, project)
		}
		if withLabels {
			cells = append(cells, labels)
		}
		out.row(append(cells, command)...)
	}
	row("PROJECT", "LABELS", "COMMAND", "ID", "STARTED", "EXIT", "TOOK", "DENIED")
	for _, r := range runs {
		status, took, denied := "no end", "", ""
		if r.Ended {
			status, took = statusOf(r.End), milliseconds(r.DurationMS)
			denied = strconv.Itoa(len(r.Denials) + r.LeftOut["denials"])
		}
		command := []rune(commandLine(r.Argv))
		if r.Labels["agent"] != "" && len(r.Argv) == 3 && r.Argv[1] == "-c" {
			command = []rune(agent.Issued(r.Argv[2]))
		}
		if len(command) > longestCommand {
			command = append(command[:longestCommand-1], '…')
		}
		row(hostfs.Shorten(cmp.Or(r.Workspace, r.Dir), here.Home), (*labels)(&r.Labels).String(), string(command),
			r.ID[:min(len(r.ID), shortID)], r.Time.Local().Format(time.DateTime), status, took, denied)
	}
	return &out
}

func showRun(r *audit.Run, here *policy.Spec) *table {
	short := func(path string) string { return hostfs.Shorten(path, here.Home) }
	var out table
	field := func(name, value string) {
		if value != "" {
			out.row(name+":", value)
		}
	}
	field("id", r.ID)
	field("command", commandLine(r.Argv))
	field("started", r.Time.Local().Format(time.DateTime+" MST"))
	field("user", fmt.Sprintf("%s (%d)", r.User, r.UID))
	field("directory", short(r.Dir))
	field("workspace", short(r.Workspace))
	field("session", r.Session)
	field("labels", (*labels)(&r.Labels).String())
	field("policy", r.Policy)
	field("tier", r.Tier)
	if r.Review {
		field("review", "its changes to the workspace went to a copy")
	}
	if r.Approval != nil {
		field("approved by", r.Approval.Signer+", "+r.Approval.Key)
	}
	if !r.Ended {
		field("exit", "none: it is still running, or cordon was killed")
		return &out
	}
	field("exit", statusOf(r.End))
	field("error", r.Error)
	field("used", fmt.Sprintf("%s, %s of CPU, %.1f MB", milliseconds(r.DurationMS), milliseconds(r.CPUMS), float64(r.MaxMemoryBytes)/1e6))
	field("not enforced", strings.Join(r.NotEnforced, ", "))
	if count := r.LeftOut["unobserved"]; count > 0 {
		field("unobserved", strconv.Itoa(count)+" calls")
	}

	rows := map[string][][]string{}
	for _, d := range r.Denials {
		rows["denials"] = append(rows["denials"], []string{string(d.Kind), short(d.Target), d.Program, fmt.Sprintf("%s (%s)", d.Reason, d.Rule), strings.TrimSpace(d.Detail + " " + d.Fix)})
	}
	for _, c := range r.Connections {
		cells := []string{c.Protocol, short(c.Target), map[bool]string{true: "allowed", false: "refused"}[c.Allowed]}
		if c.Volume != nil && c.Allowed {
			cells = append(cells, fmt.Sprintf("%d×, %d bytes sent, %d received", c.Count, c.Sent, c.Received))
		}
		if c.Error != "" {
			cells = append(cells, c.Error)
		}
		rows["connections"] = append(rows["connections"], cells)
	}
	for _, rename := range r.Renamed {
		rows["renamed"] = append(rows["renamed"], []string{short(rename.From) + " -> " + short(rename.To)})
	}
	for name, paths := range map[string][]string{"programs": r.Programs, "written": r.Written, "removed": r.Removed} {
		for _, path := range paths {
			rows[name] = append(rows[name], []string{short(path)})
		}
	}
	for _, name := range []string{"denials", "programs", "connections", "written", "renamed", "removed"} {
		if len(rows[name]) > 0 {
			out.row(name + ":")
		}
		for _, cells := range rows[name] {
			out.row(append([]string{""}, cells...)...)
		}
		if count := r.LeftOut[name]; count > 0 {
			out.row(fmt.Sprintf("  and %d more", count))
		}
	}
	return &out
}

func statusOf(end *audit.End) string {
	if cause := cmp.Or(end.Limit, end.Signal); cause != nil {
		return fmt.Sprintf("%d %s", end.ExitCode, *cause)
	}
	return strconv.Itoa(end.ExitCode)
}

func milliseconds(count int64) string { return (time.Duration(count) * time.Millisecond).String() }

func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = shell.Quote(arg)
	}
	return strings.Join(words, " ")
}
