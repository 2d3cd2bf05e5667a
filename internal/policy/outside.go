package policy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/proc"
)

// An Outside is a command that cordon runs unconfined. So it starts in /, and
// neither its program nor its environment leads to what a confined one can write.
type Outside struct {
	Argv    []string
	program string
	environ []string
}

const maxOutsideOutput = 64 << 10

func (r *resolver) outside(argv []string) (Outside, error) {
	o := Outside{Argv: argv}
	written := slices.Concat(r.projects, []string{r.workspace})
	for _, c := range r.claims {
		if c.Access == Writable {
			written = append(written, c.Path)
		}
	}
	leadsThere := func(text string) bool {
		return slices.ContainsFunc(written, func(dir string) bool { return dir != "" && strings.Contains(text+"/", dir+"/") }) ||
			slices.ContainsFunc(filepath.SplitList(text), func(path string) bool { return filepath.IsAbs(path) && r.commandsCanChange(path) })
	}
	search := slices.DeleteFunc(filepath.SplitList(r.env["PATH"]), func(dir string) bool { return !filepath.IsAbs(dir) || leadsThere(dir) })
	for name, value := range r.env {
		if name == "PATH" {
			value = strings.Join(search, string(filepath.ListSeparator))
		}
		if name == "HOME" || name == "PATH" || name != "PWD" && !leadsThere(value) {
			o.environ = append(o.environ, name+"="+value)
		}
	}

	if name := r.fromHome(argv[0]); filepath.IsAbs(name) {
		o.program = name
	} else if strings.Contains(name, "/") {
		return o, fmt.Errorf("%s lies in the project, where a command can change it", name)
	} else if i := slices.IndexFunc(search, func(dir string) bool { return r.isProgram(inside(dir, name)) }); i >= 0 {
		o.program = inside(search[i], name)
	}
	if o.program == "" || !r.isProgram(o.program) {
		return o, fmt.Errorf("there is no program %s, leaving aside the folders that commands can write", argv[0])
	}
	for _, word := range slices.Concat([]string{o.program}, argv[1:]) {
		if leadsThere(r.fromHome(word)) {
			return o, fmt.Errorf("%s leads to what a confined command can change", word)
		}
	}
	return o, nil
}

func (r *resolver) isProgram(path string) bool {
	return r.locate(path).is(unix.S_IFREG) && unix.Access(path, unix.X_OK) == nil
}

// commandsCanChange reports whether path, or a symlink on the way, lies in a writable folder or in any workspace.
func (r *resolver) commandsCanChange(path string) bool {
	at := r.locate(path)
	exposed := func(path string) bool {
		// Version managers are checkouts, but no workspace.
		tree := r.exposedTree(inside(path, "any"))
		return r.isWritable(path) || r.liesInFormerWorkspace(path) || tree != "" && (tree == r.workspace || !slices.ContainsFunc(r.toolFolders, func(tool string) bool { return Within(tree, tool) }))
	}
	return exposed(at.path) || slices.ContainsFunc(at.links, func(link Link) bool { return exposed(filepath.Dir(link.Path)) })
}

// Output runs the command with no input and no terminal. Its stderr is dropped, as it may hold a secret.
func (o Outside) Output(ctx context.Context) (string, error) {
	cmd := exec.CommandContext(ctx, o.program, o.Argv[1:]...) //nolint:gosec // the user's own, from a trusted policy
	out := &boundedBuffer{}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.SysProcAttr, cmd.WaitDelay = "/", o.environ, out, proc.Detached(), time.Second
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	err := cmd.Run()
	switch {
	case out.overflowed:
		return "", errors.New("it printed more than 64 KiB")
	case ctx.Err() != nil:
		return "", errors.New("it did not end in time")
	case errors.Is(err, exec.ErrWaitDelay): // it has started an agent, which keeps the pipe
		err = nil
	}
	return out.kept.String(), err
}

type boundedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.overflowed = b.kept.Len()+len(data) > maxOutsideOutput; b.overflowed {
		return 0, bytes.ErrTooLarge
	}
	return b.kept.Write(data)
}
