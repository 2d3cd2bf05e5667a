package watch

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/protect"
)

// obey carries a verdict out, and reports whether the call goes on to the kernel.
func (p *process) obey(v protect.Verdict, change ledger.Change) bool {
	if v.Denial.Kind != "" {
		p.ledger.Guarded(p, v.Denial)
	} else if v.Denial.Target != "" {
		p.ledger.Changed(p, change, p.view.find(v.Denial.Target, false))
	}
	if v.Done || v.Errno != 0 {
		p.Skip(v.Errno)
		return false
	}
	return true
}

func (p *process) change(change ledger.Change, at ledger.Place) {
	if p.obey(p.guard.Change(change, at), change) {
		p.ledger.Changed(p, change, at)
	}
}

func (p *process) setTimes() {
	switch at, ok := p.place(at0, unlessFlagIn(3)(&p.Args)); {
	case !ok:
	case p.ledger.Needless(p, at):
		p.Skip(0)
	default:
		p.change(ledger.Adjust, at)
	}
}

func (p *process) rename(from, to ledger.Place, swaps bool) {
	if v := p.guard.Rename(from, to, swaps); p.obey(v, ledger.Replace) {
		p.ledger.Renamed(p, from, to)
	} else if v.Done {
		p.ledger.Moved(from, to)
	}
}

// find is the view's, and also follows the links in /proc by which a process names its own files.
func (p *process) find(path string, follow bool) ledger.Place {
	const maxLinks = 8
	if p.mediator != nil {
		return p.findOnHost(path, follow)
	}
	at := p.view.find(path, follow)
	for links := 0; strings.HasPrefix(at.Path, "/proc/"); links++ {
		parts := append(strings.SplitN(at.Path[len("/proc/"):], "/", 3), "", "")
		owner, link, rest := parts[0], parts[1], parts[2]
		fd, start := int64(unix.AT_FDCWD), "/"
		if link == "fd" {
			var number string
			number, rest, _ = strings.Cut(rest, "/")
			fd, _ = strconv.ParseInt(number, 10, 32)
		}
		// The standard streams are the command's to use, whatever they are.
		if link != "cwd" && link != "root" && link != "fd" && link != "task" || rest == "" && (!follow || fd <= 2) {
			break
		}
		if owner != "self" && owner != "thread-self" || link == "task" || links == maxLinks {
			if link == "cwd" || link == "root" || strings.Contains(rest, "/") || link == "fd" && rest != "" {
				p.view.steps = maxSteps + 1
			}
			break
		}
		if link != "root" {
			start = p.folder(int32(fd))
		}
		if start == "" { // a pipe or the like
			break
		}
		at = p.view.find(strings.TrimSuffix(start+"/"+rest, "/"), follow)
	}
	return at
}
