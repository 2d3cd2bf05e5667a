package receipt

import (
	"os"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/front/agent/codexconfig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReceiptIsReadBackAndRemoved(t *testing.T) {
	dir := hostfs.RealPath(t.TempDir())
	settings := dir + "/new/settings.json"
	path := Path(dir+"/state", "codex", settings)
	written, err := Read(path)
	must(t, err)
	written.FormerSandbox = &codexconfig.Setting{Key: "sandbox_mode"}
	written.RecordMissing(settings)
	must(t, written.Save())

	read, err := Read(path)
	must(t, err)
	if read.FormerSandbox == nil || read.AutoApprove || !read.HasMade(settings) || read.HasMade(dir) {
		t.Errorf("the receipt is %+v", read)
	}
	must(t, os.Mkdir(dir+"/new", 0o700))
	must(t, read.Remove())
	if hostfs.Exists(path) || hostfs.Exists(dir+"/new") {
		t.Error("the receipt or an empty directory is left")
	}
}

func TestADamagedReceiptIsRefused(t *testing.T) {
	path := t.TempDir() + "/receipt"
	for _, text := range []string{"{", `{"version":2,"auto_approve":true}`, `{"version":1,"displaced":null}`} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if _, err := Read(path); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
