package logview

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/display"
)

// A page is the text in progress about one run.
type page struct {
	display.Table
	run  *audit.Run
	home string
}

// Show writes all that the log holds about one run. home is written as ~ in paths.
func Show(w io.Writer, run *audit.Run, home string) error {
	p := &page{run: run, home: home}
	p.start()
	if run.Ended {
		p.end()
	} else {
		p.field("exit", "none: it is still running, or cordon was killed")
		section(p, "denials", run.DenialsSoFar, p.denialCells)
	}
	section(p, "grants", run.Grants, p.grantCells)
	return p.Print(w)
}

func (p *page) short(path string) string { return hostfs.Shorten(path, p.home) }

// field adds a row, unless the value is empty.
func (p *page) field(name, value string) {
	if value != "" {
		p.Row(name+":", value)
	}
}

func (p *page) start() {
	r := p.run
	p.field("id", r.ID)
	p.field("command", commandLine(r.Argv))
	p.field("started", r.Time.Local().Format(time.DateTime+" MST"))
	p.field("user", fmt.Sprintf("%s (%d)", r.User, r.UID))
	p.field("directory", p.short(r.Dir))
	p.field("workspace", p.short(r.Workspace))
	p.field("session", r.Session)
	p.field("labels", Labels(r.Labels))
	p.field("policy", r.Policy)
	p.field("tier", r.Tier)
	if r.Review {
		p.field("review", "its changes to the workspace went to a copy")
	}
	if r.Approval != nil {
		p.field("approved by", r.Approval.Signer+", "+r.Approval.Key)
	}
}

func (p *page) end() {
	r := p.run
	p.field("exit", exitText(r.End))
	p.field("error", r.Error)
	megabytes := float64(r.MaxMemoryBytes) / 1e6
	p.field("used", fmt.Sprintf("%s, %s of CPU, %.1f MB", durationText(r.DurationMS), durationText(r.CPUMS), megabytes))
	p.field("not enforced", strings.Join(r.NotEnforced, ", "))
	if count := r.LeftOut["unobserved"]; count > 0 {
		p.field("unobserved", strconv.Itoa(count)+" calls")
	}

	section(p, "denials", r.Denials, p.denialCells)
	section(p, "programs", r.Programs, p.pathCells)
	section(p, "connections", r.Connections, p.connectionCells)
	section(p, "written", r.Written, p.pathCells)
	section(p, "renamed", r.Renamed, p.renameCells)
	section(p, "removed", r.Removed, p.pathCells)
}

// section adds one list of the run's summary. name is its name in JSON, under which the items left out are counted.
func section[T any](p *page, name string, items []T, cellsOf func(T) []string) {
	if len(items) > 0 {
		p.Row(name + ":")
	}
	for _, item := range items {
		p.Row(append([]string{""}, cellsOf(item)...)...)
	}
	if p.run.Ended && p.run.LeftOut[name] > 0 {
		p.Row(fmt.Sprintf("  and %d more", p.run.LeftOut[name]))
	}
}

func (p *page) pathCells(path string) []string { return []string{p.short(path)} }

func (p *page) grantCells(g audit.Grant) []string {
	return []string{string(g.Key), p.short(g.Value), g.Source}
}

func (p *page) renameCells(rename event.Rename) []string {
	return []string{p.short(rename.From) + " -> " + p.short(rename.To)}
}

func (p *page) denialCells(d event.Denial) []string {
	reason := fmt.Sprintf("%s (%s)", d.Reason, d.Rule)
	return []string{string(d.Kind), p.short(d.Target), d.Program, reason, strings.TrimSpace(d.Detail + " " + d.Fix)}
}

func (p *page) connectionCells(c event.Connection) []string {
	verdict := "refused"
	if c.Allowed {
		verdict = "allowed"
	}
	cells := []string{c.Protocol, p.short(c.Target), verdict}
	if c.Volume != nil && c.Allowed {
		cells = append(cells, fmt.Sprintf("%d×, %d bytes sent, %d received", c.Count, c.Sent, c.Received))
	}
	if c.Error != "" {
		cells = append(cells, c.Error)
	}
	return cells
}
