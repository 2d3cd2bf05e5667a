package egress

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"cordon/internal/base/scrub"
)

var errEncoded = errors.New("in an encoding that cannot be searched for the credential")

// decodeBody removes a reply's content encoding, so that the body can be searched for secrets. It knows only gzip.
func decodeBody(reply *http.Response) error {
	encoding := strings.ToLower(strings.Join(reply.Header["Content-Encoding"], ","))
	if encoding == "" || encoding == "identity" || reply.Body == http.NoBody {
		return nil
	}
	if encoding != "gzip" && encoding != "x-gzip" {
		return errEncoded
	}
	reply.Header.Del("Content-Encoding")
	reply.Header.Del("Content-Length")
	reply.ContentLength = -1
	reply.Body = &lazyGunzip{ReadCloser: reply.Body}
	return nil
}

// A lazyGunzip decompresses a body. gzip.NewReader waits for the first bytes, so it is put off until the first Read.
// Otherwise a slow body would hold up the reply's head.
type lazyGunzip struct {
	io.ReadCloser
	decoder *gzip.Reader
}

func (g *lazyGunzip) Read(buffer []byte) (n int, err error) {
	if g.decoder == nil {
		if g.decoder, err = gzip.NewReader(g.ReadCloser); err != nil {
			return 0, err
		}
	}
	return g.decoder.Read(buffer)
}

// writeHead sends the status line and the headers of a reply, with the secrets scrubbed.
func writeHead(to io.Writer, reply *http.Response, secrets scrub.Set) error {
	// Scrubbing finds a secret only in its own case, and Go changes the case of a header's name. So a header is
	// dropped if its name holds a secret in any case, or if its value still does after scrubbing.
	for name, values := range reply.Header {
		scrubbedValues := secrets.Scrub(strings.Join(values, "\n"))
		if secrets.OccursIn(name) || secrets.OccursIn(scrubbedValues) {
			delete(reply.Header, name)
		}
	}
	var head strings.Builder
	head.WriteString("HTTP/1.1 " + reply.Status + "\r\n")
	_ = reply.Header.Write(&head) // Writing to memory cannot fail.
	_, err := io.WriteString(to, secrets.Scrub(head.String())+"\r\n")
	return err
}

// writeReply sends a reply to req as its body arrives, with the secrets scrubbed. It drops any trailers.
func writeReply(to io.Writer, reply *http.Response, req *http.Request, secrets scrub.Set, buffer []byte) error {
	hasBody := reply.Body != http.NoBody
	isChunked := hasBody && reply.ContentLength < 0 && req.ProtoAtLeast(1, 1)
	body := to
	if isChunked {
		reply.Header.Set("Transfer-Encoding", "chunked")
		body = chunkWriter{to}
	}
	if reply.Close {
		reply.Header.Set("Connection", "close")
	}
	if err := writeHead(to, reply, secrets); err != nil || !hasBody {
		return err
	}

	scrubber := secrets.NewWriter(body)
	defer scrubber.Abandon()
	if _, err := io.CopyBuffer(scrubber, reply.Body, buffer); err != nil {
		return err
	}
	if err := scrubber.Close(); err != nil || !isChunked {
		return err
	}
	_, err := io.WriteString(to, "0\r\n\r\n")
	return err
}

// A chunkWriter sends each write as one chunk of HTTP's chunked encoding. net/http/httputil's makes three writes of
// that, which on TLS would be three records.
type chunkWriter struct{ to io.Writer }

func (w chunkWriter) Write(data []byte) (int, error) {
	_, err := fmt.Fprintf(w.to, "%x\r\n%s\r\n", len(data), data)
	return len(data), err
}
