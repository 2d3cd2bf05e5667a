package portable

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cordon/test/world"
)

// On Linux the seatbelt tier confines nothing, so curl is refused only if it has been led to the proxy.
func TestAGrantReachesASeatbeltRunWithoutANetwork(t *testing.T) {
	w := world.Seatbelt(t)
	w.Need("curl")
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(reply, "hello")
	}))
	defer server.Close()
	cache := w.Mkdir("~/.npm/_cacache")
	run := w.Pause(`try() { seen+="$(curl -fs -m 20 --noproxy '' ` + server.URL + ` || echo refused) "; }
		try; pause; try; touch ~/.npm/_cacache/added || exit; pause; try; echo $seen`)

	rule := server.Listener.Addr().String()
	w.Cordon("allow", "--net", rule).Exits(0)
	run.Step()
	w.Cordon("allow", "--remove", "--net", rule).Exits(0)
	if got := run.Resume(); !strings.HasPrefix(got, "refused hello refused\n") {
		t.Error(got)
	}
	w.Bare("ls " + cache).Prints("") // The download has gone to the session's own cache.
}
