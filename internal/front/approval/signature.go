package approval

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
)

// OpenSSH's format for signatures, which its PROTOCOL.sshsig describes.

// namespace keeps a signature for one purpose from serving another.
const namespace = "cordon-approval"

const magic, hashName, armor = "SSHSIG", "sha512", "SSH SIGNATURE"

type envelope struct {
	Version                   uint32
	Key                       []byte
	Namespace, Reserved, Hash string
	Signature                 []byte
}

// toSign returns what the key itself signs.
func toSign(message string) []byte {
	sum := sha512.Sum512([]byte(message))
	return append([]byte(magic), ssh.Marshal(struct{ Namespace, Reserved, Hash, Sum string }{namespace, "", hashName, string(sum[:])})...)
}

func sign(signer ssh.Signer, message string) (string, error) {
	var signature *ssh.Signature
	var err error
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok && signer.PublicKey().Type() == ssh.KeyAlgoRSA {
		signature, err = chooser.SignWithAlgorithm(rand.Reader, toSign(message), ssh.KeyAlgoRSASHA512)
	} else {
		signature, err = signer.Sign(rand.Reader, toSign(message))
	}
	if err != nil {
		return "", err
	}
	blob := ssh.Marshal(envelope{1, signer.PublicKey().Marshal(), namespace, "", hashName, ssh.Marshal(signature)})
	return string(pem.EncodeToMemory(&pem.Block{Type: armor, Bytes: append([]byte(magic), blob...)})), nil
}

// verify returns the key that has signed.
func verify(armored, message string) (ssh.PublicKey, error) {
	var e envelope
	var signature ssh.Signature
	block, _ := pem.Decode([]byte(armored))
	if block == nil || block.Type != armor || !strings.HasPrefix(string(block.Bytes), magic) ||
		ssh.Unmarshal(block.Bytes[len(magic):], &e) != nil || ssh.Unmarshal(e.Signature, &signature) != nil ||
		e.Version != 1 || e.Namespace != namespace || e.Hash != hashName || signature.Format == ssh.KeyAlgoRSA {
		return nil, errors.New("it is no signature of an approval")
	}
	key, err := ssh.ParsePublicKey(e.Key)
	if err == nil {
		err = key.Verify(toSign(message), &signature)
	}
	return key, err
}
