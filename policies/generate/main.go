// Generate turns the TOML files of package policies into generated.go. "go generate ./policies" runs it.
//
// It decodes each file into the package's own struct types (decode.go), and prints the values as Go (print.go).
package main

import (
	"io/fs"
	"log"
	"os"
	"path"
	"slices"
	"strings"

	"cordon/policies"
)

const outputFile = "generated.go"

// baseFiles lie beneath every policy. Their order is the order of the entries in each list.
var baseFiles = []string{
	"data/system.toml", "data/secrets.toml", "data/toolchains.toml", "data/caches.toml", "data/git.toml",
	"data/survey.toml",
	"default.toml",
}

// namedPolicies are in the order in which messages list them.
var namedPolicies = []string{"readonly", "build", "strict"}

const commonAgentFile = "agents/common.toml"

// A variable is one declaration of generated.go.
type variable struct {
	name, comment string
	// value points to one of the types of package policies.
	value any
	// files are decoded into value, one on top of the other.
	files []string
}

func main() {
	log.SetFlags(0)
	source, err := generate(os.DirFS("."))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(outputFile, source, 0o644); err != nil { //nolint:gosec // it is a source file
		log.Fatal(err)
	}
}

// generate returns the content of generated.go for the TOML files in dir.
func generate(dir fs.FS) ([]byte, error) {
	macOSFiles := slices.Concat([]string{"data/macos.toml"}, baseFiles)
	variables := []variable{
		{"Base", "holds the rules beneath every policy on Linux", new(policies.Rules), baseFiles},
		{"MacOSBase", "is [Base] with data/macos.toml", new(policies.Rules), macOSFiles},
		fromDataFile("Network", new(policies.NetworkData)),
		fromDataFile("GitKeys", new(policies.GitKeysData)),
		fromDataFile("HookTools", new(policies.HookToolsData)),
		fromDataFile("Reduced", new(policies.ReducedData)),
		fromDataFile("Signals", new(policies.SignalsData)),
		fromDataFile("Notes", new(policies.NotesData)),
		fromDataFile("Projects", new(policies.ProjectsData)),
		fromDataFile("SecretFiles", new(policies.SecretFilesData)),
	}
	for _, v := range variables {
		if err := decodeFiles(dir, v.value, v.files...); err != nil {
			return nil, err
		}
	}
	named, err := decodeNamedPolicies(dir)
	if err != nil {
		return nil, err
	}
	agents, err := decodeAgents(dir)
	if err != nil {
		return nil, err
	}
	return printVariables(append(variables,
		variable{name: "Named", comment: "holds the built-in policies other than the default", value: &named},
		variable{name: "Agents", comment: "holds the coding agents that cordon knows", value: &agents},
	))
}

func fromDataFile(name string, value any) variable {
	file := "data/" + strings.ToLower(name) + ".toml"
	return variable{name, "holds " + file, value, []string{file}}
}

func decodeNamedPolicies(dir fs.FS) ([]policies.Policy, error) {
	var named []policies.Policy
	for _, name := range namedPolicies {
		p := policies.Policy{Name: name}
		if err := decodeFiles(dir, &p.Settings, name+".toml"); err != nil {
			return nil, err
		}
		named = append(named, p)
	}
	return named, nil
}

func decodeAgents(dir fs.FS) (policies.AgentList, error) {
	files, err := fs.Glob(dir, "agents/*.toml")
	if err != nil {
		return nil, err
	}
	var agents policies.AgentList
	for _, file := range files {
		if file == commonAgentFile {
			continue
		}
		agent := policies.Agent{Name: strings.TrimSuffix(path.Base(file), ".toml")}
		if err := decodeFiles(dir, &agent, commonAgentFile, file); err != nil {
			return nil, err
		}
		agents = append(agents, agent)
	}
	return agents, nil
}
