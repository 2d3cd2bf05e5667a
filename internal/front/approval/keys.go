package approval

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Keys returns the keys that the user can sign with: the one in file or, if file is "", all that ssh-agent holds.
// It calls passphrase only for an encrypted key that ssh-agent does not hold.
func Keys(file string, passphrase func() ([]byte, error)) ([]ssh.Signer, error) {
	if file != "" {
		key, err := keyInFile(file, passphrase)
		if err != nil {
			return nil, err
		}
		return []ssh.Signer{key}, nil
	}
	keys, err := sshAgentKeys()
	if err != nil {
		return nil, &policy.Error{
			Cause: "there is no key to sign with: " + err.Error(),
			Hint:  "add one with ssh-add, or name one with --key FILE; ssh-keygen -t ed25519 makes one",
		}
	}
	return keys, nil
}

func keyInFile(file string, passphrase func() ([]byte, error)) (ssh.Signer, error) {
	text, err := hostfs.Read(file, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key: %w", err)
	}
	key, err := ssh.ParsePrivateKey([]byte(text))
	if err == nil {
		return key, nil
	}
	// The file may be a public key, an encrypted key, or only the handle of a hardware key. ssh-agent may be able to
	// sign for any of these. The public key that tells is in the file itself, or in the .pub file beside it.
	public, _ := hostfs.Read(file+".pub", maxFileSize)
	if held := findInSSHAgent(text + "\n" + public); held != nil {
		return held, nil
	}
	if _, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err); isEncrypted {
		key, err = decryptKey(text, passphrase)
	}
	if err != nil {
		return nil, &policy.Error{
			Cause: fmt.Sprintf("cannot sign with %s: %v", file, err),
			Hint:  "name a private key, or add it to ssh-agent with ssh-add",
		}
	}
	return key, nil
}

func decryptKey(text string, passphrase func() ([]byte, error)) (ssh.Signer, error) {
	typed, err := passphrase()
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKeyWithPassphrase([]byte(text), typed)
}

// sshAgentKeys returns the keys that ssh-agent holds. It leaves the connection open, because the keys sign through it.
func sshAgentKeys() ([]ssh.Signer, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, errors.New("SSH_AUTH_SOCK names no ssh-agent")
	}
	conn, err := net.Dial("unix", socket) //nolint:gosec // The address comes from the user's own environment.
	if err != nil {
		return nil, err
	}
	keys, err := agent.NewClient(conn).Signers()
	if err == nil && len(keys) == 0 {
		err = errors.New("ssh-agent holds none")
	}
	return keys, err
}

// findInSSHAgent returns ssh-agent's signer for the first public key in text, or nil.
func findInSSHAgent(text string) ssh.Signer {
	wanted, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return nil
	}
	keys, _ := sshAgentKeys() // Without an ssh-agent the key is not found.
	for _, key := range keys {
		if isSameKey(key.PublicKey(), wanted) {
			return key
		}
	}
	return nil
}

func isSameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
