// Package approval lets the user allow one run of a command that the policy holds back, by signing it with an SSH key.
//
// A run that needs approval stores a [Request] with [Store.Ask], and fails. "cordon approve" shows the request, and
// calls [Store.Sign]. When the same command is run again, [Store.Spend] checks the signature and uses it up.
// Start reading at request.go and store.go. docs/stored-files.md describes the files.
package approval

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/base/store"
)

// A Request is everything that an approval is bound to. The signature covers the SHA-256 of its JSON.
// Its texts are quoted for a shell, which keeps bytes that JSON cannot hold, and makes them safe to print.
type Request struct {
	store.Header
	Command []string `json:"command"`
	Dir     string   `json:"dir"`
	Project string   `json:"project"`
	// Policy is a hash of the policy files: see [policy.Granted].
	Policy string `json:"policy"`
	// Grant has the settings that the approval adds to that policy, each as "KEY = VALUE".
	Grant []string `json:"grant"`
	// Flags has the flags that the caller has given, in the same form.
	Flags []string `json:"flags,omitempty"`
	// Asked is when a run last asked for this approval. [Store.Waiting] sets it.
	Asked time.Time `json:"-"`
}

// RequestFor returns the request to run words. spec is the policy that the command gets once it is approved.
func RequestFor(spec *policy.Spec, words []string) Request {
	request := Request{
		Header:  store.NewHeader(),
		Dir:     shell.Quote(spec.Dir),
		Project: shell.Quote(spec.Session.Project),
		Policy:  spec.Granted.Policy,
		Grant:   quoteValues(spec.Granted.Settings),
		Flags:   quoteValues(spec.Granted.Flags),
	}
	for _, word := range words {
		request.Command = append(request.Command, shell.Quote(word))
	}
	return request
}

// quoteValues quotes the value of each "KEY = VALUE".
func quoteValues(settings []string) (quoted []string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, " = ")
		quoted = append(quoted, key+" = "+shell.Quote(value))
	}
	return quoted
}

// ID returns the start of the request's SHA-256. Equal requests have the same id.
func (r Request) ID() string { return store.Name(string(r.encode())) }

func (r Request) digest() string { return fmt.Sprintf("%x", sha256.Sum256(r.encode())) }

func (r Request) encode() []byte {
	text, _ := json.Marshal(r) // Encoding strings and a number cannot fail.
	return text
}
