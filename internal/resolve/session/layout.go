package session

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"cordon/internal/base/policy"
)

// The names in the state folder, and in a session's.
const (
	sessionsFolder = "sessions"
	aboutFile      = "session"
	homeFolder     = "home"
	layersFolder   = "layers"
	bootPrefix     = "boot-"
)

// A Layout says where a session keeps its files.
type Layout struct {
	id, dir string
	// boot is the folder for what ends with this boot.
	boot string
	spec *policy.Spec
}

// LayoutOf returns the layout of the session that spec names.
func LayoutOf(spec *policy.Spec) (Layout, error) {
	boot, err := bootID()
	id := ID(spec.Session.Project, spec.Session.Name)
	dir := folderOf(spec.StateDir, id)
	return Layout{id: id, dir: dir, boot: dir + "/" + bootPrefix + boot, spec: spec}, err
}

// ID identifies a project's session. A new folder in the place of an old one is another project.
func ID(project, name string) string {
	id, _ := IDBeforeMove(project, project, name)
	return id
}

// IDBeforeMove returns the ID that a session had while the folder that is now at path was at project.
// Unless the folder's time of birth is known, any other folder gives the same.
func IDBeforeMove(project, path, name string) (id string, knowsBirth bool) {
	birth := birthOf(path)
	return digest(project + "\x00" + name + "\x00" + birth), birth != ""
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func folderOf(stateDir, id string) string { return stateDir + "/" + sessionsFolder + "/" + id }

// Folder holds all of the session.
func (s Layout) Folder() string { return s.dir }

// FolderFor returns where a session keeps a private folder, or "" if that ends with the run.
func (s Layout) FolderFor(rule policy.Rule) string {
	name := filepath.Base(rule.Path)
	name = name[:min(len(name), 64)] + "-" + digest(rule.Path)
	switch {
	case rule.Lifetime == policy.ForRun:
		return ""
	case rule.Lifetime == policy.UntilReboot:
		return s.boot + "/" + name
	case rule.Path == s.spec.Home:
		return s.dir + "/" + homeFolder
	}
	return s.dir + "/folders/" + name
}

// loopbackFile is named after the run's network rules, or is "" if there are none.
func (s Layout) loopbackFile() string {
	if key := s.spec.Network.Key(); key != "" {
		return s.boot + "/loopback-" + key
	}
	return ""
}

// AddedTo returns the folder with the files that were written over lower.
func (s Layout) AddedTo(lower string) string { return s.LayerFor(lower) + "/upper" }

// LayerFor returns the folder that holds what was written over lower.
func (s Layout) LayerFor(lower string) string {
	return s.dir + "/" + layersFolder + "/" + digest(lower)
}
