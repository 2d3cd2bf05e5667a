package approval

import (
	"bytes"
	"crypto/rand"
	"crypto/sha512"
	"encoding/pem"
	"errors"

	"golang.org/x/crypto/ssh"
)

// Signatures have the format that OpenSSH describes in PROTOCOL.sshsig, so "ssh-keygen -Y verify" can check them.
const (
	// namespace keeps a signature that was made for another purpose, such as a git commit, from serving as an approval.
	namespace = "cordon-approval"

	sshsigMagic   = "SSHSIG"
	sshsigVersion = 1
	hashName      = "sha512"
	pemType       = "SSH SIGNATURE"
)

var errNotSignature = errors.New("it is no signature of an approval")

// An envelope is what follows sshsigMagic in a signature.
type envelope struct {
	Version                   uint32
	Key                       []byte
	Namespace, Reserved, Hash string
	Signature                 []byte
}

// signedData returns the bytes that the key signs for a message: the namespace, and the message's hash.
func signedData(message string) []byte {
	sum := sha512.Sum512([]byte(message))
	data := struct{ Namespace, Reserved, Hash, Sum string }{Namespace: namespace, Hash: hashName, Sum: string(sum[:])}
	return append([]byte(sshsigMagic), ssh.Marshal(data)...)
}

// sign returns a signature of message, in PEM.
func sign(signer ssh.Signer, message string) (string, error) {
	var signature *ssh.Signature
	var err error
	if chooser, canChoose := signer.(ssh.AlgorithmSigner); canChoose && signer.PublicKey().Type() == ssh.KeyAlgoRSA {
		// By default an RSA key signs with SHA-1, which the format forbids.
		signature, err = chooser.SignWithAlgorithm(rand.Reader, signedData(message), ssh.KeyAlgoRSASHA512)
	} else {
		signature, err = signer.Sign(rand.Reader, signedData(message))
	}
	if err != nil {
		return "", err
	}
	content := ssh.Marshal(envelope{
		Version:   sshsigVersion,
		Key:       signer.PublicKey().Marshal(),
		Namespace: namespace,
		Hash:      hashName,
		Signature: ssh.Marshal(signature),
	})
	block := pem.Block{Type: pemType, Bytes: append([]byte(sshsigMagic), content...)}
	return string(pem.EncodeToMemory(&block)), nil
}

// verify checks a signature of message, and returns the key that has made it. It does not say who owns that key.
func verify(signaturePEM, message string) (ssh.PublicKey, error) {
	e, err := parseEnvelope(signaturePEM)
	if err != nil {
		return nil, err
	}
	var signature ssh.Signature
	// As the format of a signature, "ssh-rsa" means RSA with SHA-1.
	if ssh.Unmarshal(e.Signature, &signature) != nil || signature.Format == ssh.KeyAlgoRSA {
		return nil, errNotSignature
	}
	key, err := ssh.ParsePublicKey(e.Key)
	if err != nil {
		return nil, err
	}
	if err := key.Verify(signedData(message), &signature); err != nil {
		return nil, err
	}
	return key, nil
}

func parseEnvelope(signaturePEM string) (envelope, error) {
	block, _ := pem.Decode([]byte(signaturePEM))
	if block == nil || block.Type != pemType {
		return envelope{}, errNotSignature
	}
	var e envelope
	content, hasMagic := bytes.CutPrefix(block.Bytes, []byte(sshsigMagic))
	if !hasMagic || ssh.Unmarshal(content, &e) != nil {
		return envelope{}, errNotSignature
	}
	if e.Version != sshsigVersion || e.Namespace != namespace || e.Hash != hashName {
		return envelope{}, errNotSignature
	}
	return e, nil
}
