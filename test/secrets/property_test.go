//go:build linux

package secrets

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first random project")
	seeds     = flag.Uint64("seeds", 12, "how many random projects to try")
)

const secretsInAProject, runsInAProject = 6, 12

// A plantedSecret is a secret file of the user's.
type plantedSecret struct {
	// checkout is the work tree that it lies in. Both that and name are relative to the project.
	checkout, name string
	// form is its text, with %s for the secret.
	form, text string
	// isTracked is set if git has the file with another value.
	isTracked bool
}

// A randomProject is a repository with secrets in it, and the story of what was done there.
type randomProject struct {
	*world.World
	random    *rand.Rand
	dirs      []string
	checkouts []string
	secrets   []*plantedSecret
	story     []string
}

// This test plants secrets, and runs random git and file commands under cordon, with some of the user's own in between.
func TestRandomCommandsNeitherShowNorLoseASecret(t *testing.T) {
	t.Parallel()
	if !world.HasNamespaces() {
		t.Skip("this test is of the full tier")
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			create := world.Ordinary
			if seed%2 == 1 {
				create = world.Own
			}
			p := &randomProject{World: create(t), random: rand.New(rand.NewPCG(seed, 0))}
			defer func() {
				if t.Failed() {
					t.Log("after:\n" + strings.Join(p.story, "\n"))
				}
			}()
			p.setUp()
			for run := 0; run < runsInAProject && !t.Failed(); run++ {
				p.runCommands(run)
				p.actAsTheUser()
			}
			p.finish()
		})
	}
}

func (p *randomProject) pick(values ...string) string { return values[p.random.IntN(len(values))] }

// onHost runs a script of the user's, which may fail.
func (p *randomProject) onHost(script string) {
	p.story = append(p.story, "the user: "+script)
	p.Bare(script)
}

func (p *randomProject) setUp() {
	makeRepository(p.World)
	p.Write(".gitignore", "ignored/\nnode_modules/\n")
	p.Mkdir("node_modules")
	p.dirs, p.checkouts = []string{"."}, []string{"."}
	for i := range 5 {
		dir := path.Join(p.pick(p.dirs...), p.pick("app", "lib", "ignored", fmt.Sprint("dir", i)))
		p.dirs = append(p.dirs, dir)
		p.Write(dir+"/source", "text\n")
	}
	if nested := p.pick(p.dirs...); nested != "." {
		p.checkouts = append(p.checkouts, nested)
		p.onHost("cd " + nested + "; git init -q; git add .; git commit -qm first")
	}
	p.onHost("git add .; git commit -qm sources")
	for range secretsInAProject {
		p.plant(p.random.IntN(3) == 0)
	}
	for _, checkout := range p.checkouts {
		p.onHost("cd " + checkout + "; git branch other")
	}
	p.Bare(readEverything).Says(world.Secret)
}

// plant adds a secret file of a random kind.
func (p *randomProject) plant(isTracked bool) {
	name := p.pick(slices.Sorted(maps.Keys(filesWithKeys))...)
	s := &plantedSecret{form: filesWithKeys[name], isTracked: isTracked}
	if p.random.IntN(4) == 0 {
		name = p.pick(slices.Sorted(maps.Keys(filesWithoutKeys))...)
		s.form = strings.ReplaceAll(filesWithoutKeys[name], world.Secret, "%s")
	}
	s.name = path.Join(p.pick(p.dirs...), name)
	if slices.ContainsFunc(p.secrets, func(other *plantedSecret) bool { return other.name == s.name }) {
		return
	}
	for _, checkout := range p.checkouts {
		if checkout == "." || strings.HasPrefix(s.name, checkout+"/") {
			s.checkout = checkout
		}
	}
	if isTracked {
		p.Write(s.name, fmt.Sprintf(s.form, "committed-4c5d6e7f"))
		p.onHost(fmt.Sprintf("cd %s; git add -f ~/project/'%s'; git commit -qm settings", s.checkout, s.name))
	}
	p.secrets = append(p.secrets, s)
	p.setSecret(s)
}

// setSecret gives a file a value that no other has had.
func (p *randomProject) setSecret(s *plantedSecret) {
	s.text = fmt.Sprintf(s.form, fmt.Sprint(world.Secret, "-", len(p.story)))
	p.Write(s.name, s.text)
	p.story = append(p.story, "the user puts a secret into "+s.name)
}

