package emulate

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/sockaddr"
	"cordon/internal/supervise/notify"
)

// connectAbstract connects a Unix socket to an abstract name, if this run has bound that.
func (r request) connectAbstract(s *heldSocket, name string) {
	listens := r.servers.atAbstract(abstractName{name: name, kind: s.kind})
	r.run.Sink.DialledAbstract(r.call, sockaddr.ShowAbstract(name), listens.byAnyone && !listens.bySession)
	if !listens.bySession {
		r.call.Skip(unix.ECONNREFUSED)
		return
	}
	r.dial(s, &unix.SockaddrUnix{Name: name}, nil)
}

// connectPath connects a Unix socket to a file, if the policy grants that or a server of the session's has made it.
func (r request) connectPath(s *heldSocket, path string) {
	file, err := r.openSocketFile(path)
	if err != nil {
		r.finish(err)
		return
	}
	at := event.Place{Path: file.Path, Exists: true}
	access := r.run.View.Decide(file.Path).Access
	if access == policy.Socket || r.servers.hasFile(file) {
		r.run.Sink.DialledPath(r.call, at, false)
		r.dial(s, &unix.SockaddrUnix{Name: file.Link()}, file.Close)
		return
	}
	file.Close()
	if access == policy.Private {
		r.call.Skip(unix.ECONNREFUSED) // The run in which its server listened has ended.
		return
	}
	r.run.Sink.DialledPath(r.call, at, true)
	r.call.Skip(unix.EACCES)
}

func (r request) openSocketFile(path string) (notify.File, error) {
	return openWithoutCapabilities(func() (notify.File, error) {
		return r.call.Open(notify.Lookup{Dir: unix.AT_FDCWD, Path: path, Follow: true})
	})
}

// reportUnixConnection tells the sink of a connection that Landlock is going to judge. It decides nothing.
func (r request) reportUnixConnection(address sockaddr.Address) {
	if name := address.Abstract; name != "" {
		hostOnly := r.servers.atAbstract(abstractName{name: name}).byAnyone && !r.servers.bound[name]
		r.run.Sink.DialledAbstract(r.call, sockaddr.ShowAbstract(name), hostOnly)
		return
	}
	file, err := r.openSocketFile(address.Path)
	if err != nil {
		return
	}
	defer file.Close()
	access := r.run.View.Decide(file.Path).Access
	isGranted := access == policy.Socket || access == policy.Private
	isOwn := r.servers.bound[file.Path] || r.servers.hasFile(file)
	r.run.Sink.DialledPath(r.call, event.Place{Path: file.Path, Exists: true}, !isGranted && !isOwn)
}
