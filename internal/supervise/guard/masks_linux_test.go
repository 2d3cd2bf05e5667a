package guard

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitindex"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

const maskedSettings = "API_KEY=" + mask.Marker + "\n"

func (p *project) withMaskedFile() *project {
	p.write(".env", "API_KEY=dummy-4c5d6e7f\n")
	masking := &policy.Masking{Format: mask.Dotenv, Keys: []string{"API_KEY"}, RecordsReads: true}
	p.spec.Rules = append(p.spec.Rules,
		policy.Rule{Path: p.path(".env"), Access: policy.Replaced, Content: maskedSettings, Masking: masking})
	p.spec.Watch = policy.WatchFull
	return p
}

func TestAMaskedCopyIsNeitherChangedNorStored(t *testing.T) {
	p := newProject(t).withMaskedFile().start()
	p.refuses(p.guard.Change(event.Create, p.at(".env")), unix.EROFS, "", ".env")
	p.refuses(p.guard.Chmod(p.at(".env"), 0o644), unix.EROFS, "", ".env")
	p.refuses(p.guard.SetAttribute(p.at(".env")), unix.EROFS, "", ".env")

	name := gitindex.ObjectNames(maskedSettings)[0]
	dir := ".git/objects/" + name[:2] + "/"
	p.refuses(p.guard.Change(event.Make, p.at(dir+name[2:])), unix.EPERM, event.ReasonMaskObject, ".env")
	p.allows(p.guard.Change(event.Make, p.at(dir+strings.Repeat("0", 38))))
}

func TestWithoutAListenerMaskedCopiesAreMountedReadOnly(t *testing.T) {
	for _, failure := range []error{nil, unix.ENOSPC} {
		var mounted []policy.Rule
		p := newProject(t).withMaskedFile().startWithMounts("/", func(rule policy.Rule, _ int) error {
			mounted = append(mounted, rule)
			return failure
		})
		if err := p.guard.Begin(false); !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
		if len(mounted) != 1 || mounted[0].Masking.RecordsReads || mounted[0].Content != maskedSettings {
			t.Errorf("mounted %+v", mounted)
		}
	}
}