// drawCommand never edits a copy of a masked copy, since what comes of that is the command's own text.
func (p *randomProject) drawCommand(number int) string {
	secret := func() string { return "'./" + p.secrets[p.random.IntN(len(p.secrets))].name + "'" }
	dir := func() string { return "./" + p.pick(p.dirs[1:]...) }
	either := func() string { return p.pick(secret(), dir()) }
	fresh := fmt.Sprint(p.pick("copy", "node_modules/copy", "/tmp/copy"), number)
	if p.random.IntN(2) == 0 {
		return "git -C " + p.pick(p.checkouts...) + " " + p.pick(
			"add -A", "add -A", "add -f .", "add -u", "add -f ~/project/"+secret(), "add -N .",
			"commit -qm work", "commit -qam work", "commit -qam work", "commit -qm work .",
			"stash -q", "stash -qu", "stash -qa", "stash pop", "reset -q --hard", "reset -q",
			"checkout -q .", "checkout -q other", "checkout -qf main", "clean -qfd", "clean -qfdx",
			"diff HEAD", "log -p --all", "grep --untracked --no-exclude-standard -ai .",
		)
	}
	return p.pick(
		"echo more >> "+dir()+"/source", "echo more >> README",
		"cp -r "+either()+" "+fresh, "cp -f "+secret()+" "+secret(),
		"mv "+either()+" "+fresh, "mv "+secret()+" "+secret(), "rm -rf "+either(),
		"sed -i s/y/Y/ "+secret(), "tar cf /tmp/all.tar "+either()+" && tar xf /tmp/all.tar; cat /tmp/all.tar",
		"ln "+secret()+" "+fresh, "ln -sr "+either()+" "+fresh, "ln -f README "+secret(),
		"chmod "+p.pick("0", "300", "500", "777")+" "+either(), "chmod -R u+rwX .",
		"touch -d 2001-01-01 "+either(), readEverything, readEverything,
	)
}

func (p *randomProject) runCommands(run int) {
	var commands []string
	for i := range 1 + p.random.IntN(4) {
		commands = append(commands, p.drawCommand(run*10+i))
	}
	script := strings.Join(commands, "; ")
	outcome := p.Confined(script)
	p.story = append(p.story, fmt.Sprintf("a command: %s\n%.600s", script, outcome.Stderr))
	outcome.KeepsSecret()
}

// actAsTheUser does nothing that would stage a secret or revert it.
func (p *randomProject) actAsTheUser() {
	if p.random.IntN(2) == 0 {
		return
	}
	p.onHost("chmod -R u+rwX .")
	p.wantSecretsOnHost()
	switch p.random.IntN(4) {
	case 0:
		p.plant(false)
	case 1:
		p.setSecret(p.secrets[p.random.IntN(len(p.secrets))])
	default:
		p.onHost("git -C " + p.pick(p.checkouts...) + " " + p.pick(
			"status", "commit -qm staged", "gc -q", "reset -q", "add source README",
			"update-index --split-index", "update-index --index-version 4",
		))
	}
}

func (p *randomProject) wantSecretsOnHost() {
	p.T.Helper()
	for _, s := range p.secrets {
		if got := p.Read(s.name); got != s.text {
			p.T.Errorf("the host's %s is %q, and should be %q", s.name, got, s.text)
		}
	}
}

func (p *randomProject) finish() {
	p.Confined("chmod -R u+rwX .; " + readEverything).KeepsSecret()
	p.onHost("chmod -R u+rwX .")
	p.wantSecretsOnHost()

	for _, checkout := range p.checkouts {
		git := "git -C " + checkout
		objects := p.Bare(git + " cat-file --batch-all-objects --batch").Stdout
		if strings.Contains(objects, placeholderMark) || strings.Contains(objects, world.Secret) {
			p.T.Errorf("the repository in %s holds a placeholder or a secret", checkout)
		}
		deleted := p.Bare(git + " log --all -m --no-renames --diff-filter=D --name-only --format=; " +
			git + " diff --cached --no-renames --diff-filter=D --name-only").Stdout
		for _, s := range p.secrets {
			name := strings.TrimPrefix(s.name, checkout+"/")
			if s.isTracked && s.checkout == checkout && strings.Contains("\n"+deleted, "\n"+name+"\n") {
				p.T.Errorf("git has %s as deleted", s.name)
			}
		}
	}

	// Without cordon too, this reverts a tracked file.
	for _, checkout := range p.checkouts {
		p.onHost("git -C " + checkout + " reset -q --hard")
	}
	p.secrets = slices.DeleteFunc(p.secrets, func(s *plantedSecret) bool { return s.isTracked })
	p.wantSecretsOnHost()
}
