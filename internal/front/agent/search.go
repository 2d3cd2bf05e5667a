package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
)

// judgeBeneath is for the tools that walk a folder: it must hold nothing hidden that they would read, and their patterns must not leave it.
func (f *fileCall) judgeBeneath(dir string) error {
	if f.use != searches && f.use != lists {
		return nil
	}
	var filters []string
	fields := f.List("fields.filters")
	if f.use == lists {
		fields = append(fields, "pattern")
	}
	for _, field := range fields {
		texts, _, err := f.input.texts(field)
		if err != nil {
			return err
		}
		filters = append(filters, texts...)
	}
	for _, filter := range filters {
		if err := f.judgePattern(dir, filter); err != nil {
			return err
		}
	}

	var hidden []string
	for _, rule := range f.view.spec.Rules {
		if !rule.Access.ShowsHost() && !rule.Public && hostfs.Within(rule.Path, dir) && hostfs.Exists(rule.Path) && !f.view.isSessions(dir) &&
			(len(filters) == 0 || slices.ContainsFunc(filters, func(filter string) bool { return mayMatch(filter, rule, dir) })) {
			hidden = append(hidden, rule.Path)
		}
	}
	if len(hidden) == 0 || f.use == lists {
		return nil
	}
	field, exclusion := f.Text("tools.excludes"), excluding(hidden)
	if field == "" || exclusion == "" || len(filters) > 0 && !slices.Equal(filters, []string{exclusion}) {
		return objection(fmt.Sprintf("%s would search %s, which is hidden; search a folder beside it, only files such as *.go, or with the shell",
			f.tool, notes.Path(hidden[0], f.view.spec)))
	}
	f.input.set(field, exclusion)
	f.changed = true
	return nil
}

func (v *view) isSessions(dir string) bool {
	return v.layout != nil && hostfs.Within(dir, v.layout.Folder())
}

// judgePattern judges the folder in which a pattern begins.
func (f *fileCall) judgePattern(dir, pattern string) error {
	wild := strings.IndexAny(pattern+"*", `*?[{(\`)
	start, rest := pattern[:strings.LastIndexByte(pattern[:wild], '/')+1], pattern[wild:]
	leaves := strings.Contains(rest, "..") || slices.ContainsFunc([]string{"{/", ",/", "{~", ",~"}, func(s string) bool { return strings.Contains(rest, s) })
	if start == "" && !leaves {
		return nil
	}
	if strings.HasPrefix(start, "~/") {
		start = f.home + start[1:]
	}
	source, err := f.place(hostfs.Absolute(dir, start))
	if err == nil && (leaves || source != hostfs.RealPath(hostfs.Absolute(dir, start)) || f.use == searches && !hostfs.Within(source, dir)) {
		return objection(fmt.Sprintf("the pattern %q may lead out of the folder; give %s the folder as its path", pattern, f.tool))
	}
	return err
}

// mayMatch is false only if a filter picks files by endings that nothing hidden has. Tools differ on all else.
func mayMatch(filter string, hidden policy.Rule, dir string) bool {
	star := strings.LastIndexByte(filter, '*')
	if hidden.IsDir || strings.ContainsAny(filter[:max(star, 0)], "!{,\\ \t\n") || star < 0 && (!isPlainName(filter) || strings.Trim(filter, ".") == "") {
		return true
	}
	endings := []string{filter[star+1:]}
	if stem, choices, ok := strings.Cut(endings[0], "{"); ok && strings.HasSuffix(choices, "}") {
		endings = strings.Split(stem+strings.ReplaceAll(strings.TrimSuffix(choices, "}"), ",", ","+stem), ",")
	}
	path := strings.ToLower(strings.TrimPrefix(hidden.Path, dir)) + "/"
	return slices.ContainsFunc(endings, func(ending string) bool {
		return !isPlainName(ending) || strings.Contains(path, strings.ToLower(ending)+"/")
	})
}

func isPlainName(name string) bool { return name != "" && isID("x"+name) }

// excluding returns a glob with which ripgrep leaves out whatever is named like one of paths, or "".
func excluding(paths []string) string {
	var names []string
	for _, path := range paths {
		if names = append(names, filepath.Base(path)); !isPlainName(filepath.Base(path)) {
			return ""
		}
	}
	return "!{" + strings.Join(names, ",") + "}"
}
