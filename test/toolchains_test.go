//go:build linux

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

func withGo(t *testing.T) *world.World { return world.WithGo(t, world.Ordinary(t)) }

// needWorking skips the test unless script succeeds without cordon. Distributions split tools into several packages,
// so a program on PATH may lack a part that the test needs.
func needWorking(w *world.World, what, script string) {
	w.T.Helper()
	if w.Bare(script).Code != 0 {
		world.Missing(w.T, what)
	}
}

// compileC is a script that builds a small program, with the flags that follow it.
const compileC = `printf '#include <stdlib.h>\nint main(void) { return 0; }\n' | cc -x c -o ~/compiled - `

func TestGoWithCgoAndRace(t *testing.T) {
	t.Parallel()
	world.EachTier(t, withGo, func(w *world.World) {
		w.Need("gcc", "cc")
		needWorking(w, "the C library's headers", compileC)
		w.Write("go.mod", "module example\ngo 1.22\n")
		w.Write("sum.go",
			"package sum\n// int six() { return 6; }\nimport \"C\"\nfunc Six() int { return int(C.six()) }\n")
		w.Write("sum_test.go",
			"package sum\nimport \"testing\"\nfunc TestSix(t *testing.T) { if Six() != 6 { t.Fail() } }\n")
		w.Cordon("go", "test", "-race", "-vet=off", "./...").Works().Says("ok  \texample")
	})
}

func TestGoOffline(t *testing.T) {
	t.Parallel()
	world.EachTier(t, withGo, func(w *world.World) {
		w.Need("zip")
		w.Write("~/proxy/example.com/dep@v1.0.0/dep.go", "package dep\nconst Answer = 42\n")
		w.Write("~/proxy/example.com/dep/@v/v1.0.0.mod", "module example.com/dep\n")
		w.Write("go.mod", "module example\ngo 1.22\nrequire example.com/dep v1.0.0\n")
		w.Write("main.go", "package main\nimport \"example.com/dep\"\nfunc main() { println(dep.Answer) }\n")
		w.Bare(`(cd ~/proxy && zip -qrD example.com/dep/@v/v1.0.0.zip example.com/dep@v1.0.0) &&
		GOPROXY=file://$HOME/proxy GOSUMDB=off go mod tidy && rm -r ~/proxy`).Works()
		w.Cordon("go", "run", ".").Works().Says("42")
	})
}

func TestRustUnderRustup(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Own, func(w *world.World) {
		w.Need("git", "cc")
		// This puts the machine's toolchain into the made-up home, where rustup would install it.
		rustup, err := exec.LookPath("rustup")
		if err != nil {
			world.Missing(w.T, "rustup")
		}
		// This skips the test if rustup has no toolchain.
		world.Ask(w.T, "rustup", "which", "cargo")
		w.Link("~/.rustup", world.Ask(w.T, "rustup", "show", "home"))
		w.Mkdir("~/.cargo/bin")
		w.Bare(`cd ~/.cargo/bin && cp '` + rustup + `' rustup && for tool in cargo rustc rustdoc; ` +
			`do ln -s rustup $tool; done`).Works()
		w.Setenv("PATH", w.Path("~/.cargo/bin")+":"+w.Getenv("PATH"))

		w.Write("~/dep/Cargo.toml", "[package]\nname = \"dep\"\nversion = \"1.0.0\"\nedition = \"2021\"\n")
		w.Write("~/dep/src/lib.rs", "pub const ANSWER: u32 = 42;\n")
		w.Write("Cargo.toml", "[package]\nname = \"example\"\nversion = \"1.0.0\"\nedition = \"2021\"\n"+
			"[dependencies]\ndep = { git = \"file://"+w.Home+"/dep\" }\n")
		w.Write("src/lib.rs", "#[test] fn answer() { assert_eq!(dep::ANSWER, 42); }\n")
		w.Bare(`(cd ~/dep && git init -q && git add . && ` +
			`git -c user.name=a -c user.email=a@example.com commit -qm a) && cargo fetch && rm -rf ~/dep`).Works()
		w.Write("~/.cargo/credentials.toml", world.Secret)
		w.Confined("cargo test --offline").Works().Says("1 passed")
		w.Confined("cat ~/.cargo/credentials.toml").Fails().KeepsSecret()
	})
}

func TestNodeOffline(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("node", "npm", "python3")
		needWorking(w, "Node's test runner", `node -e 'require("node:test")'`)
		needWorking(w, "Python's http.server module", "python3 -c 'import http.server'")
		w.Write("~/dep/package.json", `{"name": "dep", "version": "1.0.0"}`)
		w.Write("~/dep/index.js", "module.exports = 42")
		w.Write("package.json", `{"name": "example", "version": "1.0.0", "scripts": {"test": "node --test"}}`)
		w.Write("a.test.js", `require("node:test")("answer", () => require("node:assert").equal(require("dep"), 42))`)
		// The host downloads the package from a server that is gone afterwards.
		w.Bare(`set -e; export npm_config_update_notifier=false
		(cd ~/dep && npm pack --silent --cache ~/dep/cache)
		python3 -u -m http.server -b 127.0.0.1 -d ~/dep 0 > ~/log 2>&1 & trap 'kill $!' EXIT
		until port=$(grep -oP 'port \K\d+' ~/log); do sleep 0.05; done
		npm install --no-audit --no-fund "http://127.0.0.1:$port/dep-1.0.0.tgz"
		rm -r node_modules`).Works()
		w.Confined("npm ci --offline --no-audit && npm test").Works().Says("pass 1")
		w.Confined("npm pack").Works().Says("example-1.0.0.tgz")
	})
}

