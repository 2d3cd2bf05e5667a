package loader

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
)

// The keys of a policy.
const (
	keyExtends    = "extends"
	keyTier       = "tier"
	keyRead       = "fs.read"
	keyWrite      = "fs.write"
	keyHide       = "fs.hide"
	keyProtect    = "fs.protect"
	keyCache      = "fs.cache"
	keySockets    = "fs.sockets"
	keyDevices    = "fs.devices"
	keyPass       = "env.pass"
	keySet        = "env.set"
	keyAllow      = "net.allow"
	keyDeny       = "net.deny"
	keyHostPorts  = "net.host_ports"
	keyPublish    = "net.publish"
	keyCredential = "credential"
	keyTimeout    = "limits.timeout"
	keyWatch      = "record.watch"
	keyLog        = "record.log"
	keySession    = "session.name"
	keyEphemeral  = "session.ephemeral"

	keyPerConversation = "session.per_conversation"
	keyReview          = "session.review"
	keyAllowCommands   = "commands.allow"
	keyDenyCommands    = "commands.deny"
	keyApproval        = "approval"
)

// Keys that only the built-in files may use. policies/data says what they mean.
const (
	keyPrivate          = "fs.private"
	keyTemporary        = "fs.temporary"
	keyMemory           = "fs.memory"
	keyScratch          = "fs.scratch"
	keyScratchTemporary = "fs.scratch_temporary"
	keyState            = "fs.state"
	keyDownloads        = "cache.downloads"
	keyWritten          = "cache.written"
	keyRootOnly         = "fs.root_only"
	keyDotenv           = "fs.dotenv"
	keyTemplates        = "fs.dotenv_templates"
	keyNever            = "workspace.never"
	keyMarkedOnly       = "workspace.marked_only"
	keyMarkers          = "toolchain.markers"
	keySettings         = "toolchain.settings"
	keyCacheOptions     = "cache.options"
	keyStored           = "cache.stored"
	keyTold             = "cache.told"
	keyOffline          = "offline.set"
	keySSHIncludes      = "ssh.includes"
	keyAgentSettings    = "agents.protect"
	keyGitProtect       = "git.protect"
	keyGitConfig        = "git.config"
	keyGitSections      = "git.sections"
	keyGitPaths         = "git.paths"
	keyEmptyWorkspace   = "strict.empty_workspace"
	keyNoPtrace         = "strict.no_ptrace"
	keyTripwires        = "strict.tripwires"
)

var (
	tables   = []string{"fs", "env", "net", "limits", "record", "session", "commands"}
	userKeys = []string{
		keyExtends, keyTier, keyRead, keyWrite, keyHide, keyProtect, keyCache, keySockets, keyDevices, keyPass, keySet,
		keyAllow, keyDeny, keyHostPorts, keyPublish, keyCredential, keyTimeout,
		"limits.memory", "limits.pids", "limits.cpus", "limits.cpu_time", "limits.disk", "limits.open_files", "limits.output",
		keyWatch, keyLog, keySession, keyEphemeral, keyPerConversation, keyReview, keyAllowCommands, keyDenyCommands, keyApproval,
	}
	sessionKeys = []string{keySession, keyEphemeral, keyPerConversation, keyReview}
)

func unknownKey(origin policy.Origin, key []string, isTable bool) error {
	name := strings.Join(key, ".")
	cause := fmt.Sprintf("unknown key %q", name)
	if list := hint.Nearest(key[0], []string{keyCredential, keyApproval}); list != "" {
		return policy.Mistake(origin, cause, "did you mean [["+list+"]]?")
	}
	if table := hint.Nearest(key[0], tables); table != "" && table != key[0] && isTable {
		return policy.Mistake(origin, cause, fmt.Sprintf("did you mean [%s]?", table))
	}
	// Compare last parts: a key is as often in the wrong table as misspelt.
	var words []string
	for _, known := range userKeys {
		words = append(words, known[strings.IndexByte(known, '.')+1:])
	}
	if word := hint.Nearest(key[len(key)-1], words); word != "" {
		table, _, inTable := strings.Cut(userKeys[slices.Index(words, word)], ".")
		switch {
		case slices.Contains(userKeys, key[0]+"."+word) && len(key) == 2:
		case !inTable && len(key) > 1:
			return policy.Mistake(origin, cause, fmt.Sprintf("did you mean %q, above the first [table]?", word))
		case inTable && (len(key) != 2 || key[0] != table):
			return policy.Mistake(origin, cause, fmt.Sprintf("did you mean %q, under [%s]?", word, table))
		}
		return policy.Mistake(origin, cause, hint.DidYouMean(word))
	}
	return policy.Mistake(origin, cause, "the keys are "+strings.Join(userKeys, ", "))
}
