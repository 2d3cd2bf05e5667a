package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/loader"
)

// An agent's file tools run outside the walls. So the hook judges each of their paths by the policy of its commands.

// A use is what a tool does with its paths, and a key under [tools].
type use string

const (
	reads    use = "read"
	writes   use = "write"
	patches  use = "patch"
	searches use = "search"
	lists    use = "list"
	// mayWrite is for a tool that cordon does not know.
	mayWrite use = "unknown"
)

func (u use) changesFiles() bool { return u == writes || u == patches || u == mayWrite }

// An objection is why a call is refused, in words for the model.
type objection string

func (o objection) Error() string { return string(o) }

// A fileCall is a call of a file tool.
type fileCall struct {
	*call
	use  use
	view *view
}

func (c *call) judgeFiles(u use) (reason string, err error) {
	f := &fileCall{call: c, use: u}
	if u == patches {
		err = f.judgePatch()
	} else {
		err = f.judgeFields()
	}
	if refused, ok := errors.AsType[objection](err); ok {
		return string(refused), nil
	}
	return "", err
}

func (f *fileCall) judgeFields() error {
	named := false
	for _, field := range f.List("fields.paths") {
		paths, isList, err := f.input.texts(field)
		for i := 0; i < len(paths) && err == nil; i++ {
			named = true
			paths[i], err = f.judgePath(paths[i])
		}
		switch {
		case err != nil:
			return err
		case f.changed && isList:
			f.input[field] = json.RawMessage(jsonfile.Encode(paths))
		case f.changed && len(paths) > 0:
			f.input.set(field, paths[0])
		}
	}
	switch {
	case named:
	case f.use == searches || f.use == lists:
		return f.judgeAsItIs(f.dir)
	case f.use != mayWrite:
		return fmt.Errorf("cannot find a path among the arguments of the tool %s", f.tool)
	}
	return nil
}

// texts returns an argument that is one text or a list of them.
func (in arguments) texts(name string) (texts []string, isList bool, err error) {
	if text, isText := in.text(name); isText {
		return slices.DeleteFunc([]string{text}, func(text string) bool { return text == "" }), false, nil
	}
	if raw, has := in[name]; has && json.Unmarshal(raw, &texts) != nil {
		return nil, false, fmt.Errorf("cannot read the tool's argument %s", name)
	}
	return texts, texts != nil, nil
}

// judgePath returns the path that the tool is to use instead, which mostly is the same.
func (f *fileCall) judgePath(path string) (string, error) {
	if strings.ContainsAny(path, "\x00\r\n") {
		return "", objection(fmt.Sprintf("%q is no path that %s may use", path, f.tool))
	}
	whole := filepath.Clean(hostfs.Absolute(f.dir, path))
	if f.Lists("tools.guessing", f.tool) && !filepath.IsAbs(path) && !hostfs.Exists(whole) {
		return "", objection("there is no " + whole + "; give the file's whole path")
	}
	source, err := f.place(whole)
	if err == nil && source != hostfs.RealPath(whole) {
		path, f.changed = source, true
		f.remark = "cordon: what commands see as " + whole + " is kept at " + source + "; use the former in commands, and the latter to edit it"
	}
	if err == nil {
		err = f.judgeAsItIs(path)
	}
	return path, err
}

// judgeAsItIs refuses a path unless it is allowed however the agent may read it.
func (f *fileCall) judgeAsItIs(path string) error {
	paths, err := readings(path, f.dir, f.home)
	for _, path := range paths {
		source, err := f.place(path)
		if err != nil {
			return err
		}
		if source != hostfs.RealPath(path) {
			return objection("commands see another file at " + path + "; name it plainly, or use the shell")
		}
		if err := f.judgeBeneath(source); err != nil {
			return err
		}
	}
	return err
}

// readings lists the absolute paths that agents may take a text for, as they repair what models write.
func readings(text, dir, home string) (paths []string, err error) {
	const most = 64
	for all, i := []string{text}, 0; i < len(all); i++ {
		text := all[i]
		decoded, _ := url.PathUnescape(text) // what cannot be decoded is not
		others := []string{
			decoded, strings.TrimSpace(text), strings.Trim(text, `"'`), strings.ReplaceAll(text, `\`, "/"), strings.ReplaceAll(text, `\`, ""),
			strings.TrimPrefix(text, "file://"), hostfs.Absolute(dir, text), filepath.Clean(text),
		}
		if rest, ok := strings.CutPrefix(text, "@"); ok {
			others = append(others, rest, strings.TrimLeft(rest, `/\`))
		}
		if text == "~" || strings.HasPrefix(text, "~/") {
			others = append(others, home+text[1:])
		}
		if filepath.IsAbs(text) {
			paths, others = append(paths, text), append(others, hostfs.RealPath(text))
		}
		for _, other := range others {
			if other != "" && !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
		if len(all) > most {
			return nil, objection(fmt.Sprintf("%q can be read in too many ways; write the path plainly", all[0]))
		}
	}
	return paths, nil
}

// place returns where on the host the file is that commands see at path, if the tool may use it.
func (f *fileCall) place(path string) (string, error) {
	if f.view == nil {
		request := f.request(f.conversation, loader.TableCommands, loader.TableFiles)
		if request.Dir = hostfs.RealPath(f.dir); !hostfs.Within(request.Dir, f.Project) || !hostfs.Exists(request.Dir+"/.") {
			request.Dir = f.Project
		}
		spec, err := loader.Load(request)
		if err == nil {
			err = loader.RememberWorkspace(spec)
		}
		if err != nil {
			return "", err
		}
		f.view = &view{spec: policy.NewView(spec), best: f.Tier}
	}
	source, err := f.view.place(path, f.use.changesFiles())
	closed, isClosed := errors.AsType[*closedPath](err)
	if !isClosed {
		return source, err
	}
	kind, spec := event.KindRead, f.view.spec
	if f.use.changesFiles() {
		kind = event.KindWrite
	}
	denial := recorder.New(spec).Refusal(f.tool, kind, closed.path, closed.rule)
	f.answer.Refused = &Refusal{&spec.Spec, denial, f.labels()}
	return "", objection(notes.Notes([]event.Denial{denial}, spec, "")[0])
}

// judgePatch judges each line that could be taken for naming a file.
func (f *fileCall) judgePatch() error {
	named := false
	for _, field := range append(f.List("fields.patches"), "") {
		patch, isText := f.input.text(field)
		lines := strings.Split(patch, "\n")
		for i, line := range lines {
			path := fileInPatch(line)
			if path == "" {
				continue
			}
			instead, err := f.judgePath(path)
			if err != nil {
				return err
			}
			at := strings.LastIndex(line, path)
			named, lines[i] = true, line[:at]+instead+line[at+len(path):]
		}
		if isText {
			f.input.set(field, strings.Join(lines, "\n"))
		}
	}
	if !named {
		return objection("cannot find a file in this patch; write lines such as *** Update File: PATH")
	}
	return nil
}

func fileInPatch(line string) string {
	trim := func(text string) string { return strings.TrimSpace(strings.Trim(strings.TrimSpace(text), "\ufeff")) }
	head, path, _ := strings.Cut(line, ":")
	action, isMarked := strings.CutPrefix(trim(head), "***")
	if action = strings.ToLower(trim(action)); isMarked && (strings.HasSuffix(action, "file") || strings.HasPrefix(action, "move")) {
		return trim(path)
	}
	return ""
}
