//go:build linux

package test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestLocalIPC(t *testing.T) {
	python := []string{"python3"}
	runExamples(t, []example{
		{name: "socketpair", script: "probe socketpair", stdout: "hello\n"},
		{name: "socket in /tmp", script: "probe echo unix /tmp/socket", stdout: "hello\n", requires: "private_paths"},
		{name: "socket in TMPDIR", script: `probe echo unix "$(mktemp -d)/socket"`, stdout: "hello\n"},
		{name: "socket in the workspace", script: "probe echo unix socket", stdout: "hello\n"},
		{name: "abstract socket", script: "probe echo unix @socket", stdout: "hello\n"},
		{
			name: "FIFOs", script: `for f in fifo "$(mktemp -d)/fifo"; do mkfifo $f; echo hello > $f & cat $f; done`,
			stdout: "hello\nhello\n",
		},
		{
			name: "shared memory", script: "echo hello > /dev/shm/x; cat /dev/shm/x", stdout: "hello\n",
			requires: "private_paths",
		},
		{name: "shared memory by name", script: "echo hello > /dev/shm/x; cat <> /dev/shm/x", stdout: "hello\n"},
		{
			name: "System V",
			script: `ipcrm -m "$(ipcmk -M 100 | tr -dc 0-9)" -s "$(ipcmk -S 1 | ` +
				`tr -dc 0-9)" -q "$(ipcmk -Q | tr -dc 0-9)"`,
		},
		{name: "multiprocessing", needs: python, stdout: "[1, 2]\n[1, 2]\n[1, 2]\n", script: `cat > pool.py <<END
import multiprocessing
if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(abs, [-1, -2]), flush=True)
END
python3 pool.py`},
		{name: "asyncio", needs: python, stdout: "b'hello'\n", script: `python3 - <<END
import asyncio
async def serve(reader, writer):
    child = await asyncio.create_subprocess_exec("printf", "hello", stdout=asyncio.subprocess.PIPE)
    writer.write((await child.communicate())[0])
    writer.close()
async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection("localhost", server.sockets[0].getsockname()[1])
    print(await reader.read())
asyncio.run(main())
END`},
		{name: "SQLite in WAL mode", needs: []string{"sqlite3"}, stdout: "wal\n7\n", script: `
			sqlite3 db 'pragma journal_mode=wal' 'create table t(n)' 'insert into t values(7)' \
				".system sqlite3 db 'select n from t' > n"
			cat n`},
	})
}

func TestLoopback(t *testing.T) {
	runExamples(t, []example{
		{name: "IPv4", script: "probe echo tcp 127.0.0.1:0", stdout: "hello\n"},
		{name: "IPv6", script: "probe echo tcp [::1]:0", stdout: "hello\n"},
		{name: "localhost", script: "probe echo tcp localhost:0", stdout: "hello\n"},
		{name: "any address", script: "probe echo tcp :0", stdout: "hello\n"},
		{
			name: "the machine's name", requires: "private_loopback",
			script: `probe lookup "$(uname -n)"; getent hosts "$(uname -n)" > /dev/null`,
		},
		{name: "interfaces", script: "probe interfaces | grep -x lo", stdout: "lo\n"},
		{name: "a server and curl", needs: []string{"python3", "curl"}, stdout: "page\n", script: `
			echo page > index.html
			port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("", 0)); print(s.getsockname()[1])')
			python3 -m http.server $port 2> /dev/null > /dev/null &
			curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:$port
			kill $!; wait || true`},
	})
}

// freePort returns a port that is free on the host. The reduced tier needs one, as its servers share the host's
// loopback.
func freePort(w *world.World) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	w.Check(listener.Close())
	return strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	// PostgreSQL refuses to run as root.
	world.EachTier(t, world.Ordinary, postgreSQL)
}

func postgreSQL(w *world.World) {
	if dirs, _ := filepath.Glob("/usr/lib/postgresql/*/bin"); len(dirs) > 0 {
		w.Setenv("PATH", dirs[0]+":"+w.Getenv("PATH"))
	}
	w.Need("initdb", "pg_ctl", "psql")
	w.Confined(`set -e
		initdb --no-sync -D data > /dev/null
		pg_ctl -D data -o "-k ${TMPDIR:-/tmp} -p $PORT" -l log -sw start
		psql -h "${TMPDIR:-/tmp}" -p $PORT -Atc 'select 6*7' postgres
		psql -h localhost -p $PORT -Atc 'select 7*8' postgres
		pg_ctl -D data -sw stop`, "--env", "PORT="+freePort(w)).Prints("42\n56\n")
}

func TestChromium(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		w.Need("chromium")
		w.Write("page.html", `<body><script>document.body.textContent = "sum " + 6*7</script>`)
		w.Confined(`chromium --headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom ` +
			`"file://$PWD/page.html"`).
			Works().Says("sum 42")
	})
}
