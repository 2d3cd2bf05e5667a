package written

import (
	"slices"
	"testing"

	"cordon/internal/base/mask"
)

func TestStoreChangeRecordsOnlyTheWritersValues(t *testing.T) {
	const users, own = "A_KEY=users-1a2b3c4d\n", "B_KEY=own-5e6f7a8b\n"
	for name, c := range map[string]struct{ before, after, given, want string }{
		"a new file":                {"", own, own, own},
		"beside the user's value":   {users, users + own, users + own, own},
		"the user's value extended": {users, "C_KEY=xusers-1a2b3c4d\n", "C_KEY=xusers-1a2b3c4d\n", ""},
		"a part of the user's":      {users, "A_KEY=1a2b3c4d\n", "A_KEY=", ""},
	} {
		stateDir, path := t.TempDir(), "/nonexistent/.env"
		change := Change{Path: path, Format: mask.Dotenv, Before: c.before, After: c.after, Given: c.given}
		if err := StoreChange(stateDir, change); err != nil {
			t.Fatal(err)
		}
		want := mask.Fingerprints(mask.Settings(mask.Dotenv, c.want))
		if got := Find(stateDir, path).Settings; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
