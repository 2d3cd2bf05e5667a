//go:build linux

package limits

import (
	"testing"

	"cordon/test/world"
)

func TestMemoryHogs(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"one process":      "runaway touch 160 sleep 20",
		"many processes":   "for i in $(seq 8); do runaway touch 20 sleep 20 & done; wait",
		"orphans":          "for i in $(seq 8); do (setsid runaway touch 20 sleep 20 &); done" + linger,
		"forks":            `for i in $(seq 8); do (printf -v x %20000000s; sleep 20; true) & done; wait`,
		"undumpable":       "runaway undumpable touch 160 sleep 20",
		"a shared mapping": "runaway touch-shared 160 sleep 20",
		"a memfd":          "runaway memfd 160 sleep 20",
		"/dev/shm":         "head -c 160M /dev/zero > /dev/shm/hog$$" + linger,
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world.World) {
				d := wantEnd(w, "memory", script, "--memory", "80m")
				if d.Fix != "--memory 160MiB" || d.Rule != "--memory" {
					w.T.Errorf("unexpected %+v", d)
				}
			})
		})
	}
}

func TestMemoryIsWhatIsUsed(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"reserved": "runaway reserve 4096 sleep 0.3",
		"forked": `x=$(head -c 12M /dev/zero | tr '\0' x); for i in $(seq 16); do (sleep 0.5; ` +
			`true) & done; wait`,
		"starting many": "runaway touch 80 sh -c 'for i in $(seq 30); do /bin/true; done'",
		"mapped by many": "f=/dev/shm/mapped$$; head -c 70M /dev/zero > $f; for i in 1 2 3; " +
			"do runaway map-stdin 70 sleep 0.5 <> $f & done; wait; rm $f",
		"a file on disk": "[ $(stat -f -c %T .) = tmpfs ] || { truncate -s 160M f; " +
			"runaway map-stdin 160 sleep 0.3 <> f; }",
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world.World) { w.Confined(script, "--memory", "128m").Works() })
		})
	}
}

func TestRuntimesThatReserveMuch(t *testing.T) {
	t.Parallel()
	t.Run("java", func(t *testing.T) {
		each(t, func(w *world.World) {
			w.Need("java")
			w.Confined("java -version", "--memory", "1GiB").Works()
			w.Confined("java -version", "--policy", "strict").Works()
		})
	})
	t.Run("node", func(t *testing.T) {
		each(t, func(w *world.World) {
			const script = `node -e 'new WebAssembly.Memory({initial: 1}); setTimeout(() => console.log("ran"), 100)'`
			w.Need("node")
			w.Confined(script, "--memory", "1GiB").Prints("ran\n")
			w.Confined(script, "--policy", "strict").Prints("ran\n")
		})
	})
	t.Run("AddressSanitizer", func(t *testing.T) {
		each(t, func(w *world.World) {
			w.Need("gcc")
			w.Write("a.c", "#include <unistd.h>\nint main(void) { return usleep(100000); }\n")
			w.Confined("gcc -fsanitize=address a.c && ./a.out", "--memory", "1GiB").Works()
		})
	})
	t.Run("go", func(t *testing.T) {
		each(t, func(w *world.World) {
			world.WithGo(w.T, w).Confined("go version", "--policy", "strict").Works().Says("go version")
		})
	})
}
