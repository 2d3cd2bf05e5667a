package author

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/base/unconfined"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// toolTimeout is how long the tools may take to say where their packages come from.
const toolTimeout = 10 * time.Second

// A mirrorSetting is text in which one of the user's tools names the URLs that it gets packages from.
type mirrorSetting struct {
	// variable would give a confined tool the same setting. It is empty if the text is from a file.
	variable string
	text     string
}

// findMirrors records the hosts from which the project's toolchains get packages.
func (in *inspector) findMirrors() {
	for _, setting := range in.readMirrorSettings() {
		in.addMirrors(mirrorSetting{setting.variable, strings.TrimSpace(setting.text)})
	}
}

// readMirrorSettings asks the environment, the tools and the user's files.
// The tools run outside the project, because the project's own settings could name any host.
func (in *inspector) readMirrorSettings() []*mirrorSetting {
	ctx, cancel := context.WithTimeout(context.Background(), toolTimeout)
	defer cancel()
	var tools sync.WaitGroup
	var settings []*mirrorSetting
	for _, toolchain := range in.usedToolchains() {
		for _, source := range toolchain.MirrorCommands {
			variable, commandLine, _ := strings.Cut(source.Value, ": ")
			setting := &mirrorSetting{variable, in.project.Env[variable]}
			settings = append(settings, setting)
			if setting.text != "" || commandLine == "" {
				continue
			}
			// A tool that is missing, or that fails, names no mirror.
			if command, err := in.project.Unconfined(strings.Fields(commandLine)); err == nil {
				tools.Go(func() { setting.text, _ = unconfined.Output(ctx, command) })
			}
		}
		settings = append(settings, in.readMirrorFiles(toolchain.MirrorFiles)...)
	}
	tools.Wait()
	return settings
}

// readMirrorFiles returns the lines that name a registry, from those files that no confined command can have written.
func (in *inspector) readMirrorFiles(files policies.List) []*mirrorSetting {
	var settings []*mirrorSetting
	for _, at := range in.project.FindBuiltin(files) {
		text, err := hostfs.Read(at.Path, config.MaxFileSize)
		if err != nil || in.project.CommandsCanChange(at.Path) {
			continue
		}
		xmlComment := regexp.MustCompile(`(?s)<!--.*?-->`)
		registry := regexp.MustCompile(`(?m)<url>[^<]*|^\s*(?:registry|index|url|index-url)\s*=.*`)
		lines := registry.FindAllString(xmlComment.ReplaceAllString(text, ""), maxMatches)
		settings = append(settings, &mirrorSetting{text: strings.Join(lines, " ")})
	}
	return settings
}

// addMirrors records a grant for each URL of a setting. The tool's own file of settings is hidden from commands, for
// the passwords in it. So this also records the setting itself, unless it seems to hold a secret.
func (in *inspector) addMirrors(setting mirrorSetting) {
	var hasMirror, hasTokenInPath bool
	for _, text := range regexp.MustCompile(`https?://[^\s"'<>,|]+`).FindAllString(setting.text, maxMatches) {
		grant, path, ok := grantForURL(text)
		if !ok {
			continue
		}
		if !slices.Contains(in.Mirrors, grant) {
			in.Mirrors = append(in.Mirrors, grant)
		}
		hasMirror = true
		hasTokenInPath = hasTokenInPath || slices.ContainsFunc(strings.Split(path, "/"), looksLikeToken)
	}
	mayHoldSecret := hasTokenInPath || strings.ContainsAny(setting.text, "@?") || secret.IsValue(setting.text)
	if hasMirror && setting.variable != "" && !mayHoldSecret {
		in.mirrorVariables = append(in.mirrorVariables, setting)
	}
}

// grantForURL returns the grant that would allow a URL's host, and the URL's path.
// It reports false for a link-local address, where clouds serve credentials.
func grantForURL(text string) (grant policy.Grant, path string, ok bool) {
	parsed, err := url.Parse(text)
	if err != nil {
		return grant, "", false
	}
	to, err := policy.ParseDestination(parsed.Host, policy.PortHTTPS)
	if err != nil || policy.IsLinkLocal(to.Addr()) {
		return grant, "", false
	}
	if to.Name() == "localhost" {
		to.Host = policy.HostAt(policy.Loopbacks()[0])
	}
	return policy.GrantFor(to), parsed.Path, true
}

// looksLikeToken recognises the access token that some services put in a URL's path.
func looksLikeToken(segment string) bool {
	const shortest = 16
	return len(segment) >= shortest && strings.ContainsAny(segment, "0123456789")
}
