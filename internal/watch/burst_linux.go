package watch

import (
	"path/filepath"

	"cordon/internal/ledger"
)

// A burst is a row of calls that each make a new file in one writable folder, as
// when an archive is unpacked. After the first, the names are not looked up. Any
// other call ends it, since that may have moved the folder.
type burst struct {
	thread int
	dir    int32
	// The folder as the calls spell it, made absolute, and without symlinks.
	spelled, absolute, real string
}

// create takes the making of a file that must be new.
func (p *process) create(dir int32, path string) {
	spelled, name := filepath.Split(path)
	plain := name != "." && name != ".." && p.guard.Overlooks(p.before.real, name)
	// Once files are only counted, the same spelling is taken for the same folder.
	if b := p.before; plain && spelled != "" && spelled == b.spelled && dir == b.dir && p.Thread == b.thread && p.ledger.OnlyCountsWrites() {
		p.burst = b
		p.ledger.Wrote(b.real + "/" + name)
		return
	}
	path, ok := p.absolute(dir, path)
	if !ok {
		return
	}
	b := burst{p.Thread, dir, spelled, path[:len(path)-len(name)], p.before.real}
	if plain && b.absolute == p.before.absolute {
		p.burst = b
		p.ledger.Wrote(b.real + "/" + name)
		return
	}
	at := p.find(path, false)
	if !at.Exists && !p.obey(p.guard.Change(ledger.Create, at), ledger.Create) {
		return
	}
	p.ledger.Changed(p, ledger.Make, at)
	if b.real = filepath.Dir(at.Path); plain && !at.Exists && p.ledger.AllowsAllIn(b.real) {
		p.burst = b
	}
}
