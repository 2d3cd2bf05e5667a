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

// Keys returns the one in file or, without a file, ssh-agent's. The agent also signs for a file that is public, or that it has unlocked.
func Keys(file string, passphrase func() ([]byte, error)) ([]ssh.Signer, error) {
	if file == "" {
		held, err := agentsKeys()
		if err != nil {
			return nil, &policy.Error{Cause: "there is no key to sign with: " + err.Error(), Hint: "add one with ssh-add, or name one with --key FILE; ssh-keygen -t ed25519 makes one"}
		}
		return held, nil
	}
	text, err := hostfs.Read(file, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key: %w", err)
	}
	key, err := ssh.ParsePrivateKey([]byte(text))
	if err != nil {
		beside, _ := hostfs.Read(file+".pub", maxFileSize) // a hardware key's file is only a handle
		if held := heldByAgent(text + "\n" + beside); held != nil {
			return []ssh.Signer{held}, nil
		}
	}
	if _, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); isLocked {
		var typed []byte
		if typed, err = passphrase(); err == nil {
			key, err = ssh.ParsePrivateKeyWithPassphrase([]byte(text), typed)
		}
	}
	if err != nil {
		return nil, &policy.Error{Cause: fmt.Sprintf("cannot sign with %s: %v", file, err), Hint: "name a private key, or add it to ssh-agent with ssh-add"}
	}
	return []ssh.Signer{key}, nil
}

// agentsKeys leaves the connection open, as they sign through it.
func agentsKeys() ([]ssh.Signer, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, errors.New("SSH_AUTH_SOCK names no ssh-agent")
	}
	conn, err := net.Dial("unix", socket) //nolint:gosec // the user's own
	if err != nil {
		return nil, err
	}
	held, err := agent.NewClient(conn).Signers()
	if err == nil && len(held) == 0 {
		err = errors.New("ssh-agent holds none")
	}
	return held, err
}

func heldByAgent(public string) ssh.Signer {
	wanted, _, _, _, err := ssh.ParseAuthorizedKey([]byte(public))
	if err != nil {
		return nil
	}
	held, _ := agentsKeys() // then it has none
	for _, key := range held {
		if bytes.Equal(key.PublicKey().Marshal(), wanted.Marshal()) {
			return key
		}
	}
	return nil
}
