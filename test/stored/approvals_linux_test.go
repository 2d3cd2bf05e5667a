package stored

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"cordon/test/rootfs"
)

// These are the ids of the archive's two requests.
const waitingID, signedID = "2291e75d5faa55c2", "15b5a17ca362015b"

const approvalsDir = ".local/state/cordon/approvals/"

// withApprovals restores the archive, and lists a new key beside the one that signed there.
func withApprovals(t *testing.T) *fixture {
	t.Helper()
	f := restored(t, "approvals")
	f.w.Need("ssh-keygen")
	f.Bare(`ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "new $(cat ~/key.pub)" >> ~/.config/cordon/allowed_signers`).
		Works()
	return f
}

func TestAWaitingRequestCanStillBeApproved(t *testing.T) {
	f := withApprovals(t)
	f.Cordon("approve").Works().Says(waitingID).Says("touch /home/user/outside/waiting")
	f.Cordon("approve", waitingID, "--yes", "--key", rootfs.Home+"/key").Exits(0).Says("fs.write = /home/user/outside")
	f.Bare("test -f ~/" + approvalsDir + waitingID + ".signed").Works()
}

// renewApproval makes the stored approval valid again, and returns its new statement. An approval lasts a day at most,
// and its request hashes the built-in policy, which any release may change. So this replaces the time and the hash,
// and has ssh-keygen sign the result. All else is as it was stored.
func (f *fixture) renewApproval(command []string) string {
	f.w.T.Helper()
	path := f.inHome(approvalsDir + signedID + ".signed")
	text := f.w.Read(path)
	f.w.Check(os.Remove(path))
	var stored struct{ Statement, Signature string }
	f.w.Check(json.Unmarshal([]byte(text), &stored))

	refusal := f.Cordon(command...).Exits(126).Stderr
	id := regexp.MustCompile(`cordon approve (\w+)`).FindStringSubmatch(refusal)[1]
	request := f.w.Read(f.inHome(approvalsDir + id + ".waiting"))
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	statement := regexp.MustCompile(`sha256:\w+\nexpires \S+`).
		ReplaceAllString(stored.Statement, "sha256:"+sha256Hex(request)+"\nexpires "+expiry)
	f.w.Write(f.inHome("statement"), statement)
	signature := f.Bare("ssh-keygen -q -Y sign -n cordon-approval -f ~/key < ~/statement").Works().Stdout

	// For these texts, Go's quoting is the same as JSON's.
	text = strings.NewReplacer(
		fmt.Sprintf("%q", stored.Statement), fmt.Sprintf("%q", statement),
		fmt.Sprintf("%q", stored.Signature), fmt.Sprintf("%q", signature),
	).Replace(text)
	f.w.Write(f.inHome(approvalsDir+id+".signed"), text)
	return statement
}

var signedCommand = []string{"touch", rootfs.Home + "/outside/signed"}

func TestASignedApprovalStillRunsOnce(t *testing.T) {
	f := withApprovals(t)
	f.renewApproval(signedCommand)
	f.Cordon(signedCommand...).Works()
	f.Bare("ls ~/outside").Prints("signed\nspent\n")
	f.Cordon(signedCommand...).Exits(126)
}

func TestASpentApprovalStaysSpent(t *testing.T) {
	f := withApprovals(t)
	// The log has the statement that was spent, and the stored mark is named after its hash.
	var spent string
	for line := range strings.Lines(f.Cordon("log", "--json").Works().Stdout) {
		var run struct{ Approval struct{ Statement string } }
		f.w.Check(json.Unmarshal([]byte(line), &run))
		spent += run.Approval.Statement
	}
	markOf := func(statement string) string { return "~/" + approvalsDir + sha256Hex(statement) + ".spent" }

	statement := f.renewApproval(signedCommand)
	f.Bare("mv " + markOf(spent) + " " + markOf(statement)).Works()
	f.Cordon(signedCommand...).Exits(126).Says("has been used")
}