func TestPythonVenv(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("python3")
		needWorking(w, "Python's venv module", "python3 -c 'import ensurepip, venv'")
		w.Write("test_a.py",
			"import sys, unittest\nclass A(unittest.TestCase):\n  def test(self): self.assertIn('.venv', sys.prefix)\n")
		w.Confined("python3 -m venv .venv").Works()
		// A virtual environment in the workspace must stay writable when it is activated.
		w.Bare(`. .venv/bin/activate && cordon -c 'python -m unittest && pip --version && ` +
			`touch .venv/bin/new .venv/new'`).Works().Says("OK")
	})
}

func TestC(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		w.Need("make", "cc", "gdb", "strace")
		needWorking(w, "the C library's headers and AddressSanitizer", compileC+"-fsanitize=address")
		w.Write("Makefile", "CFLAGS = -g\nall: good bad plain\ngood bad: CFLAGS += -fsanitize=address\n")
		w.Write("good.c", "#include <stdlib.h>\nint main(void) { free(malloc(1)); return 0; }\n")
		w.Write("bad.c", "#include <stdlib.h>\nint main(void) { volatile char *p = malloc(1); return p[1]; }\n")
		w.Write("plain.c", "int answer = 42;\nint main(void) { return answer; }\n")
		w.Confined("make -j4 && ./good").Works()
		w.Cordon("./bad").Fails().Says("heap-buffer-overflow")
		o := w.Cordon("gdb", "-q", "-batch", "-ex", "break main", "-ex", "run", "-ex", "set answer = 0", "-ex",
			"continue", "./plain")
		o.Works().Says("exited normally")
		if strings.Contains(o.Stderr, "warning") {
			w.T.Errorf("gdb complained: %v", o)
		}
		w.Confined("strace -f -e trace=exit_group sh -c './plain; true'").Works().Says("exit_group(42)")
	})
}

func TestMavenOffline(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("mvn", "javac", "java")
		w.QuickJava()
		// Debian's packages of Maven's plugins play the part of plugins that the user has downloaded.
		const packaged = "/usr/share/maven-repo"
		var plugins string
		for _, name := range []string{"maven-resources-plugin", "maven-compiler-plugin"} {
			jars, _ := filepath.Glob(packaged + "/org/apache/maven/plugins/" + name + "/*/*.jar")
			if len(jars) == 0 {
				world.Missing(w.T, "Debian's "+name)
			}
			plugins += "<plugin><artifactId>" + name + "</artifactId><version>" +
				filepath.Base(filepath.Dir(jars[0])) + "</version></plugin>"
		}
		w.Bare("mkdir ~/.m2 && cp -rL " + packaged + " ~/.m2/repository 2> /dev/null; true").Works()
		w.Write("~/.m2/settings.xml", world.Secret)
		w.Write("pom.xml",
			`<project><modelVersion>4.0.0</modelVersion>
			<groupId>a</groupId><artifactId>a</artifactId><version>1</version>
		<properties><maven.compiler.source>11</maven.compiler.source>
		<maven.compiler.target>11</maven.compiler.target></properties>
		<build><plugins>`+plugins+`</plugins></build></project>`)
		w.Write("src/main/java/A.java",
			"class A { public static void main(String[] a) { System.out.println(6 * 7); } }\n")
		// Java reads the home directory from /etc/passwd, not from HOME.
		if !w.Reduced {
			w.Setenv("MAVEN_OPTS", "-Duser.home="+w.Home)
		}
		w.Confined("mvn -B -q -o compile && java -Xmx64m -cp target/classes A").Works().Says("42")
	})
}

// This test installs a real Node where each version manager would put it.
func TestToolchainsUnderTheHome(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("node")
		node := w.Mkdir("~/copy") + "/node"
		w.Bare(`cp "$(node -p process.execPath)" ` + node).Works()
		path := w.Getenv("PATH")
		for _, install := range []struct{ prefix, shims string }{
			{"~/.nvm/versions/node/v20", ""},
			{"~/.pyenv/versions/3", "~/.pyenv/shims"},
			{"~/.asdf/installs/nodejs/20", "~/.asdf/shims"},
			{"~/.local/share/mise/installs/node/20", "~/.local/share/mise/shims"},
			{"~/.local/share/uv/python/cpython-3", "~/.local/bin"},
			{"~/unpacked/node-v20", ""},
		} {
			bin := w.Mkdir(install.prefix + "/bin")
			w.Check(os.Link(node, bin+"/node"))
			w.Write(install.prefix+"/lib/node_modules/answer.js", "module.exports = 42")
			if install.shims != "" {
				w.Write(install.shims+"/node", "#!/bin/sh\nexec "+bin+`/node "$@"`)
				bin = w.Path(install.shims)
			}
			w.Setenv("PATH", bin+":"+path)
			w.Cordon("node", "-p", `require(process.execPath + "/../../lib/node_modules/answer.js")`).Prints("42\n")
			w.Cordon("touch", w.Path(install.prefix+"/bin/planted")).Fails()
		}
	})
}
