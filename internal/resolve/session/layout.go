package session

import (
	"path/filepath"

	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// These are names in a session's directory.
const (
	homeDir    = "home"
	layersDir  = "layers"
	bootPrefix = "boot-"
)

func sessionsDir(stateDir string) string { return stateDir + "/sessions" }

func sessionDir(stateDir, id string) string { return sessionsDir(stateDir) + "/" + id }

// sessionFile returns the file in a session's directory that names the session and its project, and bears its locks.
func sessionFile(dir string) string { return dir + "/session" }

// ID returns the id of a project's session. It depends on the birth time of the project's directory,
// so a new directory at the path of an old one is another project.
func ID(project, name string) string {
	id, _ := IDBeforeMove(project, project, name)
	return id
}

// IDBeforeMove returns the id that a session had while the directory that is now at newPath was at oldPath.
// If knowsBirth is false, the file system keeps no birth time, and any other directory gives the same id.
func IDBeforeMove(oldPath, newPath, name string) (id string, knowsBirth bool) {
	birth := birthTime(newPath)
	return store.Name(oldPath + "\x00" + name + "\x00" + birth), birth != ""
}

// A Layout says where a session keeps its files. Its methods create nothing.
type Layout struct {
	dir string
	// bootDir holds what ends with this boot of the machine.
	bootDir string
	spec    *policy.Spec
}

// LayoutOf returns the layout of the session that spec names.
func LayoutOf(spec *policy.Spec) (Layout, error) {
	boot, err := bootID()
	dir := sessionDir(spec.StateDir, ID(spec.Session.Project, spec.Session.Name))
	return Layout{dir: dir, bootDir: dir + "/" + bootPrefix + boot, spec: spec}, err
}

// Folder returns the directory that holds all of the session.
func (l Layout) Folder() string { return l.dir }

// FolderFor returns the host's directory that is mounted as the private directory of rule.
// It returns "" if that private directory ends with the run, and so is not stored.
func (l Layout) FolderFor(rule policy.Rule) string {
	const longestBase = 64
	base := filepath.Base(rule.Path)
	name := base[:min(len(base), longestBase)] + "-" + store.Name(rule.Path)
	switch {
	case rule.Lifetime == policy.ForRun:
		return ""
	case rule.Lifetime == policy.UntilReboot:
		return l.bootDir + "/" + name
	case rule.Path == l.spec.Home:
		return l.dir + "/" + homeDir
	}
	return l.dir + "/folders/" + name
}

// LayerFor returns the directory of the overlay over the host's directory lower. It holds upper, work and mount.
func (l Layout) LayerFor(lower string) string {
	return l.dir + "/" + layersDir + "/" + store.Name(lower)
}

// AddedTo returns that overlay's upper directory, which has the files that commands have written over lower.
func (l Layout) AddedTo(lower string) string { return l.LayerFor(lower) + "/upper" }

// RelocatedDirs returns where a tier without mounts keeps the private directories.
// [Session.MakeRelocatedDirs] creates them.
func (l Layout) RelocatedDirs() *policy.Relocation {
	tmp := l.bootDir + "/moved-tmp"
	return &policy.Relocation{
		Mirror:        l.dir + "/folders/moved",
		Temporary:     tmp,
		TemporaryName: tmp,
		Memory:        l.bootDir + "/moved-shm",
	}
}

// Servers returns the directory in which runs without a network namespace list their listening sockets.
// The session's runs with equal network rules share it, and may connect to the sockets that it lists.
func (l Layout) Servers() string { return l.bootDir + "/servers-" + l.spec.LoopbackKey() }

// loopbackFile returns the lock file of the runs with this run's network rules, or "" if there are no such rules.
func (l Layout) loopbackFile() string {
	if key := l.spec.LoopbackKey(); key != "" {
		return l.bootDir + "/loopback-" + key
	}
	return ""
}
