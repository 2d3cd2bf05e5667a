// Package describe writes the text of "cordon explain": the whole policy, or its verdict on paths and hosts.
package describe

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/display"
	"cordon/internal/resolve/config"
)

// A description is the text in progress about one policy.
type description struct {
	display.Table
	view *policy.View
}

func (d *description) short(path string) string { return hostfs.Shorten(path, d.view.Home) }

// withOrigin follows a setting with the place where it was made.
func withOrigin(setting string, origin policy.Origin) string {
	return setting + " (" + origin.String() + ")"
}

// Policy writes every setting that a run in this tier would get, and where each comes from.
func Policy(w io.Writer, view *policy.View, tier policy.Tier) error {
	d := &description{view: view}
	d.Row("workspace: " + cmp.Or(d.short(view.Workspace), "none"))
	d.Row("tier: " + string(tier))
	d.Row("session: " + cmp.Or(view.Session.Name, "ephemeral"))
	if view.Review {
		d.Row("review: changes to the workspace go to a copy")
	}
	d.network()
	d.commands()
	d.limits()
	d.recording()
	d.sources()
	d.grants()
	d.files()
	d.environment()
	return d.Print(w)
}

func (d *description) network() {
	network := &d.view.Network
	if network.HasConnections() {
		d.Row("network, of which deny wins:")
	} else {
		d.Row("network: the session's own loopback only")
	}
	for _, rule := range network.Deny {
		d.Row("", "deny", rule.String(), rule.Origin.String())
	}
	for _, rule := range network.Allow {
		d.Row("", "allow", rule.String(), rule.Origin.String())
	}
	for _, rule := range network.Publish {
		d.Row("", "publish", fmt.Sprint(rule.Port), rule.Origin.String())
	}
	for _, credential := range network.Credentials {
		d.Row("", "credential", credential.String(), credential.Origin.String())
	}
}

func (d *description) commands() {
	rules := &d.view.Commands
	if !rules.IsEmpty() {
		d.Row("commands:")
	}
	for _, list := range rules.Allow {
		d.Row("", "only", cmp.Or(strings.Join(list.Patterns, ", "), "the shell's builtins"), list.Origin.String())
	}
	for _, rule := range rules.Deny {
		d.Row("", "denied", rule.Pattern, rule.Origin.String())
	}
	for _, rule := range rules.Approvals {
		d.Row("", "by approval", rule.Pattern, rule.Origin.String())
	}
}

func (d *description) limits() {
	timeout := "none"
	if d.view.Timeout != 0 {
		timeout = withOrigin(d.view.Timeout.String(), d.view.TimeoutOrigin)
	}
	d.Row("timeout: " + timeout)
	for _, resource := range policy.Resources {
		d.Row(string(resource) + ": " + limitText(resource, d.view.Limits[resource]))
	}
	if d.view.NoPtrace {
		d.Row("ptrace: refused")
	}
	if d.view.Tripwires {
		d.Row("tripwires: a raw socket or a burst of refused connections ends the run")
	}
}

func limitText(resource policy.Resource, limit policy.Limit) string {
	var bounds []string
	if limit.Amount != 0 {
		bounds = append(bounds, withOrigin(resource.Format(limit.Amount), limit.Origin))
	}
	if limit.Auto {
		bounds = append(bounds, withOrigin("auto", limit.AutoOrigin))
	}
	switch {
	case len(bounds) > 0:
		return strings.Join(bounds, " and ")
	case limit.Origin.IsZero():
		return "none"
	}
	return withOrigin("none", limit.Origin)
}

func (d *description) recording() {
	d.Row("watch: " + d.view.Watch.String())
	if d.view.Log {
		d.Row("log: " + d.short(audit.Folder(&d.view.Spec)))
	} else {
		d.Row("log: off")
	}
}

func (d *description) sources() {
	d.Row("policies, later on top:")
	for _, source := range d.view.Sources {
		if source.NarrowsOnly {
			d.Row("", source.Name+" (can only narrow)")
		} else {
			d.Row("", source.Name)
		}
	}
}

func (d *description) grants() {
	if len(d.view.Grants) > 0 {
		d.Row("grants, above the project's policy:")
	}
	for _, g := range d.view.Grants {
		source := g.Origin.Source
		if !g.Expires.IsZero() {
			source += ", until " + g.Expires.Local().Format(time.DateTime)
		}
		d.Row("", config.StoredFlag(g.WithoutValue(), d.view.Home), source)
	}
}

func (d *description) files() {
	d.Row("files, of which the most specific rule wins:")
	for _, rule := range d.view.Rules {
		if rule.Masking == nil {
			d.Row("", d.wordFor(rule, rule.Access), d.short(rule.Path), rule.Origin.String())
		} else {
			d.Row("", masked, d.short(rule.Path), rule.Origin.String()+"; hides "+hiddenIn(rule, event.ListKeys))
		}
	}
}

// masked takes the place of the access of a secret file that has a masked copy.
const masked = "masked"

// hiddenIn says what a masked copy hides. It has no hidden key if all its secrets are in comments.
func hiddenIn(rule policy.Rule, list func(keys []string) string) string {
	return cmp.Or(list(rule.Masking.Keys), "comments or lines that are no settings")
}

// environment leaves the values out, because this text gets pasted into bug reports and prompts.
func (d *description) environment() {
	d.Row("environment:")
	for _, variable := range d.view.Env {
		d.Row("", variable.Name, variable.Origin.String())
	}
}
